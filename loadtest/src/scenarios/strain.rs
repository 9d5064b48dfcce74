//! Load that lasts, and load that is too much.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use crate::clock::{SECOND_US, progress, sleep_until};
use crate::harness::Harness;
use crate::options::{MOST_JOBS, Options};
use crate::plan::Load;
use crate::processes::{Meter, disk_mb};
use crate::report::merged;
use crate::tally::Percentiles;

const SAMPLES: usize = 60;
/// A size has levelled off if its peak in the last third is within this of its peak in the middle third.
const LEVEL: f64 = 1.1;
const TIMES_CAPACITY: f64 = 3.0;

fn soak_seconds(options: &Options) -> u32 {
    options.seconds(600, 30)
}

/// Short enough to set in during the first third of the soak.
pub fn short_retention(options: &Options) -> Vec<(&'static str, String)> {
    vec![("JETJOB_RETENTION", format!("{}s", (soak_seconds(options) / 10).max(15)))]
}

pub async fn soak(harness: &Harness, jobs: u32) -> Result<Value> {
    let (own, seconds) = (harness.own()?, soak_seconds(&harness.options));
    let scheduled = harness.schedule(Load { is_long: true, ..Load::new(jobs, seconds) }).await?;
    let (first_us, step_us) = (scheduled.plan.first_us(), i64::from(seconds) * SECOND_US / SAMPLES as i64);
    let watch = async {
        let mut sizes = BTreeMap::<String, Vec<f64>>::new();
        for sample in 1..=SAMPLES {
            sleep_until(first_us + sample as i64 * step_us).await;
            let mut pids = harness.pids();
            pids.remove("loadtest");
            let memory = Meter::start(&pids).read(&pids).into_iter().map(|(it, usage)| (it + " memory", usage.rss_mb));
            let disk = [
                ("nats-1 disk".into(), disk_mb(&own.cluster.nats().store_dir())),
                ("admin-1 disk".into(), disk_mb(own.admins[0].data_dir())),
            ];
            memory.chain(disk).for_each(|(label, size)| sizes.entry(label).or_default().push(size));
        }
        Ok(sizes)
    };
    let (outcome, sizes) = tokio::try_join!(harness.finish(scheduled), watch)?;
    let peaks = |sizes: &[f64], parts| -> Vec<f64> {
        sizes.chunks(SAMPLES / parts).map(|part| part.iter().copied().fold(0.0, f64::max)).collect()
    };
    let is_level = |sizes| matches!(peaks(sizes, 3)[..], [_, middle, last] if last <= middle * LEVEL);
    let growing: Vec<_> = sizes.iter().filter(|(_, sizes)| !is_level(sizes)).map(|(label, _)| label).collect();
    let by_tenth: BTreeMap<_, _> = sizes.iter().map(|(label, sizes)| (label, peaks(sizes, 10))).collect();
    Ok(merged(json!({"levelled_off": growing.is_empty(), "growing": growing, "peak_mb_by_tenth": by_tenth}), outcome))
}

/// In full, the processors are the limit. A quick run has slow handlers and few slots instead.
pub async fn overload(harness: &Harness, jobs: u32) -> Result<Value> {
    let (options, jetjob) = (&harness.options, harness.jetjob()?);
    let handler_ms = options.size(None, 0, 50);
    let burst = harness.run(Load { handler_ms, ..Load::new(jobs, 1) }).await?;
    let capacity = f64::from(jobs) * 1000.0 / burst.results_done_ms.max(1.0);
    progress(format_args!("the burst was worked off at {capacity:.0} runs a second"));

    let rate = (capacity * TIMES_CAPACITY).ceil().min(MOST_JOBS as f64) as u32;
    let load = Load { handler_ms, max_waiting: Some(2), ..Load::new(rate, options.seconds(30, 8)) };
    let scheduled = harness.schedule(load).await?;
    let plan = scheduled.plan;
    let ask = async {
        let (mut times_us, mut failures) = (Vec::new(), 0);
        let paths = ["cluster", "runs", "executors"].into_iter().cycle();
        for (at_us, path) in (plan.first_us()..(plan.last() + 1) * SECOND_US).step_by(300_000).zip(paths) {
            sleep_until(at_us).await;
            let began = Instant::now();
            let answer = tokio::time::timeout(Duration::from_secs(10), jetjob.get::<Value>(&[path], &[])).await;
            if let Err(error) = answer.map_err(anyhow::Error::from).flatten() {
                progress(format_args!("{path}: {error:#}"));
                failures += 1;
            }
            times_us.push(began.elapsed().as_micros() as i32);
        }
        Ok((Percentiles::of(times_us), failures))
    };
    let (lasting, (api_ms, api_failures)) = tokio::try_join!(harness.measure(scheduled), ask)?;
    harness.count(&lasting);
    let takeovers = burst.takeovers + lasting.takeovers;
    harness.expect(lasting.counts.skipped > 0, "nothing was skipped, so this was no overload");
    harness.expect(api_failures == 0, format!("the API failed {api_failures} times"));
    harness.expect(takeovers == 0, format!("partitions changed owner or recovered {takeovers} times"));
    Ok(json!({
        "capacity_per_second": capacity.round(),
        "api_ms": api_ms,
        "api_failures": api_failures,
        "takeovers": takeovers,
        "burst": merged(json!(burst), burst.counts),
        "lasting": merged(json!(lasting), lasting.counts),
    }))
}
