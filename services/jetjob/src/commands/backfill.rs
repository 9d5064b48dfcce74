//! `job backfill`.

use jetjob_api::{BackfillRequest, BackfillStopped, Backfilled, SkippedTicks};
use jetjob_protocol::JobKey;
use reqwest::Method;

use super::moment::Moment;
use super::print_pending;
use crate::client::{Answer, Client};
use crate::output;

#[derive(clap::Args)]
pub struct Backfill {
    #[arg(value_name = "APP/JOB")]
    pub job: JobKey,
    /// The first instant of the range, such as 03:00, 'yesterday 03:00' or 8h
    #[arg(long, env = "JETJOB_BACKFILL_FROM", value_name = "TIME", required_unless_present = "stop")]
    from: Option<Moment>,
    /// The last instant of the range, such as now
    #[arg(long, env = "JETJOB_BACKFILL_TO", value_name = "TIME", required_unless_present = "stop")]
    to: Option<Moment>,
    /// Count the ticks, and run nothing
    #[arg(long, env = "JETJOB_DRY_RUN")]
    dry_run: bool,
    /// Also rerun the ticks whose run did not succeed
    #[arg(long, env = "JETJOB_BACKFILL_INCLUDE_FAILED")]
    include_failed: bool,
    /// Also run ticks from before the job existed
    #[arg(long, env = "JETJOB_BACKFILL_BEFORE_CREATED")]
    before_created: bool,
    /// Drop the job's backfills and reruns that have not started
    #[arg(long, env = "JETJOB_BACKFILL_STOP", conflicts_with_all = ["from", "to", "dry_run", "include_failed", "before_created"])]
    stop: bool,
}

impl Backfill {
    pub async fn run(&self, client: &Client, json: bool) -> anyhow::Result<()> {
        let Self { job, from: Some(from), to: Some(to), .. } = self else { return self.stop(client, json).await };
        let (from, to) = (from.resolve(client, Some(job)).await?, to.resolve(client, Some(job)).await?);
        let &Self { dry_run, include_failed, before_created, .. } = self;
        let request = BackfillRequest { from, to, include_failed, before_created, dry_run };
        match client.send(client.job_request(Method::POST, job, Some("backfill")).json(&request)).await?.answer()? {
            Answer::Pending(pending) => print_pending(&pending, json),
            Answer::Done(counts) if json => output::json(&counts),
            Answer::Done(counts) => self.describe(counts).iter().try_for_each(output::line),
        }
    }

    fn describe(&self, counts: Backfilled) -> Vec<String> {
        let (job, Backfilled { queued, left_out, succeeded, failed, under_way, before_created, unknown }) =
            (&self.job, counts);
        if queued + left_out == 0 {
            return vec![format!("{job}: nothing to run, since no tick in that range has come due")];
        }
        let (verb, total) = (if self.dry_run { "would run" } else { "to run" }, queued + left_out);
        let cure = if self.include_failed { "included" } else { "--include-failed reruns them" };
        let parts = [
            (succeeded, "succeeded".into()),
            (failed, format!("failed ({cure})")),
            (under_way, "under way".into()),
            (before_created, "from before the job existed (--before-created runs them)".into()),
        ];
        let mut lines = vec![format!("{job}: {queued} {verb}, {left_out} left out, of {total} in the range")];
        lines.extend(parts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("  {count} {what}")));
        lines.extend(unknown.map(|SkippedTicks { from, through, count }| {
            format!(
                "  {count} from {from} through {through}: the record cannot tell whether they ran. \
                 `jetjob job run {job} --scheduled-at TIME --force` runs one"
            )
        }));
        lines
    }

    async fn stop(&self, client: &Client, json: bool) -> anyhow::Result<()> {
        match client.send(client.job_request(Method::DELETE, &self.job, Some("backfill"))).await?.answer()? {
            Answer::Pending(pending) => print_pending(&pending, json),
            Answer::Done(stopped) if json => output::json(&stopped),
            Answer::Done(BackfillStopped { stopped }) => {
                output::line(format_args!("{}: {stopped} will not start", self.job))
            }
        }
    }
}
