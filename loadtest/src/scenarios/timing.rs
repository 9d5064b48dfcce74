//! How soon handlers start.

use anyhow::Result;
use serde_json::{Value, json};

use crate::clock::progress;
use crate::harness::Harness;
use crate::plan::Load;
use crate::report::merged;

/// Reports the median of several bursts.
pub async fn burst(harness: &Harness, jobs: u32) -> Result<Value> {
    let mut bursts = Vec::new();
    for _ in 0..harness.options.size(None, 5, 1) {
        let outcome = harness.run(Load::new(jobs, 1)).await?;
        let seconds = outcome.lateness()?.max / 1000.0;
        progress(format_args!("the last handler started after {seconds:.3} s"));
        bursts.push((seconds, outcome));
    }
    let each: Vec<_> = bursts.iter().map(|(seconds, _)| *seconds).collect();
    bursts.sort_by(|one, other| one.0.total_cmp(&other.0));
    let (seconds, median) = &bursts[bursts.len() / 2];
    Ok(merged(json!({"burst_seconds": seconds, "each_burst_seconds": each}), median))
}

pub async fn steady(harness: &Harness, jobs: u32, (usual, quick): (u32, u32)) -> Result<Value> {
    let usual = if harness.options.peer.peer.is_some() { usual.min(55) } else { usual };
    Ok(json!(harness.run(Load::warmed(jobs, harness.options.seconds(usual, quick))).await?))
}

pub async fn spread(harness: &Harness, jobs: u32) -> Result<Value> {
    let outcome = harness.run(Load { handler_ms: 1000, ..Load::new(jobs, 1) }).await?;
    let starts = &outcome.starts_per_executor;
    let figures = json!({
        "starts_per_executor": starts,
        "most_starts": starts.iter().max(),
        "fewest_starts": starts.iter().min(),
        "seconds_until_done": outcome.results_done_ms / 1000.0,
        "ideal_seconds": jobs.div_ceil(harness.slots * starts.len() as u32),
    });
    Ok(merged(figures, &outcome))
}
