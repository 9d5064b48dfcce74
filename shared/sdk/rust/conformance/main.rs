//! The program that shared/sdk/conformance drives.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, thread};

use jetjob_protocol::Period;
use jetjob_sdk::{Context, Error, Executor, Failure, Job, NewTask, RequestError, StepError, Stop, TaskStatus};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const LOOK_EVERY: Duration = Duration::from_millis(20);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Params {
    ignore_shard: bool,
    checkpoint: Option<String>,
    tasks: Vec<Call>,
    log: Option<String>,
    log_times: Option<usize>,
    progress: Option<u8>,
    wait_for: Option<PathBuf>,
    stubborn: bool,
    end: String,
    message: String,
    message_times: Option<usize>,
    after_ms: u64,
    sum: Option<Vec<String>>,
    output: Option<Value>,
    output_times: Option<usize>,
    output_nan: bool,
}

#[derive(Deserialize)]
#[serde(tag = "call", rename_all = "snake_case")]
enum Call {
    Set { job: String, key: String, after_ms: u64, params: String },
    SetMany { job: String, count: usize, after_ms: u64 },
    Cancel { job: String, key: String },
    Read { job: String, key: String },
    List { job: String },
}

#[derive(Deserialize)]
struct Declaration {
    name: String,
    cron: Option<String>,
    tz: Option<String>,
    every: Option<Period>,
    retries: Option<u16>,
    params: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Tally {
    count: u32,
}

impl Params {
    fn must_wait(&self) -> bool {
        self.wait_for.as_ref().is_some_and(|path| !path.exists())
    }
}

fn record(ctx: &Context, event: &str, mut line: Value) -> io::Result<()> {
    line["event"] = json!(event);
    line["run_id"] = json!(ctx.run_id());
    line["attempt"] = json!(ctx.attempt());
    line["executor"] = json!(ctx.executor_name());
    let path = env::var_os("CONFORMANCE_EVIDENCE").unwrap_or_default();
    File::options().append(true).create(true).open(path)?.write_all(format!("{line}\n").as_bytes())
}

fn begin(ctx: &Context) -> Result<Params, Failure> {
    let params: Params = serde_json::from_str(ctx.params())?;
    let mut line = json!({
        "job": ctx.job(), "params": ctx.params(), "scheduled_at": ctx.scheduled_at(),
        "scheduled_local": ctx.scheduled_local().map(|due| due.to_rfc3339()), "tz": ctx.tz(),
        "idempotency_key": ctx.idempotency_key(), "fencing_token": ctx.fencing_token(),
        "parent_result": ctx.parent().map(|parent| &parent.result),
        "step": ctx.step(), "inputs": ctx.inputs::<Value>().ok(),
        "item": ctx.item::<Value>().ok(), "item_index": ctx.item_index(),
        "task": ctx.task(), "checkpoint": ctx.checkpoint(), "traceparent": ctx.traceparent(),
    });
    if !params.ignore_shard {
        line["shard_index"] = json!(ctx.shard_index());
        line["shard_total"] = json!(ctx.shard_total());
    }
    record(ctx, "start", line)?;
    Ok(params)
}

fn set_output(ctx: &Context, params: &Params) -> Result<(), StepError> {
    match params {
        Params { sum: Some(names), .. } => {
            let tallies = names.iter().map(|name| ctx.input(name)).chain(ctx.item_index().map(|_| ctx.item()));
            let sum: Result<u32, _> = tallies.map(|tally| tally.map(|Tally { count }| count)).sum();
            ctx.set_output(Tally { count: 1 + sum? })
        }
        Params { output: Some(Value::String(text)), output_times: Some(times), .. } => {
            ctx.set_output(text.repeat(*times))
        }
        Params { output: Some(output), .. } => ctx.set_output(output),
        Params { output_nan: true, .. } => ctx.set_output([f64::NAN]),
        _ => Ok(()),
    }
}

async fn answer(ctx: &Context, call: &Call) -> Result<String, RequestError> {
    let after = |key: &str, after_ms: &u64| NewTask::after(key, Duration::from_millis(*after_ms));
    Ok(match call {
        Call::Set { job, key, after_ms, params } => {
            ctx.tasks(job).schedule(after(key, after_ms).params(params)).await?.status.to_string()
        }
        Call::SetMany { job, count, after_ms } => {
            let set = ctx.tasks(job).schedule_many((0..*count).map(|n| after(&format!("many-{n}"), after_ms))).await?;
            set.iter().filter(|task| task.status == TaskStatus::Pending).count().to_string()
        }
        Call::Cancel { job, key } => ctx.tasks(job).cancel(key).await?.status.to_string(),
        Call::Read { job, key } => ctx.tasks(job).get(key).await?.status.to_string(),
        Call::List { job } => {
            let (mut list, mut count) = (ctx.tasks(job).list(), 0);
            while let Some(task) = list.next().await? {
                count += usize::from(task.status == TaskStatus::Pending);
            }
            count.to_string()
        }
    })
}

async fn work(ctx: Context) -> Result<String, Failure> {
    let params = begin(&ctx)?;
    if let Some(text) = &params.checkpoint {
        ctx.save_checkpoint(text).await?;
        record(&ctx, "saved", json!({}))?;
    }
    for call in &params.tasks {
        let answer = answer(&ctx, call).await.or_else(|error| error.code().map(String::from).ok_or(error))?;
        record(&ctx, "task", json!({"answer": answer}))?;
    }
    if let Some(text) = &params.log {
        (0..params.log_times.unwrap_or(1)).for_each(|_| ctx.log(text));
    }
    if let Some(percent) = params.progress {
        ctx.progress(percent, &params.message);
    }
    let mut is_stopped = false;
    while params.must_wait() && (params.stubborn || !is_stopped) {
        tokio::time::sleep(LOOK_EVERY).await;
        if let Some(stop) = ctx.stop_reason().filter(|_| !is_stopped) {
            is_stopped = true;
            let reason = match stop {
                Stop::Killed => "killed",
                Stop::TimedOut => "timed_out",
                Stop::Interrupted => "interrupted",
                Stop::Disconnected => "disconnected",
            };
            record(&ctx, "stop", json!({"reason": reason}))?;
        }
    }
    set_output(&ctx, &params)?;
    record(&ctx, "end", json!({}))?;
    let message = params.message.repeat(params.message_times.unwrap_or(1));
    match if is_stopped && !params.stubborn { "fail" } else { &params.end } {
        "fail" => Err(Failure::new(message)),
        "give_up" => Err(Failure::give_up(message)),
        "later" => Err(Failure::later(Duration::from_millis(params.after_ms), message)),
        "throw" => panic!("{message}"),
        _ => Ok(message),
    }
}

async fn block(ctx: Context) -> Result<(), Failure> {
    let params = begin(&ctx)?;
    while params.must_wait() {
        thread::sleep(LOOK_EVERY);
    }
    Ok(record(&ctx, "end", json!({}))?)
}

fn declared(Declaration { name, cron, tz, every, retries, params }: Declaration) -> Job {
    let job = Job::new("work").name(&name);
    let job = cron.as_deref().into_iter().fold(job, Job::cron);
    let job = tz.as_deref().into_iter().fold(job, Job::tz);
    let job = every.map(Duration::from).into_iter().fold(job, Job::every);
    let job = retries.into_iter().fold(job, Job::retries);
    params.as_deref().into_iter().fold(job, Job::params)
}

async fn serve() -> Result<(), Error> {
    let jobs = env::var("CONFORMANCE_JOBS").unwrap_or("[]".into());
    let jobs: Vec<Declaration> = serde_json::from_str(&jobs).expect("CONFORMANCE_JOBS is a list of jobs");
    let executor = Executor::from_env(&env::var("JETJOB_APP").unwrap_or_default())?;
    let executor = jobs.into_iter().map(declared).fold(executor, Executor::job);
    executor.handler("noop", async |_| Ok(())).handler("work", work).handler("block", block).run_until_signal().await
}

// One thread, so that `block` holds up all of the application's runtime.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    tracing_subscriber::fmt().with_ansi(false).with_env_filter("warn,jetjob=info").init();
    let Err(error) = serve().await else { return ExitCode::SUCCESS };
    eprintln!("{error}");
    ExitCode::FAILURE
}
