use jetjob_api::{LogEntry, LogPage, Resolution, Run, RunPage};
use jetjob_protocol::wire::LogSource;
use jetjob_protocol::{Period, Timestamp};
use reqwest::Method;

use super::moment::Moment;
use super::near_miss::{self, Name};
use super::run_filter::{Chosen, Filter, Search, range};
use super::run_output::{detail, print_step, print_whole};
use super::values::parse_run_id;
use super::{kill, mend, steps};
use crate::client::{Api, Client, POLL_EVERY, fetch_patiently};
use crate::exit::Code;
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
    /// List runs, newest first
    List(Box<Listing>),
    /// Show a run with its attempts, or with its steps
    Show {
        #[command(flatten)]
        target: Target,
        /// Only this step, with its output and its attempts
        #[arg(long, env = "JETJOB_SHOW_STEP")]
        step: Option<String>,
    },
    /// Print a run's log
    Logs {
        #[command(flatten)]
        target: Target,
        /// Keep printing until the run ends
        #[arg(short, long, env = "JETJOB_FOLLOW")]
        follow: bool,
        /// Only this step's
        #[arg(long, env = "JETJOB_LOGS_STEP")]
        step: Option<String>,
        /// Only this item's, counted from 0
        #[arg(long, env = "JETJOB_LOGS_ITEM", value_name = "N", requires = "step")]
        item: Option<u16>,
    },
    /// Run a workflow's steps that failed or never ran, and keep those that succeeded
    Resume(steps::Resume),
    /// Say yes to a step that waits for approval
    Approve(steps::Decide),
    /// Say no to a step that waits for approval, which fails it
    Reject(steps::Decide),
    /// Count a step as done, and go on with the steps after it
    MarkSucceeded(steps::Mark),
    /// Stop a run, or all that match. They are then not retried
    Kill(Box<kill::Kill>),
    /// Repeat runs as they were, oldest first: their params, due time, idempotency key and failed shards
    Rerun(mend::Rerun),
    /// Close failures that need no mending
    Dismiss(mend::Dismiss),
}

#[derive(clap::Args)]
struct Target {
    /// Whole, or its first 8 or more digits
    #[arg(value_parser = parse_run_id)]
    id: String,
}

#[derive(clap::Args)]
struct Listing {
    /// Only this job's or this app's
    #[arg(value_name = "APP[/JOB]")]
    target: Option<String>,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    search: Search,
    /// Only those that ended at or after this time
    #[arg(long, env = "JETJOB_LIST_ENDED_FROM", value_name = "TIME")]
    ended_from: Option<Moment>,
    /// Only those that ended at or before this time
    #[arg(long, env = "JETJOB_LIST_ENDED_TO", value_name = "TIME")]
    ended_to: Option<Moment>,
    /// At most this many [default: 20, or 1000 with --unresolved]
    #[arg(long, env = "JETJOB_LIST_LIMIT", value_name = "N")]
    limit: Option<usize>,
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let (client, json) = (&self.api.client()?, self.api.json);
        match self.action {
            Action::List(listing) => listing.run(client, json).await,
            Action::Show { target: Target { id }, step: Some(step) } => {
                let step = client.fetch(client.request(Method::GET, &["runs", &id, "steps", &step])).await?;
                if json { output::json(&step) } else { print_step(&step) }
            }
            Action::Show { target: Target { id }, step: None } => {
                let run = client.fetch(client.request(Method::GET, &["runs", &id])).await?;
                if json { output::json(&run) } else { print_whole(&run) }
            }
            Action::Logs { target: Target { id }, follow, step, item } => {
                print_log(client, id, (step, item), follow, json).await
            }
            Action::Resume(resume) => resume.run(client, json).await,
            Action::Approve(decide) => decide.run(client, "approve", json).await,
            Action::Reject(decide) => decide.run(client, "reject", json).await,
            Action::MarkSucceeded(mark) => mark.run(client, json).await,
            Action::Kill(kill) => kill.run(client, json).await,
            Action::Rerun(rerun) => rerun.run(client, json).await,
            Action::Dismiss(dismiss) => dismiss.run(client, json).await,
        }
    }
}

impl Listing {
    async fn run(&self, client: &Client, json: bool) -> anyhow::Result<()> {
        let (chosen, unresolved) = (self.filter.resolve(client, self.target.as_deref()).await?, self.filter.unresolved);
        let Chosen { app, key, .. } = &chosen;
        let ended =
            range(client, key.as_ref(), [("--ended-from", &self.ended_from), ("--ended-to", &self.ended_to)]).await?;
        let mut query = self.search.query(&chosen);
        query.extend(["ended_from", "ended_to"].into_iter().zip(ended.map(|at| at.map(|at| at.to_string()))));
        query.push(("unresolved", unresolved.then(|| "true".into())));
        query.retain(|(_, value)| value.is_some());
        let (limit, mut runs, mut cursor) =
            (self.limit.unwrap_or(if unresolved { 1000 } else { 20 }), Vec::new(), None);
        while runs.len() < limit {
            let paging = [("limit", Some((limit - runs.len()).min(1000).to_string())), ("cursor", cursor)];
            let page: RunPage =
                client.fetch(client.request(Method::GET, &["runs"]).query(&query).query(&paging)).await?;
            page.warnings
                .iter()
                .filter(|_| runs.is_empty())
                .for_each(|it| output::note(format_args!("warning: {}", it.message)));
            runs.extend(page.items);
            cursor = page.next_cursor;
            if cursor.is_none() {
                break;
            }
        }
        if json {
            return output::json(&runs);
        } else if runs.is_empty() {
            let (what, name) = (if unresolved { "unresolved failures" } else { "runs" }, app.as_deref().map(Name::App));
            return near_miss::note_none(client, what, key.as_ref().map(Name::Job).or(name)).await;
        }
        let row = |run: &Run| {
            [
                run.id.to_string(),
                format!("{}/{}", run.app, run.job),
                run.status.to_string(),
                run.scheduled_at.unwrap_or(output::whole_seconds(run.created_at)).to_string(),
                run.cause.to_string(),
                or_empty(began_at(run).zip(run.ended_at).map(|(began_at, end)| Period(end - began_at))),
                output::short(&format!("{}{}", marks(run), detail(run))),
            ]
        };
        output::table(["RUN", "JOB", "STATUS", "DUE", "CAUSE", "TOOK", "DETAIL"], runs.iter().map(row))
    }
}

fn began_at(run: &Run) -> Option<Timestamp> {
    run.attempts
        .first()
        .map(|first| first.started_at)
        .or_else(|| run.steps.iter().filter_map(|step| step.began_at).min())
}

/// What a row would not show otherwise: how many ticks it stands for, and what has become of a failure.
fn marks(run: &Run) -> String {
    let state = match run.resolution {
        None => (run.unresolved && !run.reruns.is_empty()).then_some("rerun, unresolved"),
        Some(Resolution::Mended { .. }) => Some("mended"),
        Some(Resolution::MadeUp { .. }) => Some("made up for"),
        Some(Resolution::Dismissed { .. }) => Some("dismissed"),
    };
    let ticks = run.skipped.filter(|ticks| ticks.count > 1).map(|ticks| format!("[{} ticks] ", ticks.count));
    or_empty(state.map(|state| format!("[{state}] "))) + &or_empty(ticks)
}

async fn print_log(
    client: &Client,
    id: String,
    (step, item): (Option<String>, Option<u16>),
    follow: bool,
    json: bool,
) -> anyhow::Result<()> {
    let request = |cursor: &Option<String>| {
        let request = client.request(Method::GET, &["runs", &id, "logs"]);
        request.query(&[("cursor", cursor), ("step", &step)]).query(&[("item", item)])
    };
    let mut cursor = None;
    let mut page: LogPage = client.fetch(request(&cursor)).await?;
    let (mut gone, mut writer) = (page.gone.take(), "shard 0, attempt 1".to_string());
    loop {
        let caught_up = page.items.is_empty() && page.next_cursor == cursor;
        // A page may be empty only because its search took long.
        match gone.take_if(|_| !page.items.is_empty() || page.next_cursor.is_none() || caught_up) {
            Some(gone) if page.items.is_empty() && page.next_cursor.is_none() => {
                return Err(Code::NotFound.error(gone.message));
            }
            Some(gone) => output::note(format_args!("warning: {}", gone.message)),
            None => {}
        }
        for entry in &page.items {
            if json { output::json_line(entry)? } else { print_entry(entry, &mut writer)? }
        }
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

/// `writer` names the attempt of the line before. A heading marks each change.
fn print_entry(entry: &LogEntry, writer: &mut String) -> anyhow::Result<()> {
    let place = match (&entry.step, entry.item, entry.shard) {
        (None, _, shard) => format!("shard {shard}"),
        (Some(step), Some(item), _) => format!("step {step}, item {item}"),
        (Some(step), None, 0) => format!("step {step}"),
        (Some(step), None, shard) => format!("step {step}, shard {shard}"),
    };
    if std::mem::replace(writer, format!("{place}, attempt {}", entry.attempt)) != *writer {
        output::line(format_args!("[jetjob] {writer}:"))?;
    }
    let mark = if entry.source == LogSource::Executor { "[jetjob] " } else { "" };
    entry.text.split('\n').try_for_each(|line| output::line(format_args!("{mark}{line}")))
}
