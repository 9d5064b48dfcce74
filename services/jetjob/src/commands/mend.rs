//! `run rerun` and `run dismiss`.

use jetjob_api::{FailuresRequest, HandledFailure, HandledFailures, JobView, RerunRequest, Run};
use reqwest::Method;

use super::moment::{Moment, resolve_optional};
use super::print_pending;
use super::run_filter::{Chosen, Filter};
use super::run_output::{print_briefly, wait};
use super::values::parse_run_id;
use crate::client::{Answer, Client, POLL_EVERY, fetch_patiently};
use crate::exit::Code;
use crate::output::{self, or_empty};

/// Few enough that one request is quick.
const AT_ONCE: usize = 50;

#[derive(clap::Args)]
struct Selection {
    /// Whole, or their first 8 or more digits
    #[arg(value_name = "ID", value_parser = parse_run_id, required_unless_present = "unresolved", conflicts_with = "Filter")]
    ids: Vec<String>,
    #[command(flatten)]
    filter: Filter,
    /// Say which they are, and change nothing
    #[arg(long, env = "JETJOB_DRY_RUN")]
    dry_run: bool,
}

#[derive(clap::Args)]
pub struct Rerun {
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    changes: Option<Changes>,
    /// Why, for the record
    #[arg(long, env = "JETJOB_RERUN_NOTE", value_name = "TEXT")]
    note: Option<String>,
    /// Wait for them to end, and exit with 7 unless all succeed
    #[arg(long, env = "JETJOB_RERUN_WAIT")]
    wait: bool,
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Changes to a single run")]
struct Changes {
    /// In place of the params that it had
    #[arg(long, env = "JETJOB_RERUN_PARAMS", hide_env_values = true, value_name = "TEXT", allow_hyphen_values = true)]
    params: Option<String>,
    /// The name or instance ID of the executor that must run it; '' leaves that to the job's route
    #[arg(long, env = "JETJOB_RERUN_EXECUTOR", value_name = "NAME")]
    executor: Option<String>,
    /// Another tick to stand for
    #[arg(long, env = "JETJOB_RERUN_SCHEDULED_AT", value_name = "TIME")]
    scheduled_at: Option<Moment>,
    /// In place of its parent's result
    #[arg(
        long,
        env = "JETJOB_RERUN_PARENT_RESULT",
        hide_env_values = true,
        value_name = "TEXT",
        allow_hyphen_values = true
    )]
    parent_result: Option<String>,
    /// Also the shards that have succeeded
    #[arg(long, env = "JETJOB_RERUN_ALL_SHARDS")]
    all_shards: bool,
    /// Run all shards although the work is done, with a new idempotency key
    #[arg(long, env = "JETJOB_RERUN_FORCE")]
    force: bool,
}

#[derive(clap::Args)]
pub struct Dismiss {
    #[command(flatten)]
    selection: Selection,
    /// Why they need no mending, for the record
    #[arg(long, env = "JETJOB_DISMISS_NOTE", value_name = "TEXT", required_unless_present = "dry_run")]
    note: Option<String>,
}

impl Dismiss {
    pub async fn run(self, client: &Client, json: bool) -> anyhow::Result<()> {
        let items = self.selection.handle(client, "dismiss", self.note).await?;
        report(&items, json, |_| if self.selection.dry_run { "would be dismissed" } else { "dismissed" }.into())
    }
}

impl Rerun {
    pub async fn run(self, client: &Client, json: bool) -> anyhow::Result<()> {
        let Self { selection, changes, note, wait: waits } = self;
        if let ([id], false) = (&selection.ids[..], selection.dry_run) {
            let run: Run = client.fetch(client.request(Method::GET, &["runs", id])).await?;
            if changes.is_some() || run.skipped.is_none_or(|ticks| ticks.count == 1) {
                return rerun_one(client, &run, changes.unwrap_or_default(), note, (waits, json)).await;
            }
        } else if changes.is_some() {
            return Err(Code::BadInput.error("--params and the other changes go with one ID, and not with --dry-run"));
        }
        let items = selection.handle(client, "rerun", note).await?;
        let reported = report(&items, json, |item| match item.rerun {
            _ if selection.dry_run => "would be run".into(),
            Some(rerun) => format!("rerun as {rerun}"),
            None => "in a backfill".into(),
        });
        if waits && !selection.dry_run {
            wait_for_all(client, &items).await?;
        }
        reported
    }
}

async fn rerun_one(
    client: &Client,
    run: &Run,
    Changes { params, executor, scheduled_at, parent_result, all_shards, force }: Changes,
    note: Option<String>,
    (waits, json): (bool, bool),
) -> anyhow::Result<()> {
    let job = jetjob_protocol::JobKey::new(&run.app, &run.job)?;
    let scheduled_at = resolve_optional(&scheduled_at, client, Some(&job)).await?;
    let body = RerunRequest { params, executor, scheduled_at, parent_result, all_shards, force, note };
    let request = client.request(Method::POST, &["runs", &run.id.to_string(), "rerun"]).json(&body);
    match client.send(request).await?.answer::<Run>()? {
        Answer::Done(run) if waits => wait(client, run.id, json).await,
        Answer::Done(run) => print_briefly(&run, json),
        Answer::Pending(pending) => match pending.id {
            Some(id) if waits => wait(client, id, json).await,
            _ => print_pending(&pending, json),
        },
    }
}

impl Selection {
    /// Fixes which they are first, so that a failure which comes meanwhile is not touched unseen.
    async fn handle(&self, client: &Client, action: &str, note: Option<String>) -> anyhow::Result<Vec<HandledFailure>> {
        let send = async |body: FailuresRequest| -> anyhow::Result<HandledFailures> {
            client.fetch(client.request(Method::POST, &["runs", action]).json(&body)).await
        };
        let Chosen { app, job, created: [from, to], .. } = self.filter.resolve(client, None).await?;
        let (ids, unresolved) = (self.ids.clone(), self.filter.unresolved);
        let chosen = send(FailuresRequest { ids, unresolved, app, job, from, to, note: None, dry_run: true }).await?;
        if chosen.has_more {
            output::note(format_args!(
                "these are the oldest {}; when they are closed, run this again",
                chosen.items.len()
            ));
        }
        let mut handled = Vec::new();
        while !self.dry_run && handled.len() < chosen.items.len() {
            let ids = chosen.items[handled.len()..].iter().take(AT_ONCE).map(|item| item.id.to_string()).collect();
            handled
                .extend(send(FailuresRequest { ids, note: note.clone(), ..FailuresRequest::default() }).await?.items);
        }
        Ok(if self.dry_run { chosen.items } else { handled })
    }
}

/// Fails if any was refused.
fn report(items: &[HandledFailure], json: bool, outcome: impl Fn(&HandledFailure) -> String) -> anyhow::Result<()> {
    let row = |item: &HandledFailure| {
        let outcome = item.refusal.as_ref().map_or_else(|| outcome(item), |cause| format!("refused: {cause}"));
        [item.id.to_string(), item.job.to_string(), or_empty(item.scheduled_at), item.ticks.to_string(), outcome]
    };
    match items {
        _ if json => output::json(&items)?,
        [] => output::note("no unresolved failures"),
        _ => output::table(["RUN", "JOB", "DUE", "TICKS", "OUTCOME"], items.iter().map(row))?,
    }
    match items.iter().filter(|item| item.refusal.is_some()).count() {
        0 => Ok(()),
        count => Err(Code::Refused.error(format!("{count} of {} were refused", items.len()))),
    }
}

async fn wait_for_all(client: &Client, items: &[HandledFailure]) -> anyhow::Result<()> {
    let mut left = 0;
    for item in items.iter().filter(|item| item.refusal.is_none()) {
        let read = async |id: uuid::Uuid| -> anyhow::Result<Run> {
            fetch_patiently(client, || client.request(Method::GET, &["runs", &id.to_string()])).await
        };
        loop {
            let is_over = match item.rerun {
                Some(rerun) => read(rerun).await?.status.has_ended(),
                None => !is_backfilling(client, item).await?,
            };
            if is_over {
                break;
            }
            tokio::time::sleep(POLL_EVERY).await;
        }
        left += usize::from(read(item.id).await?.unresolved);
    }
    match left {
        0 => Ok(()),
        _ => Err(Code::RunFailed.error(format!("{left} still unresolved; see `jetjob run list --unresolved`"))),
    }
}

async fn is_backfilling(client: &Client, item: &HandledFailure) -> anyhow::Result<bool> {
    let view: JobView = fetch_patiently(client, || client.job_request(Method::GET, &item.job, None)).await?;
    if view.state.is_none_or(|state| state.backlog > 0) {
        return Ok(true);
    }
    let mut open: Vec<Run> = Vec::new();
    for status in ["waiting", "running"] {
        open.extend(
            client.list("runs", &[("job", Some(item.job.as_str())), ("status", Some(status))], usize::MAX).await?,
        );
    }
    Ok(open.iter().any(|run| matches!(run.cause, jetjob_api::Cause::Backfill | jetjob_api::Cause::Rerun)))
}
