//! The program that shared/sdk/conformance drives.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;
use std::{env, thread};

use jetjob_sdk::{Context, Error, Executor, Failure, StepError, Stop};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

const LOOK_EVERY: Duration = Duration::from_millis(20);

#[derive(Default, Deserialize)]
#[serde(default)]
struct Params {
    ignore_shard: bool,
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

async fn work(ctx: Context) -> Result<String, Failure> {
    let params = begin(&ctx)?;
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

async fn serve() -> Result<(), Error> {
    let executor = Executor::from_env(&env::var("JETJOB_APP").unwrap_or_default())?;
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
