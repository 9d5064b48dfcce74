use jetjob_api::{LogEntry, LogPage, Resolution, Run, RunPage};
use jetjob_protocol::Period;
use jetjob_protocol::wire::LogSource;
use reqwest::Method;

use super::moment::Moment;
use super::near_miss::{self, Name};
use super::run_filter::{Chosen, Filter, Search, range};
use super::run_output::{detail, print_whole};
use super::values::parse_run_id;
use super::{kill, mend};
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
    /// Show a run with its attempts
    Show(Target),
    /// Print a run's log
    Logs {
        #[command(flatten)]
        target: Target,
        /// Keep printing until the run ends
        #[arg(short, long, env = "JETJOB_FOLLOW")]
        follow: bool,
    },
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
            Action::Show(Target { id }) => {
                let run = client.fetch(client.request(Method::GET, &["runs", &id])).await?;
                if json { output::json(&run) } else { print_whole(&run) }
            }
            Action::Logs { target: Target { id }, follow } => print_log(client, id, follow, json).await,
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
                or_empty(run.attempts.first().zip(run.ended_at).map(|(first, end)| Period(end - first.started_at))),
                output::short(&format!("{}{}", marks(run), detail(run))),
            ]
        };
        output::table(["RUN", "JOB", "STATUS", "DUE", "CAUSE", "TOOK", "DETAIL"], runs.iter().map(row))
    }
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

async fn print_log(client: &Client, id: String, follow: bool, json: bool) -> anyhow::Result<()> {
    let request =
        |cursor: &Option<String>| client.request(Method::GET, &["runs", &id, "logs"]).query(&[("cursor", cursor)]);
    let mut cursor = None;
    let mut page: LogPage = client.fetch(request(&cursor)).await?;
    match page.gone.take() {
        Some(gone) if page.items.is_empty() && page.next_cursor.is_none() => {
            return Err(Code::NotFound.error(gone.message));
        }
        Some(gone) => output::note(format_args!("warning: {}", gone.message)),
        None => {}
    }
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
