use jetjob_api::{Attempt, KillRequest, LogEntry, LogPage, Run, Status};
use jetjob_messages::Reason;
use jetjob_protocol::wire::LogSource;
use jetjob_protocol::{JobKey, Period};
use reqwest::Method;
use uuid::Uuid;

use super::moment::{Moment, resolve_optional};
use super::near_miss::{self, Name};
use super::{parse_name, print_pending};
use crate::client::{Answer, Api, Client, POLL_EVERY, fetch_patiently};
use crate::exit::Code;
use crate::output::{self, or_empty};

const STATUSES: [&str; 8] = ["waiting", "running", "succeeded", "failed", "timed_out", "cancelled", "lost", "skipped"];

#[derive(clap::Args)]
pub struct Command {
    #[command(flatten)]
    api: Api,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List runs, newest first
    List(Filter),
    /// Show a run with its attempts
    Show { id: Uuid },
    /// Print a run's log
    Logs {
        id: Uuid,
        /// Keep printing until the run ends
        #[arg(short, long, env = "JETJOB_FOLLOW")]
        follow: bool,
    },
    /// Stop a run, which is then not retried
    Kill {
        id: Uuid,
        /// Declare running attempts lost, without waiting for them to stop
        #[arg(long, env = "JETJOB_KILL_FORCE")]
        force: bool,
    },
}

#[derive(clap::Args)]
struct Filter {
    /// Only this job's or this app's
    #[arg(value_name = "APP[/JOB]")]
    target: Option<String>,
    /// Only this app's
    #[arg(long, env = "JETJOB_LIST_APP", value_parser = parse_name)]
    app: Option<String>,
    /// Only this job's
    #[arg(long, env = "JETJOB_LIST_JOB", value_name = "[APP/]JOB")]
    job: Option<String>,
    /// Only those with this status
    #[arg(long, env = "JETJOB_LIST_STATUS", value_parser = STATUSES, ignore_case = true)]
    status: Option<String>,
    /// Only those created at or after this time, such as 03:00, 'yesterday 03:00' or 8h
    #[arg(long, env = "JETJOB_LIST_FROM", value_name = "TIME")]
    from: Option<Moment>,
    /// Only those created at or before this time
    #[arg(long, env = "JETJOB_LIST_TO", value_name = "TIME")]
    to: Option<Moment>,
    /// At most this many
    #[arg(long, env = "JETJOB_LIST_LIMIT", value_name = "N", default_value_t = 20)]
    limit: usize,
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let (client, json) = (&self.api.client()?, self.api.json);
        match self.action {
            Action::List(filter) => filter.list(client, json).await,
            Action::Show { id } => {
                let run = client.fetch(client.request(Method::GET, &["runs", &id.to_string()])).await?;
                if json { output::json(&run) } else { print_whole(&run) }
            }
            Action::Logs { id, follow } => print_log(client, id, follow, json).await,
            Action::Kill { id, force } => {
                let request = client.request(Method::POST, &["runs", &id.to_string(), "kill"]);
                match client.send(request.json(&KillRequest { force })).await?.answer()? {
                    Answer::Done(run) => print_briefly(&run, json),
                    Answer::Pending(pending) => print_pending(&pending, json),
                }
            }
        }
    }
}

impl Filter {
    fn app_and_job(&self) -> (Option<&str>, Option<&str>) {
        let (mut app, mut job) = (self.app.as_deref(), self.job.as_deref());
        if let Some((its_app, name)) = job.and_then(|job| job.split_once('/')) {
            (app, job) = (Some(its_app), Some(name));
        }
        match self.target.as_deref().map(|target| target.split_once('/').ok_or(target)) {
            Some(Ok((app, job))) => (Some(app), Some(job)),
            Some(Err(app)) => (Some(app), job),
            None => (app, job),
        }
    }

    async fn list(&self, client: &Client, json: bool) -> anyhow::Result<()> {
        let (app, job) = self.app_and_job();
        for name in app.into_iter().chain(job) {
            parse_name(name).map_err(|cause| Code::BadInput.error(format!("{name}: {cause}")))?;
        }
        let status = self.status.as_deref().map(str::to_lowercase);
        let key = app.zip(job).and_then(|(app, job)| JobKey::new(app, job).ok());
        let from = resolve_optional(&self.from, client, key.as_ref()).await?;
        let to = resolve_optional(&self.to, client, key.as_ref()).await?;
        if let Some((from, to)) = from.zip(to).filter(|(from, to)| to < from) {
            return Err(Code::BadInput.error(format!("--to, {to}, is before --from, {from}")));
        }
        let [from, to] = [from, to].map(|at| at.map(|at| at.to_string()));
        let filters = [
            ("app", app),
            ("job", job),
            ("status", status.as_deref()),
            ("from", from.as_deref()),
            ("to", to.as_deref()),
        ];
        let runs: Vec<Run> = client.list("runs", &filters, self.limit).await?;
        if json {
            return output::json(&runs);
        }
        if runs.is_empty() {
            return near_miss::note_none(client, "runs", key.as_ref().map(Name::Job).or(app.map(Name::App))).await;
        }
        let row = |run: &Run| {
            [
                run.id.to_string(),
                format!("{}/{}", run.app, run.job),
                run.status.to_string(),
                run.scheduled_at.unwrap_or(output::whole_seconds(run.created_at)).to_string(),
                run.cause.to_string(),
                or_empty(run.attempts.first().zip(run.ended_at).map(|(first, end)| Period(end - first.started_at))),
                output::short(&detail(run)),
            ]
        };
        output::table(["RUN", "JOB", "STATUS", "DUE", "CAUSE", "TOOK", "DETAIL"], runs.iter().map(row))
    }
}

pub fn describe_reason(reason: &Reason) -> String {
    format!("{} ({})", reason.message, reason.code)
}

fn describe_progress(attempt: &Attempt) -> String {
    or_empty(attempt.progress.as_ref().map(|progress| format!("{}% {}", progress.percent, progress.message)))
}

/// The one thing most worth knowing beside the status.
fn detail(run: &Run) -> String {
    match (&run.reason, run.attempts.last()) {
        (Some(reason), _) => reason.message.clone(),
        (None, Some(attempt)) if attempt.status == Status::Running => describe_progress(attempt),
        (None, attempt) => or_empty(attempt.map(|attempt| &attempt.message)),
    }
}

fn summary(run: &Run) -> String {
    let detail = Some(detail(run)).filter(|detail| !detail.is_empty()).map(|detail| format!(": {detail}"));
    format!("run {} {}{}", run.id, run.status, or_empty(detail))
}

pub fn print_briefly(run: &Run, json: bool) -> anyhow::Result<()> {
    if json { output::json(run) } else { output::line(summary(run)) }
}

/// Waits for a run to end, and fails unless it succeeded.
pub async fn wait(client: &Client, id: Uuid, json: bool) -> anyhow::Result<()> {
    let mut said = None;
    let run = loop {
        let run: Run = fetch_patiently(client, || client.request(Method::GET, &["runs", &id.to_string()])).await?;
        if run.status.has_ended() {
            break run;
        }
        let state = Some((run.status, run.reason.as_ref().map(|reason| reason.code)));
        if std::mem::replace(&mut said, state) != state {
            output::note(summary(&run));
        }
        tokio::time::sleep(POLL_EVERY).await;
    };
    let printed = print_briefly(&run, json);
    match run.status {
        Status::Succeeded => printed,
        _ => Err(Code::RunFailed.error(format!("the run did not succeed; see `jetjob run logs {id}`"))),
    }
}

fn print_whole(run: &Run) -> anyhow::Result<()> {
    let by_hand = run.by_hand.clone().unwrap_or_default();
    let skipped = run.skipped.map(|ticks| format!("{} from {} through {}", ticks.count, ticks.from, ticks.through));
    let facts = [
        ("run", run.id.to_string()),
        ("job", format!("{}/{}", run.app, run.job)),
        ("status", run.status.to_string()),
        ("reason", or_empty(run.reason.as_ref().map(describe_reason))),
        ("cause", run.cause.to_string()),
        ("by", by_hand.by),
        ("note", or_empty(by_hand.note)),
        ("params", or_empty(by_hand.params.map(|params| format!("{params:?}")))),
        ("asked of", or_empty(by_hand.executor)),
        ("forced", or_empty(by_hand.force.then_some("yes"))),
        ("parent", or_empty(run.parent.as_ref().map(|parent| format!("{} of {}", parent.run_id, parent.job)))),
        ("ticks skipped", or_empty(skipped)),
        ("due", or_empty(run.scheduled_at)),
        ("created", run.created_at.to_string()),
        ("ended", or_empty(run.ended_at)),
        ("shards", or_empty((run.shards > 1).then_some(run.shards))),
    ];
    output::facts(facts.into_iter().chain(run.warnings.iter().map(|warning| ("warning", describe_reason(warning)))))?;
    for attempt in &run.attempts {
        let routing = &attempt.routing;
        output::line("")?;
        output::facts([
            ("attempt", attempt.number.to_string()),
            ("shard", or_empty((run.shards > 1).then_some(attempt.shard))),
            ("status", attempt.status.to_string()),
            ("reason", or_empty(attempt.reason.as_ref().map(describe_reason))),
            ("message", attempt.message.clone()),
            ("progress", describe_progress(attempt)),
            ("executor", format!("{} ({})", attempt.executor, attempt.instance)),
            ("route", format!("{}: {}", routing.route, routing.why)),
            ("considered", routing.considered.join(", ")),
            ("passed over", routing.passed_over.join("; ")),
            ("started", attempt.started_at.to_string()),
            ("declared lost", or_empty(attempt.lost_at)),
            (
                "ended",
                or_empty(attempt.ended_at.map(|end| format!("{end}, after {}", Period(end - attempt.started_at)))),
            ),
            ("job revision", attempt.revision.to_string()),
            ("fencing token", attempt.fencing_token.to_string()),
        ])?;
    }
    Ok(())
}

async fn print_log(client: &Client, id: Uuid, follow: bool, json: bool) -> anyhow::Result<()> {
    let id = id.to_string();
    let request =
        |cursor: &Option<String>| client.request(Method::GET, &["runs", &id, "logs"]).query(&[("cursor", cursor)]);
    let mut cursor = None;
    let mut page: LogPage = client.fetch(request(&cursor)).await?;
    let mut writer = (0, 1);
    loop {
        for entry in &page.items {
            if json { output::json_line(entry)? } else { print_entry(entry, &mut writer)? }
        }
        let caught_up = page.items.is_empty() && page.next_cursor == cursor;
        if page.next_cursor.is_none() || caught_up && !follow {
            return Ok(());
        }
        if caught_up {
            tokio::time::sleep(POLL_EVERY).await;
        }
        cursor = page.next_cursor;
        page = if follow {
            fetch_patiently(client, || request(&cursor)).await?
        } else {
            client.fetch(request(&cursor)).await?
        };
    }
}

/// `writer` is the shard and attempt of the line before. A heading marks each change.
fn print_entry(entry: &LogEntry, writer: &mut (u16, u32)) -> anyhow::Result<()> {
    if std::mem::replace(writer, (entry.shard, entry.attempt)) != *writer {
        output::line(format_args!("[jetjob] shard {}, attempt {}:", entry.shard, entry.attempt))?;
    }
    let mark = if entry.source == LogSource::Executor { "[jetjob] " } else { "" };
    entry.text.split('\n').try_for_each(|line| output::line(format_args!("{mark}{line}")))
}
