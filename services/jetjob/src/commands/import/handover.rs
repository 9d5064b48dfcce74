//! `import cut-over` and `import roll-back`. Each tick is XXL-JOB's or jetjob's by its due time, whatever their clocks say.
//!
//! The side that gives a job up is told first, so a command that is interrupted doubles nothing. Running it again
//! finishes it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use jetjob_api::{ApplyRequest, BackfillRequest, Executor, JobView};
use jetjob_job::{Job, Shadow};
use jetjob_protocol::Timestamp;
use jetjob_protocol::wire::ExecutorState;
use jetjob_schedule::Tz;
use jetjob_xxl_import::{Handover, JobFile, ON_TIME_MS, Ticking};
use reqwest::Method;
use serde_json::json;
use tokio::time::sleep;

use super::files::{views, were_running};
use super::source::Mysql;
use crate::client::{Api, Client, POLL_EVERY};
use crate::commands::moment::Moment;
use crate::exit::Code;
use crate::output;

/// XXL-JOB takes no tick this long before it is due.
const BEGIN_EARLY_MS: i64 = 10_000;
/// Time for the edits of a rollback to take effect.
const NOTICE_MS: i64 = 3000;

#[derive(clap::Args)]
#[command(mut_arg("mysql", |mysql| mysql.required(true)))]
pub struct Move {
    /// Files of `import xxl --shadow`: the directory of an app, or any others
    #[arg(value_name = "DIR|FILE", required = true)]
    paths: Vec<PathBuf>,
    /// The first instant of the new owner, such as 'today 22:00' or now
    #[arg(long, env = "JETJOB_IMPORT_AT", value_name = "TIME")]
    at: Moment,
    #[command(flatten)]
    mysql: Mysql,
    #[command(flatten)]
    api: Api,
}

struct Moving {
    file: JobFile,
    view: JobView,
}

impl Move {
    pub async fn cut_over(self) -> anyhow::Result<()> {
        let (client, database) = (self.api.client()?, self.mysql.database()?);
        let (mut jobs, at) = self.read(&client, |file| !file.has_moved()).await?;
        let at = second_from(at.max(Timestamp::now()));
        let states = Handover::new(&database)?.change(|_| None)?;
        check(&jobs, &states)?;
        let groups = BTreeSet::from_iter(states.iter().filter(|it| jobs.contains_key(&it.id)).map(|it| it.group));
        for Ticking { id, .. } in
            states.iter().filter(|it| it.is_running && groups.contains(&it.group) && !jobs.contains_key(&it.id))
        {
            output::note(format_args!(
                "warning: job {id} of the same group has no file in shadow here, so it stays in XXL-JOB"
            ));
        }
        let executors: Vec<Executor> = client.list("executors", &[], usize::MAX).await?;
        for app in BTreeSet::from_iter(jobs.values().map(|job| job.file.key.app())) {
            if !executors.iter().any(|it| it.app == app && it.state == ExecutorState::Online) {
                output::warnings(app, &["no executor of it is online in jetjob, so its runs will wait".into()]);
            }
        }
        let wait = at - BEGIN_EARLY_MS - Timestamp::now();
        if wait > 0 && !jobs.is_empty() {
            output::note(format_args!("waiting; nothing is changed until {} s before then", BEGIN_EARLY_MS / 1000));
            sleep(Duration::from_millis(wait as u64)).await;
            (jobs, _) = self.read(&client, |file| !file.has_moved()).await?;
        }

        let mut xxl = Handover::new(&database)?;
        check(&jobs, &xxl.change(|_| None)?)?;
        while !jobs.is_empty() {
            // By then XXL-JOB has given up any earlier tick, as when it is down.
            let is_overdue = Timestamp::now() > at + ON_TIME_MS;
            let has_had_its_last =
                |it: &Ticking| jobs.contains_key(&it.id) && it.is_running && (it.next >= at || is_overdue);
            let states = xxl.change(|it| has_had_its_last(it).then(|| (false, it.next.max(at))))?;
            check(&jobs, &states)?;
            let mut stopped = Vec::new();
            for state in states.into_iter().filter(|state| !state.is_running) {
                let Some(job) = jobs.remove(&state.id) else { continue };
                let from = job.view.job.shadow.as_ref().map(|it| it.range().start).filter(|from| from.0 > 0);
                let until = at.max(state.last + 1000).min(state.next);
                stopped.push((
                    state,
                    job,
                    Shadow::Between { from: from.filter(|from| *from <= until), until: Some(until) },
                ));
            }
            save(&client, stopped.iter().map(|(_, job, shadow)| (&job.view.job, *shadow))).await?;
            for (state, Moving { file, .. }, shadow) in stopped {
                let (from, to) = (shadow.range().end, Timestamp::now() + 1000);
                if (from..=to).contains(&state.next) {
                    // These came due between the two changes. A backfill runs only those that have no run.
                    let request =
                        BackfillRequest { from, to, include_failed: false, before_created: false, dry_run: false };
                    client.send(client.job_request(Method::POST, &file.key, Some("backfill")).json(&request)).await?;
                }
                file.set_shadow(shadow)?;
                self.print(state.id, &file, "jetjob", from);
            }
            sleep(POLL_EVERY).await;
        }
        Ok(())
    }

    pub async fn roll_back(self) -> anyhow::Result<()> {
        let (client, mut xxl) = (self.api.client()?, Handover::new(&self.mysql.database()?)?);
        let (mut jobs, at) = self.read(&client, |_| true).await?;
        let states = xxl.change(|_| None)?;
        jobs.retain(|id, Moving { view, .. }| {
            let state = states.iter().find(|state| state.id == *id);
            // One that somebody has stopped there since stays stopped.
            let is_back = state.is_some_and(|it| it.is_running || it.next.0 == 0) && view.job.stays_in_shadow();
            match state {
                None => output::note(format_args!("warning: XXL-JOB no longer has job {id}, so it stays here")),
                _ if view.job.paused => output::note(format_args!("warning: job {id} is paused, so it stays here")),
                _ => return !is_back,
            }
            false
        });
        let now = Timestamp::now();
        if let Some(job) = jobs.values().find(|job| job.view.job.is_in_shadow(now) && job.file.has_moved()) {
            return Err(Code::Refused.error(format!("the cut-over of {} is yet to come: wait for it", job.file.key)));
        }
        let at = second_from(at.max(now + NOTICE_MS + jobs.len() as i64 * 10));
        // An earlier try may have set the instant already.
        let start =
            |job: &Moving| job.view.job.shadow.as_ref().filter(|it| !it.ends()).map_or(at, |it| it.range().start);
        let shadow = |job: &Moving| Shadow::Between { from: Some(start(job)), until: None };
        jobs.values().try_for_each(|job| job.file.set_shadow(shadow(job)))?;
        save(&client, jobs.values().map(|job| (&job.view.job, shadow(job)))).await?;

        let now = Timestamp::now();
        let first_tick = |job: &Moving| {
            let ticks = job.view.job.schedule.as_ref()?.ticks(Tz::UTC, now).ok()??;
            ticks.next_after(start(job).max(now + 1000) - 1)
        };
        xxl.change(|it| first_tick(jobs.get(&it.id).filter(|_| !it.is_running)?).map(|next| (true, next)))?;
        for (id, job) in &jobs {
            if start(job) < now + 1000 {
                let missed =
                    format!("XXL-JOB was started only at {now}; `jetjob job backfill` runs the ticks in between");
                output::warnings(&job.file.key, &[missed]);
            }
            self.print(*id, &job.file, "XXL-JOB", start(job));
        }
        Ok(())
    }

    async fn read(
        &self,
        client: &Client,
        is_wanted: impl Fn(&JobFile) -> bool,
    ) -> anyhow::Result<(BTreeMap<i64, Moving>, Timestamp)> {
        let mut files = were_running(&self.paths)?;
        if let Some((_, file)) = files.iter().find(|(_, file)| file.shadow.is_none()) {
            let cure = "use `jetjob import resume` or `pause`, or import it with --shadow";
            return Err(Code::Refused.error(format!("{} was never in shadow: {cure}", file.key)));
        }
        let at = self.at.resolve(client, files.first().map(|(_, file)| &file.key)).await?;
        if at < self.at.typed_at() {
            return Err(Code::BadInput.error("--at has passed: write `now`, or name the day, as in 'tomorrow 02:00'"));
        }
        files.retain(|(_, file)| is_wanted(file));
        let views = views(client, &files).await?;
        Ok((files.into_iter().zip(views).map(|((id, file), view)| (id, Moving { file, view })).collect(), at))
    }

    /// A reader that has gone must not stop it halfway.
    fn print(&self, id: i64, JobFile { key, .. }: &JobFile, owner: &str, from: Timestamp) {
        let _ = match self.api.json {
            true => output::json_line(&json!({"job": key, "xxl_job_id": id, "runs_in": owner, "from": from})),
            false => output::line(format_args!("{key} runs in {owner} from {from}")),
        };
    }
}

fn second_from(at: Timestamp) -> Timestamp {
    Timestamp((at.0 + 999) / 1000 * 1000)
}

/// Refuses what would leave a job running nowhere, or start one that somebody has stopped.
fn check(jobs: &BTreeMap<i64, Moving>, states: &[Ticking]) -> anyhow::Result<()> {
    for (id, Moving { file, view }) in jobs {
        let cause = match states.iter().find(|state| state.id == *id) {
            None => "XXL-JOB no longer has it; import again, and apply",
            Some(state) if !state.is_running && state.next.0 == 0 => {
                "it is stopped in XXL-JOB; import again, and apply"
            }
            _ if view.job.paused || view.state.as_ref().is_some_and(|state| state.app_paused) => "it is paused here",
            _ if view.job.schedule.is_none() => "it has no schedule here",
            _ => continue,
        };
        return Err(Code::Refused.error(format!("{} cannot be cut over: {cause}", file.key)));
    }
    Ok(())
}

/// Changes that one field of each job.
async fn save(client: &Client, jobs: impl Iterator<Item = (&Job, Shadow)>) -> anyhow::Result<()> {
    let jobs = Vec::from_iter(jobs.map(|(job, shadow)| json!(Job { shadow: Some(Box::new(shadow)), ..job.clone() })));
    for part in jobs.chunks(50) {
        let request =
            client.request(Method::POST, &["apply"]).json(&ApplyRequest { jobs: part.into(), ..Default::default() });
        let unfinished = "jetjob may not have the change: run this command again";
        let reply = client.send(request).await.map_err(|cause| cause.context(unfinished))?;
        if reply.is_pending() {
            return Err(Code::Unavailable.error(unfinished));
        }
    }
    Ok(())
}
