use jetjob_api::{AttemptFigures, CanaryComparison, JobView, Page, PauseRequest, RenameRequest, Run, RunRequest};
use jetjob_job::Schedule;
use jetjob_protocol::JobKey;
use reqwest::Method;

use super::backfill::Backfill;
use super::moment::{Moment, resolve_optional};
use super::near_miss::{self, Name};
use super::{job_versions, parse_name, print_done, print_pending, run_output};
use crate::client::{Answer, Api, Client, note_if_pending};
use crate::exit::Code;
use crate::job_files;
use crate::output::{self, or_empty};

#[derive(clap::Args)]
pub struct Command {
    #[command(flatten)]
    api: Api,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List jobs
    List {
        /// Only this app's
        #[arg(long, env = "JETJOB_LIST_APP", value_parser = parse_name)]
        app: Option<String>,
        /// Only those with all of these words in APP/NAME, the description, the owner, the handler or the tags
        #[arg(long, env = "JETJOB_LIST_SEARCH", value_name = "TEXT")]
        search: Option<String>,
        /// Only those with this tag
        #[arg(long, env = "JETJOB_LIST_TAG")]
        tag: Option<String>,
        /// At most this many [default: all]
        #[arg(long, env = "JETJOB_LIST_LIMIT", value_name = "N")]
        limit: Option<usize>,
    },
    /// Show a job's definition and state
    Show(Target),
    /// Run a job now
    Run(RunNow),
    /// Stop a job's schedule until it is resumed, whatever is applied meanwhile
    Pause {
        #[command(flatten)]
        target: Target,
        /// Why, for whoever comes across the job
        #[arg(long, visible_alias = "reason", env = "JETJOB_PAUSE_NOTE", value_name = "TEXT")]
        note: Option<String>,
    },
    /// Start its schedule again
    Resume(Target),
    /// Delete a job
    Delete(Target),
    /// Run the ticks of a range that have no run
    Backfill(Backfill),
    /// Rename a job or move it to another app, with its history, pause and idempotency keys
    Rename {
        #[command(flatten)]
        target: Target,
        /// Its new name, or APP/NAME
        #[arg(value_name = "[APP/]NAME")]
        to: String,
    },
    /// List a job's versions, newest first; also those of a deleted job
    Versions(Target),
    /// Compare two versions of a job
    Diff {
        #[command(flatten)]
        target: Target,
        /// A revision [default: the one before the newest]
        from: Option<u64>,
        /// A revision [default: the newest]
        to: Option<u64>,
    },
    /// Save an earlier version of a job as its newest
    Restore {
        #[command(flatten)]
        target: Target,
        /// As `job versions` lists it
        revision: u64,
    },
}

#[derive(clap::Args)]
struct Target {
    #[arg(value_name = "APP/JOB")]
    job: JobKey,
}

// A script that calls `jetjob job run` holds JETJOB_PARAMS and the like, hence the other names.
#[derive(clap::Args)]
struct RunNow {
    #[command(flatten)]
    target: Target,
    /// In place of the job's own params
    #[arg(long, env = "JETJOB_RUN_PARAMS", hide_env_values = true, value_name = "TEXT", allow_hyphen_values = true)]
    params: Option<String>,
    /// The name or instance ID of the executor that must run it
    #[arg(long, env = "JETJOB_RUN_EXECUTOR", value_name = "NAME")]
    executor: Option<String>,
    /// In place of the job's own `pool_key`
    #[arg(long, env = "JETJOB_RUN_POOL_KEY", value_name = "TEXT")]
    pool_key: Option<String>,
    /// The tick that the run stands for, such as 03:00 or 'yesterday 03:00'; refused if that tick has a run already
    #[arg(long, env = "JETJOB_RUN_SCHEDULED_AT", value_name = "TIME")]
    scheduled_at: Option<Moment>,
    /// Run that tick although it has a run
    #[arg(long, env = "JETJOB_RUN_FORCE")]
    force: bool,
    /// Why, for the record
    #[arg(long, env = "JETJOB_RUN_NOTE", value_name = "TEXT")]
    note: Option<String>,
    /// Repeating the command with the same key gives the same run, not a second one
    #[arg(long, env = "JETJOB_RUN_IDEMPOTENCY_KEY", value_name = "KEY")]
    idempotency_key: Option<String>,
    /// Wait for the run to end, and exit with 7 unless it succeeds
    #[arg(long, env = "JETJOB_RUN_WAIT")]
    wait: bool,
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let (client, json) = (&self.api.client()?, self.api.json);
        let (job, result) = match &self.action {
            Action::List { app, search, tag, limit } => {
                return list(client, app.as_deref(), search.as_deref(), tag.as_deref(), *limit, json).await;
            }
            Action::Show(Target { job }) => (job, show(client, job, json).await),
            Action::Run(now) => (&now.target.job, now.run(client, json).await),
            Action::Pause { target: Target { job }, note } => {
                (job, switch(client, job, Some(PauseRequest { note: note.clone() }), json).await)
            }
            Action::Resume(Target { job }) => (job, switch(client, job, None, json).await),
            Action::Delete(Target { job }) => (job, delete(client, job, json).await),
            Action::Backfill(backfill) => (&backfill.job, backfill.run(client, json).await),
            Action::Rename { target: Target { job }, to } => (job, rename(client, job, to, json).await),
            Action::Versions(Target { job }) => return job_versions::list(client, job, json).await,
            Action::Diff { target: Target { job }, from, to } => {
                return job_versions::diff(client, job, *from, *to, json).await;
            }
            Action::Restore { target: Target { job }, revision } => {
                return job_versions::restore(client, job, *revision, json).await;
            }
        };
        near_miss::explain(client, Name::Job(job), result).await
    }
}

async fn list(
    client: &Client,
    app: Option<&str>,
    search: Option<&str>,
    tag: Option<&str>,
    limit: Option<usize>,
    json: bool,
) -> anyhow::Result<()> {
    let jobs: Vec<JobView> =
        client.list("jobs", &[("app", app), ("q", search), ("tag", tag)], limit.unwrap_or(usize::MAX)).await?;
    if json {
        return output::json(&jobs);
    }
    if jobs.is_empty() {
        return near_miss::note_none(client, "jobs", app.map(Name::App)).await;
    }
    let row = |view: &JobView| {
        let (job, state) = (&view.job, view.state.as_ref());
        [
            format!("{}/{}", job.app, job.name),
            or_empty(job.schedule.as_ref().map(describe_schedule)),
            match job.steps.len() {
                0 => output::short(&job.settings(None).handler_name()),
                steps => output::count(steps, "step"),
            },
            describe_state(view),
            or_empty(state.and_then(|state| state.next_at)),
            or_empty(state.and_then(|state| state.last_run.as_ref()).map(|run| run.status)),
        ]
    };
    output::table(["JOB", "SCHEDULE", "HANDLER", "STATE", "NEXT", "LAST RUN"], jobs.iter().map(row))?;
    jobs.iter().for_each(|view| output::warnings(format_args!("{}/{}", view.job.app, view.job.name), &view.warnings));
    Ok(())
}

fn describe_schedule(schedule: &Schedule) -> String {
    let parts = [
        schedule.cron.as_deref().map(output::short),
        schedule.tz.as_deref().map(String::from),
        schedule.every.map(|period| format!("every {period}")),
        schedule.delay.map(|period| format!("{period} after each run")),
        schedule.at.map(|at| format!("at {at}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn describe_state(view: &JobView) -> String {
    let mut parts = Vec::from_iter(view.job.paused.then(|| "paused".to_string()));
    parts.extend(view.job.is_in_shadow(jetjob_protocol::Timestamp::now()).then(|| "in shadow".into()));
    match &view.state {
        None => parts.push("no admin answers for it".into()),
        Some(state) => {
            parts.extend(state.app_paused.then(|| "app paused".into()));
            let counts = [(state.running, "running"), (state.waiting, "waiting"), (state.backlog, "in backlog")];
            parts.extend(counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")));
        }
    }
    if parts.is_empty() { "idle".into() } else { parts.join(", ") }
}

async fn show(client: &Client, job: &JobKey, json: bool) -> anyhow::Result<()> {
    let view: JobView = client.fetch(client.job_request(Method::GET, job, None)).await?;
    if json {
        return output::json(&view);
    }
    let state = view.state.as_ref();
    let last_run = state.and_then(|state| state.last_run.as_ref());
    let facts = [
        ("revision", view.revision.to_string()),
        ("state", describe_state(&view)),
        ("pause", or_empty(view.pause.as_ref())),
        ("managed by", or_empty(view.managed_by)),
        ("pending tasks", or_empty(state.map(|state| state.pending_tasks).filter(|count| *count > 0))),
        ("waiting", or_empty(state.and_then(|state| state.waiting_reason.as_ref()).map(run_output::describe_reason))),
        ("next", or_empty(state.map(|state| state.next_at.map_or("none".into(), |at| at.to_string())))),
        ("last run", or_empty(last_run.map(|run| format!("{} {} at {}", run.id, run.status, run.ended_at)))),
    ];
    // As comments, so that the output is a job file.
    for (label, value) in facts.iter().filter(|(_, value)| !value.is_empty()) {
        output::line(format_args!("# {label}: {value}"))?;
    }
    if view.job.all_settings().any(|settings| settings.canary().is_some()) {
        let compared: Page<CanaryComparison> =
            client.fetch(client.job_request(Method::GET, job, Some("canary"))).await?;
        for CanaryComparison { step, canary, rest } in compared.items {
            for (side, AttemptFigures { attempts, failed, median_ms, .. }) in [("canary", canary), ("the rest", rest)] {
                let step = or_empty(step.as_ref().map(|step| format!(" in {step}")));
                let usual = or_empty(median_ms.map(|took| format!(", usually {}", jetjob_messages::span(took))));
                output::line(format_args!("# {side}{step}: {failed} of {attempts} attempts failed{usual}"))?;
            }
        }
    }
    job_files::to_yaml(&view.job.without_pause(view.pause.as_ref()), None)?.lines().try_for_each(output::line)?;
    output::warnings(job, &view.warnings);
    Ok(())
}

/// `None` resumes the job.
pub(super) async fn set_pause(client: &Client, job: &JobKey, pause: Option<PauseRequest>) -> anyhow::Result<JobView> {
    let request = match pause {
        Some(pause) => client.job_request(Method::POST, job, Some("pause")).json(&pause),
        None => client.job_request(Method::POST, job, Some("resume")),
    };
    let reply = client.send(request).await?;
    note_if_pending(&reply);
    reply.document()
}

async fn switch(client: &Client, job: &JobKey, pause: Option<PauseRequest>, json: bool) -> anyhow::Result<()> {
    let (action, view) = (if pause.is_some() { "pause" } else { "resume" }, set_pause(client, job, pause).await?);
    if view.job.paused && view.pause.is_none() {
        output::note("until every admin is upgraded, applying the job's file resumes it");
    }
    if view.state.as_ref().is_some_and(|state| state.app_paused) {
        output::note(format_args!("the whole app is paused; `jetjob app resume {}` ends that", job.app()));
    }
    if json { output::json(&view) } else { output::line(format_args!("{job} {action}d")) }
}

async fn delete(client: &Client, job: &JobKey, json: bool) -> anyhow::Result<()> {
    note_if_pending(&client.send(client.job_request(Method::DELETE, job, None)).await?);
    print_done(job, "deleted", json)
}

async fn rename(client: &Client, job: &JobKey, to: &str, json: bool) -> anyhow::Result<()> {
    let parsed = if to.contains('/') { to.parse() } else { JobKey::new(job.app(), to) };
    let request = RenameRequest { to: parsed.map_err(|cause| Code::BadInput.error(format!("{to}: {cause}")))? };
    let reply = client.send(client.job_request(Method::POST, job, Some("rename")).json(&request)).await?;
    note_if_pending(&reply);
    let (view, to): (JobView, _) = (reply.document()?, request.to);
    if json {
        output::json(&view)?
    } else {
        output::line(format_args!("{job} renamed to {to}"))?
    }
    output::warnings(to, &view.warnings);
    Ok(())
}

impl RunNow {
    async fn run(&self, client: &Client, json: bool) -> anyhow::Result<()> {
        let scheduled_at = resolve_optional(&self.scheduled_at, client, Some(&self.target.job)).await?;
        let mut request = client.job_request(Method::POST, &self.target.job, Some("runs")).json(&RunRequest {
            params: self.params.clone(),
            executor: self.executor.clone(),
            pool_key: self.pool_key.clone(),
            scheduled_at,
            force: self.force,
            note: self.note.clone(),
        });
        if let Some(key) = &self.idempotency_key {
            request = request.header("idempotency-key", key);
        }
        match client.send(request).await?.answer::<Run>()? {
            Answer::Done(run) if self.wait => run_output::wait(client, run.id, json).await,
            Answer::Done(run) => run_output::print_briefly(&run, json),
            Answer::Pending(pending) => match pending.id {
                Some(id) if self.wait => run_output::wait(client, id, json).await,
                _ => print_pending(&pending, json),
            },
        }
    }
}
