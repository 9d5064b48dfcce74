//! What labels and pools cost, and how soon a freed permit is in use again.

use anyhow::Result;
use reqwest::Method;
use serde_json::{Map, Value, json};

use super::throughput::shortfall;
use crate::clock::progress;
use crate::harness::{Harness, Outcome};
use crate::plan::{Load, Placement};
use crate::tally::Percentiles;

fn figures_of(outcome: &Outcome) -> Value {
    let admin = outcome.processes.get("admin-1");
    let verdict = shortfall(outcome, false).unwrap_or("held");
    json!({"verdict": verdict, "lateness_ms": outcome.lateness_ms, "cpu_us_per_run": outcome.cpu_us_per_run, "admin": admin})
}

pub async fn run(harness: &Harness, rate: u32) -> Result<Value> {
    // The rate makes the pool remember each key until the load is over.
    let pools = [("one", json!({"limit": 1})), ("wide", json!({"limit": rate})), ("keyed", json!({"rate": "9/1m"}))];
    for (name, pool) in pools {
        harness.jetjob()?.call(Method::PUT, &["pools", name], &pool).await?;
    }
    let mut figures = Map::from_iter([("runs_per_second".into(), json!(rate))]);

    // All wait for one permit, so the gap between two starts is a whole turn of it, with the handler's time.
    let queue = Load { placement: Placement::Pool("one"), ..Load::new(harness.options.size(None, 1000, 200), 1) };
    let mut starts = harness.run(queue).await?.tally.lateness_us(0..1);
    starts.sort_unstable();
    let gaps = Percentiles::of(starts.windows(2).map(|pair| pair[1] - pair[0]).collect());
    figures.insert("permit_reused_ms".into(), json!(gaps));

    let seconds = harness.options.seconds(20, 2);
    let loads = [
        ("plain", Placement::Anywhere, 1),
        ("labelled", Placement::Labelled, 1),
        ("pooled", Placement::Pool("wide"), 1),
        ("keyed", Placement::Keys("keyed"), harness.options.size(None, 20, 2)),
    ];
    for (name, placement, period) in loads {
        progress(name);
        let load = Load { placement, period, ..Load::warmed(rate, seconds) };
        let mut of_load = figures_of(&harness.run(load).await?);
        of_load["jobs"] = load.jobs().into();
        figures.insert(name.into(), of_load);
    }
    Ok(figures.into())
}
