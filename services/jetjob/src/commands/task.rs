//! `jetjob task`.

use std::path::{Path, PathBuf};

use anyhow::Context;
use jetjob_api::{Page, TaskRequest, TaskView, TasksRequest};
use jetjob_protocol::limits::{LIST_ITEMS, REQUEST_BYTES, TASKS_AT_ONCE};
use jetjob_protocol::requests::{Task, TaskStatus};
use jetjob_protocol::{JobKey, Period, Timestamp};
use reqwest::{Method, RequestBuilder};

use super::moment::{Moment, resolve_optional};
use crate::client::{Api, Client};
use crate::exit::Code;
use crate::job_files;
use crate::output::{self, or_empty};

/// A time of day means the last that has passed, which is seldom what was meant here.
const SLACK_MS: i64 = 60_000;

#[derive(clap::Args)]
pub struct Command {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    api: Api,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Set a task, or move one that is pending
    Set(Box<Set>),
    /// Cancel tasks, so that they never start
    Cancel {
        #[arg(value_name = "APP/JOB")]
        job: JobKey,
        #[arg(value_name = "KEY", required_unless_present = "all")]
        keys: Vec<String>,
        /// All that are pending
        #[arg(long, env = "JETJOB_TASK_CANCEL_ALL", conflicts_with = "keys")]
        all: bool,
    },
    /// Show a task
    Show {
        #[arg(value_name = "APP/JOB")]
        job: JobKey,
        key: String,
    },
    /// List pending tasks, soonest first. `run list --unresolved` has those that failed
    List {
        #[arg(value_name = "APP/JOB")]
        job: JobKey,
        #[arg(long, env = "JETJOB_TASK_LIMIT", default_value_t = 20)]
        limit: usize,
    },
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("when").required(true))]
struct Set {
    #[arg(value_name = "APP/JOB")]
    job: JobKey,
    #[arg(required_unless_present = "file")]
    key: Option<String>,
    /// When it is due, such as 'tomorrow 09:00'
    #[arg(long, env = "JETJOB_TASK_AT", value_name = "TIME", group = "when")]
    at: Option<Moment>,
    /// How long from now, in place of --at
    #[arg(long, env = "JETJOB_TASK_AFTER", value_name = "DURATION", group = "when")]
    after: Option<Period>,
    /// Many tasks, as JSON lines such as {"key": "order-17", "after": "30m"}; - is standard input
    #[arg(short, long, env = "JETJOB_TASK_FILE", group = "when", conflicts_with_all = ["key", "params", "pool_key"])]
    file: Option<PathBuf>,
    /// In place of the job's own
    #[arg(long, env = "JETJOB_TASK_PARAMS", value_name = "TEXT")]
    params: Option<String>,
    /// In place of the job's own
    #[arg(long, env = "JETJOB_TASK_POOL_KEY", value_name = "TEXT")]
    pool_key: Option<String>,
}

fn request(client: &Client, method: Method, job: &JobKey, key: Option<&str>) -> RequestBuilder {
    client.request(method, &[&["apps", job.app(), "jobs", job.name(), "tasks"], key.as_slice()].concat())
}

async fn change(client: &Client, job: &JobKey, body: TasksRequest) -> anyhow::Result<Vec<Task>> {
    Ok(client.fetch::<Page<Task>>(request(client, Method::POST, job, None).json(&body)).await?.items)
}

async fn pending(client: &Client, job: &JobKey, limit: usize) -> anyhow::Result<Vec<Task>> {
    let (mut tasks, mut cursor) = (Vec::new(), None);
    while tasks.len() < limit {
        let query = [("limit", Some((limit - tasks.len()).min(LIST_ITEMS).to_string())), ("cursor", cursor)];
        let page: Page<Task> = client.fetch(request(client, Method::GET, job, None).query(&query)).await?;
        tasks.extend(page.items);
        let Some(next) = page.next_cursor else { break };
        cursor = Some(next);
    }
    Ok(tasks)
}

fn read_file(path: &Path) -> anyhow::Result<Vec<TaskRequest>> {
    let wrong = |cause| Code::BadInput.error(format!("no task was set: {}: {cause}", path.display()));
    let bytes = job_files::read_at_most(path, REQUEST_BYTES).map_err(wrong)?;
    let text = job_files::decode(&bytes).map_err(|(line, cause)| wrong(format!("line {line}: {cause}")))?;
    let tasks = match text.trim_start().starts_with('[') {
        true => serde_json::from_str(&text),
        false => serde_json::Deserializer::from_str(&text).into_iter().collect(),
    };
    tasks.map_err(|cause| wrong(cause.to_string()))
}

impl Set {
    async fn run(self, client: &Client) -> anyhow::Result<Vec<Task>> {
        let Self { job, key, at, after, file, params, pool_key } = self;
        let at = resolve_optional(&at, client, Some(&job)).await?;
        if let Some(at) = at.filter(|at| *at < Timestamp::now() - SLACK_MS) {
            return Err(Code::BadInput.error(format!("{at} has passed; write 'tomorrow 09:00', or use --after")));
        }
        let tasks = match file {
            Some(path) => read_file(&path)?,
            None => vec![TaskRequest { key: key.unwrap_or_default(), at, after, params, pool_key }],
        };
        let mut done = Vec::new();
        for part in tasks.chunks(TASKS_AT_ONCE) {
            let set = change(client, &job, TasksRequest { tasks: part.to_vec(), cancel: Vec::new() }).await;
            let before = done.len();
            done.extend(if before == 0 {
                set
            } else {
                set.with_context(|| format!("after the first {before} tasks"))
            }?);
        }
        Ok(done)
    }
}

fn print(tasks: &[Task], json: bool) -> anyhow::Result<()> {
    let row = |Task { key, status, at, params, run_id, .. }: &Task| {
        [key.clone(), status.to_string(), or_empty(*at), output::short(&or_empty(params.as_ref())), or_empty(*run_id)]
    };
    if json {
        output::json(&tasks)
    } else {
        output::table(["KEY", "STATUS", "AT", "PARAMS", "RUN"], tasks.iter().map(row))
    }
}

/// Fails if a change came too late, or found no task.
fn conclude(tasks: &[Task], json: bool) -> anyhow::Result<()> {
    print(tasks, json)?;
    let count = |status| Some(tasks.iter().filter(|task| task.status == status).count()).filter(|count| *count > 0);
    match (count(TaskStatus::Fired), count(TaskStatus::Unknown)) {
        (Some(late), _) => Err(Code::Refused.error(format!("{} had fired already", output::count(late, "task")))),
        (_, Some(unknown)) => Err(Code::NotFound.error(format!("{} not found", output::count(unknown, "task")))),
        _ => Ok(()),
    }
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let (client, json) = (&self.api.client()?, self.api.json);
        match self.action {
            Action::Set(set) => conclude(&set.run(client).await?, json),
            Action::Cancel { job, keys, all: false } => {
                conclude(&change(client, &job, TasksRequest { tasks: Vec::new(), cancel: keys }).await?, json)
            }
            Action::Cancel { job, .. } => {
                let mut count = 0;
                while let cancel = Vec::from_iter(pending(client, &job, LIST_ITEMS).await?.into_iter().map(|it| it.key))
                    && !cancel.is_empty()
                {
                    let tasks = change(client, &job, TasksRequest { tasks: Vec::new(), cancel }).await?;
                    count += tasks.iter().filter(|task| task.status == TaskStatus::Cancelled).count();
                }
                match json {
                    true => output::json(&serde_json::json!({"cancelled": count})),
                    false => output::line(format_args!("{} cancelled", output::count(count, "task"))),
                }
            }
            Action::Show { job, key } => {
                let view: TaskView = client.fetch(request(client, Method::GET, &job, Some(&key))).await?;
                if json {
                    return output::json(&view);
                }
                let Task { key, status, at, params, pool_key, run_id } = view.task;
                output::facts([
                    ("task", key),
                    ("status", status.to_string()),
                    ("at", or_empty(at)),
                    ("params", or_empty(params)),
                    ("pool key", or_empty(pool_key)),
                    ("run", or_empty(run_id.map(|id| format!("{id} {}", or_empty(view.run_status))))),
                ])
            }
            Action::List { job, limit } => match pending(client, &job, limit).await? {
                none if none.is_empty() && !json => {
                    output::note("no pending tasks");
                    Ok(())
                }
                tasks => print(&tasks, json),
            },
        }
    }
}
