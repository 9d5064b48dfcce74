//! How long workflows of three shapes take, and whether a rate of steps is held.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use jetjob_api::{Run, Status};
use reqwest::Method;
use serde_json::{Map, Value, json};

use super::beside;
use super::throughput::shortfall;
use crate::clock::progress;
use crate::executor;
use crate::harness::Harness;
use crate::options::up_to;
use crate::plan::{LIST_HANDLER, Load, STEP_HANDLER, STEPS};

const ROW: u32 = 40;
const PARALLEL: u32 = 400;
const FAN_OUT: u32 = 10_000;
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(clap::Args)]
pub struct Choice {
    /// Steps a second to hold, in workflows of ten
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = up_to(1_000_000))]
    rate: u32,
    /// Then time the shapes on a peer with this shell command, such as `python loadtest/temporal/measure.py`
    #[arg(long, value_name = "COMMAND")]
    beside: Option<String>,
}

fn steps(count: u32, is_row: bool) -> Value {
    let after = |place: u32| Vec::from_iter((is_row && place > 0).then(|| format!("s{}", place - 1)));
    Map::from_iter((0..count).map(|place| (format!("s{place}"), json!({"after": after(place)})))).into()
}

pub async fn run(harness: &Harness, choice: &Choice) -> Result<Value> {
    let list = json!({"handler": LIST_HANDLER, "params": FAN_OUT.to_string()});
    let fan_out = json!({"list": list, "each": {"after": "list", "for_each": "list"}});
    let shapes = [("row", ROW, steps(ROW, true)), ("parallel", PARALLEL, steps(PARALLEL, false))];
    let (mut seconds, mut ranges) = (BTreeMap::new(), BTreeMap::new());
    for (name, count, steps) in shapes.into_iter().chain([("fan_out", FAN_OUT, fan_out)]) {
        let job = json!({"app": harness.app, "name": name, "handler": STEP_HANDLER, "steps": steps});
        harness.jetjob()?.apply(1, |_| job.clone()).await?;
        let mut each = Vec::new();
        for _ in 0..harness.options.size(None, 5, 1) {
            each.push(time(harness, name, count).await?);
        }
        each.sort_by(f64::total_cmp);
        progress(format_args!("{name}: {each:.3?} s"));
        seconds.insert(name, each[each.len() / 2]);
        ranges.insert(name, json!({"least": each.first(), "most": each.last()}));
    }

    let before = executor::totals(&harness.executors).await?.steps;
    let load = Load { has_steps: true, ..Load::warmed(choice.rate.div_ceil(STEPS), harness.options.seconds(20, 3)) };
    let held = harness.run(load).await?;
    let started = executor::totals(&harness.executors).await?.steps - before;
    let wanted = load.ticks() as u64 * u64::from(STEPS - 1);
    harness.expect(started == wanted, format!("{started} steps came before the last ones, and not {wanted}"));
    let verdict = shortfall(&held, false).unwrap_or("held");

    let mut figures =
        json!({"seconds": seconds, "ranges": ranges, "steps_per_second": choice.rate, "verdict": verdict});
    figures["load"] = json!(held);
    if let Some(command) = &choice.beside {
        let peer: BTreeMap<String, f64> = beside::measure(command, &[ROW, PARALLEL, FAN_OUT]).await?;
        let ratios = seconds.iter().filter_map(|(name, own)| Some((*name, peer.get(*name)? / own)));
        figures["times_ahead"] = Value::from_iter(ratios);
        figures["peer_seconds"] = json!(peer);
    }
    Ok(figures)
}

/// From the request for a run until the API shows its success.
async fn time(harness: &Harness, job: &str, count: u32) -> Result<f64> {
    let (jetjob, started) = (harness.jetjob()?, async || anyhow::Ok(executor::totals(&harness.executors).await?.steps));
    let (before, began) = (started().await?, Instant::now());
    let mut run: Run =
        jetjob.call(Method::POST, &["apps", &harness.app, "jobs", job, "runs"], &json!({})).await?.document()?;
    while run.status != Status::Succeeded {
        ensure!(began.elapsed() < PATIENCE && !run.status.has_ended(), "{job} is {}: {:?}", run.status, run.reason);
        tokio::time::sleep(Duration::from_millis(3)).await;
        // Asking the executors costs less than reading a large run.
        if started().await? - before >= count.into() {
            run = jetjob.get(&["runs", &run.id.to_string()], &[("brief", "true")]).await?;
        }
    }
    let seconds = began.elapsed().as_secs_f64();
    let started = started().await? - before;
    harness.expect(started == u64::from(count), format!("{job} started {started} handlers, and not {count}"));
    Ok(seconds)
}
