//! `import compare`.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;

use jetjob_api::{COMPARISON_BYTES, Comparison, Discrepancy, DiscrepancyKind, JobComparison, Run, Version};
use jetjob_job::Job;
use jetjob_messages::Code as Reason;
use jetjob_protocol::{JobKey, Timestamp};
use jetjob_schedule::Tz;
use jetjob_xxl_import::{Log, ON_TIME_MS, Tables, compare, parse_jvm_zone, ticks_of};
use reqwest::Method;

use super::files::{views, were_running};
use super::source::Source;
use crate::client::{Api, Client};
use crate::commands::moment::Moment;
use crate::exit::Code;
use crate::output;

/// Each unbroken series of ticks in shadow is one record.
const RECORDS: usize = 2000;

#[derive(clap::Args)]
pub struct Compare {
    /// Files of `import xxl --shadow`: the whole directory, that of an app, or one job's file
    #[arg(value_name = "DIR|FILE", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    source: Source,
    /// The zone in which XXL-JOB's log has its times: the serverTimezone of its JDBC URL
    #[arg(long, env = "JETJOB_IMPORT_TZ", value_name = "ZONE", value_parser = parse_jvm_zone)]
    tz: Tz,
    /// The start, such as 7d or 'yesterday 00:00' [default: as far back as both sides go]
    #[arg(long, env = "JETJOB_COMPARE_FROM", value_name = "TIME")]
    from: Option<Moment>,
    /// The end [default: now, or a dump's last row]
    #[arg(long, env = "JETJOB_COMPARE_TO", value_name = "TIME")]
    to: Option<Moment>,
    #[command(flatten)]
    api: Api,
}

impl Compare {
    pub async fn run(self) -> anyhow::Result<()> {
        let (mut files, client) = (were_running(&self.paths)?, self.api.client()?);
        files.retain(|(_, file)| file.shadow.is_some());
        if files.is_empty() {
            return Err(Code::BadInput.error("none of these jobs is in shadow: import them with --shadow"));
        }
        let (views, now) = (views(&client, &files).await?, Timestamp::now());
        let [from, to] = [&self.from, &self.to].map(|it| it.as_ref().map(|it| it.resolve_in(self.tz)).transpose());
        // What lies just outside may be the other half of something inside.
        let from = from?.map_or(Timestamp(0), |from| from - ON_TIME_MS);
        let to = to?.map_or(now, |to| now.min(to + ON_TIME_MS));
        let log = Log::new(files.iter().map(|(id, _)| *id), from..=to, self.tz);
        let log = self.source.fill(Tables::of_log(log))?.log.expect("it was asked for");
        let Some((oldest, newest)) = log.oldest_and_newest.filter(|(oldest, _)| *oldest <= to) else {
            return Err(Code::Refused.error("XXL-JOB's log has no row from before the end of that time; check --tz"));
        };
        let (from, to) = (from.max(oldest - ON_TIME_MS), if self.source.is_live() { to } else { to.min(newest) });

        let mut apps = BTreeMap::new();
        for ((id, file), view) in files.iter().zip(views) {
            let (since, ticks) = shadow_ticks(&client, (&file.key, &view.job), from, to).await?;
            let job = compare((file.key.clone(), &view.job, *id), &ticks, &log.firings[id], since..=to);
            let (from, to) = (since + ON_TIME_MS, to - ON_TIME_MS);
            let new = || Comparison { app: file.key.app().into(), from, to, jobs: Vec::new(), left_out: 0 };
            let app = apps.entry(file.key.app()).or_insert_with(new);
            app.from = app.from.min(from).min(to);
            app.jobs.push(job);
        }
        let mut apps = Vec::from_iter(apps.into_values());
        for app in &mut apps {
            app.jobs.sort_by_key(|job| Reverse(job.missed + job.doubled + job.differing));
            client.send(client.request(Method::PUT, &["apps", &app.app, "comparison"]).json(&fitted(app))).await?;
        }
        if self.api.json { output::json(&apps) } else { apps.iter().try_for_each(|app| print(app, self.tz)) }
    }
}

/// Since when the job has had its schedule, within that time, and its ticks in shadow from then on.
async fn shadow_ticks(
    client: &Client,
    (key, job): (&JobKey, &Job),
    from: Timestamp,
    to: Timestamp,
) -> anyhow::Result<(Timestamp, Vec<Timestamp>)> {
    let versions: jetjob_api::Page<Version> =
        client.fetch(client.job_request(Method::GET, key, Some("versions"))).await?;
    let mut versions = versions.items;
    versions.sort_by_key(|version| Reverse(version.revision));
    let ticks_alike = |it: &&Version| it.job.as_ref().is_some_and(|it| it.schedule == job.schedule && !it.paused);
    let since =
        versions.iter().take_while(|it| ticks_alike(it) && it.pause.is_none()).last().map_or(to, |it| it.at.max(from));

    let filters = [("app", Some(key.app())), ("job", Some(key.name())), ("status", Some("skipped"))];
    let mut records: Vec<Run> = client.list("runs", &filters, RECORDS).await?;
    records.retain(|record| record.reason.as_ref().is_some_and(|reason| reason.code == Reason::Shadow));
    let of_record = |record: &Run| ticks_of(job, record.skipped?, &(since..=to));
    let mut ticks = Vec::from_iter(records.iter().filter_map(of_record).flatten());
    ticks.sort_unstable();
    Ok((since, ticks))
}

/// As much as an admin keeps.
fn fitted(whole: &Comparison) -> Comparison {
    let mut room = COMPARISON_BYTES - 1000;
    let fits = |job: &&JobComparison| {
        let bytes = serde_json::to_vec(job).map_or(0, |json| json.len() + 1);
        room.checked_sub(bytes).inspect(|rest| room = *rest).is_some()
    };
    let jobs = Vec::from_iter(whole.jobs.iter().take_while(fits).cloned());
    Comparison { app: whole.app.clone(), left_out: (whole.jobs.len() - jobs.len()) as u64, jobs, ..*whole }
}

fn print(Comparison { app, from, to, jobs, .. }: &Comparison, zone: Tz) -> anyhow::Result<()> {
    let time = |at: Timestamp| output::in_zone(output::whole_seconds(at), zone);
    output::line(format_args!("{app}, from {} to {}", time(*from), time(*to)))?;
    let row = |job: &JobComparison| {
        let [agreed, missed, doubled, differing] =
            [job.agreed, job.missed, job.doubled, job.differing].map(|it| it.to_string());
        [job.job.to_string(), agreed, missed, doubled, differing]
    };
    output::table(["JOB", "AGREED", "MISSED BY XXL-JOB", "DOUBLED BY XXL-JOB", "DIFFERING"], jobs.iter().map(row))?;
    for (job, Discrepancy { kind, at, log_ids }) in
        jobs.iter().flat_map(|it| it.discrepancies.iter().map(|one| (&it.job, one)))
    {
        let why = match kind {
            DiscrepancyKind::NotFired => "missed: XXL-JOB did not fire",
            DiscrepancyKind::NotDelivered => "missed: XXL-JOB fired, and no executor took it",
            DiscrepancyKind::FiredTwice => "doubled: XXL-JOB fired more than once",
            DiscrepancyKind::Late => "differing: XXL-JOB fired late",
            DiscrepancyKind::NoTick => "differing: XXL-JOB fired, and jetjob had no tick in shadow",
            DiscrepancyKind::OtherWork => "differing: XXL-JOB ran another handler or other params",
        };
        let rows = Vec::from_iter(log_ids.iter().map(i64::to_string)).join(", ");
        output::line(format_args!(
            "{job} {} {why}{}",
            time(*at),
            if rows.is_empty() { rows } else { format!(" (log {rows})") }
        ))?;
    }
    output::line("")
}
