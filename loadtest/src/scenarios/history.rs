//! What a long history costs. It is made of real runs.

use std::collections::BTreeMap;
use std::time::Instant;

use anyhow::{Context, Result};
use jetjob_api::{Page, Run, RunPage};
use serde_json::{Value, json};

use crate::clock::{progress, wait_until};
use crate::harness::Harness;
use crate::options::{MOST_JOBS, up_to};
use crate::plan::{Load, job_name};
use crate::processes::{Meter, disk_mb};
use crate::report::merged;
use crate::tally::Percentiles;

/// Between rounds of filling, the scheduler and its index catch up.
const ROUND_SECONDS: u64 = 60;
const PAGES: usize = 200;
const REPEATS: usize = 5;

#[derive(clap::Args)]
pub struct Sizes {
    /// How many runs the history grows to, in place of the scenario's number
    #[arg(long, value_name = "N", value_parser = up_to(1_000_000_000))]
    runs: Option<u32>,
    /// Jobs that fire every second [default: 20,000 for history, 10,000 for flat]
    #[arg(long, value_name = "N", value_parser = up_to(MOST_JOBS / 10))]
    jobs: Option<u32>,
}

async fn fill(harness: &Harness, jobs: u32, runs: u32) -> Result<()> {
    loop {
        let planned = harness.counts.get().ticks;
        let seconds = u64::from(runs).saturating_sub(planned).div_ceil(jobs.into()).min(ROUND_SECONDS) as u32;
        progress(format_args!("{planned} of {runs} runs are made"));
        if seconds == 0 {
            return Ok(());
        }
        harness.run(Load { max_waiting: Some(seconds), is_long: true, ..Load::new(jobs, seconds) }).await?;
        harness.jetjob()?.wait_for_index().await?;
    }
}

pub async fn pages(harness: &Harness, sizes: &Sizes) -> Result<Value> {
    let (options, jetjob) = (&harness.options, harness.jetjob()?);
    let jobs = options.size(sizes.jobs, 20_000, 10_000);
    fill(harness, jobs, options.size(sizes.runs, 10_000_000, 100_000)).await?;

    progress("reading pages");
    let meter = Meter::start(&harness.pids());
    let name = job_name(jobs / 2);
    let (app, job) = (("app", harness.app.as_str()), ("job", name.as_str()));
    // No run has failed, so those pages are the worst for an index that has to search.
    let (succeeded, failed) = (("status", "succeeded"), ("status", "failed"));
    let filters: [(&str, &[_]); 12] = [
        ("all", &[]),
        ("app", &[app]),
        ("succeeded", &[succeeded]),
        ("failed", &[failed]),
        ("app_succeeded", &[app, succeeded]),
        ("app_failed", &[app, failed]),
        ("job_failed", &[app, job, failed]),
        ("words_of_all", &[("q", "noop")]),
        ("words_of_none", &[("q", "noop absent")]),
        ("words_failed", &[("q", "noop"), failed]),
        ("words_job", &[("q", "noop"), app, job]),
        ("job", &[app, job]),
    ];
    let (mut times_us, mut runs_of_job) = (BTreeMap::<&str, Vec<i32>>::new(), Vec::new());
    let mut note = |label, began: Instant| times_us.entry(label).or_default().push(began.elapsed().as_micros() as i32);
    for (label, filter) in filters.into_iter().cycle().take(REPEATS * filters.len()) {
        let (mut cursor, mut ids) = (None::<String>, Vec::new());
        // One job's pages are followed to its oldest run, which reaches across the whole history.
        for _ in 0..if label == "job" { usize::MAX } else { PAGES / REPEATS } {
            let paging = [("limit", "50")].into_iter().chain(cursor.as_deref().map(|cursor| ("cursor", cursor)));
            let query: Vec<_> = filter.iter().copied().chain(paging).collect();
            let began = Instant::now();
            let page: Page<Run> = jetjob.get(&["runs"], &query).await?;
            note(label, began);
            ids.extend(page.items.iter().map(|run| run.id));
            cursor = page.next_cursor;
            if cursor.is_none() || ids.len() as u64 > harness.counts.get().ticks {
                break;
            }
        }
        runs_of_job = ids;
    }
    for id in runs_of_job.iter().rev().take(PAGES) {
        let began = Instant::now();
        jetjob.get::<Run>(&["runs", &id.to_string()], &[]).await?;
        note("one_run", began);
    }

    let (made, kept) = (harness.counts.get().ticks / u64::from(jobs), runs_of_job.len() as u64);
    let is_whole = kept == made || kept > made && harness.has_tried_again.get();
    harness.expect(is_whole, format!("the history has {kept} of the {made} runs of {name}"));
    let page_ms: BTreeMap<_, _> = times_us.into_iter().map(|(label, times)| (label, Percentiles::of(times))).collect();
    let (index_disk_mb, processes) =
        (harness.own().ok().map(|own| disk_mb(own.admins[0].data_dir())), meter.read(&harness.pids()));
    let new_admin = if harness.own().is_ok() { Some(new_admin(harness, &name, made).await?) } else { None };
    Ok(json!({
        "jobs": jobs,
        "new_admin": new_admin,
        "slowest_page_ms": page_ms.values().flatten().map(|times| times.max).max_by(f64::total_cmp),
        "page_ms": page_ms,
        "index_disk_mb": index_disk_mb,
        "processes": processes,
    }))
}

/// Starts the admin again with an empty directory, and asks it for the runs of a job that has had `made`.
async fn new_admin(harness: &Harness, job: &str, made: u64) -> Result<Value> {
    let (own, jetjob) = (harness.own()?, harness.jetjob()?);
    let query = [("app", harness.app.as_str()), ("job", job), ("limit", "1000")];
    let page = async || jetjob.get::<RunPage>(&["runs"], &query).await.ok();
    let before = page().await.context("the history cannot be read")?.items;
    progress("starting a new admin");
    own.kill(&own.admins[0]);
    own.admins[0].wipe();
    let (began, mut says_so) = (Instant::now(), false);
    let answers = wait_until("the new admin's first answer", async || {
        let page = page().await.filter(|page| page.items.first().map(|run| run.id) == before.first().map(|run| run.id));
        says_so = page.as_ref().is_some_and(|page| !page.warnings.is_empty());
        Ok(page.is_some())
    });
    let (revived, answer_seconds) =
        tokio::join!(own.revive(&own.admins[0]), async { answers.await.map(|()| began.elapsed().as_secs_f64()) });
    revived?;
    wait_until("the new admin to load all runs", async || Ok(!jetjob.cluster().await?.is_loading)).await?;
    let (loaded_seconds, kept) = (began.elapsed().as_secs_f64(), page().await.map_or(0, |page| page.items.len()));
    harness.expect(kept == before.len(), format!("the new admin has {kept} of the {made} runs of {job}"));
    Ok(json!({
        "answer_seconds": answer_seconds?,
        "says_that_it_loads": says_so,
        "loaded_seconds": loaded_seconds,
        "runs_loaded_per_second": (harness.counts.get().runs as f64 / loaded_seconds).round(),
    }))
}

/// The rate is the same in all three windows: ten times the jobs fire a tenth as often.
pub async fn flat(harness: &Harness, sizes: &Sizes) -> Result<Value> {
    let options = &harness.options;
    let (rate, runs) = (options.size(sizes.jobs, 10_000, 1000), options.size(sizes.runs, 3_000_000, 10_000));
    let mut windows = Vec::new();
    for (history, period) in [(runs / 10, 1), (runs, 1), (runs, 10)] {
        fill(harness, rate, history).await?;
        let before = json!({"jobs": rate * period, "history": harness.counts.get().runs});
        // A schedule that never fires is refused, so every job must have its turn.
        let seconds = options.seconds(20, 2).max(period);
        windows.push(merged(before, harness.run(Load { period, ..Load::warmed(rate, seconds) }).await?));
    }
    let cost = |window: usize| windows[window]["cpu_us_per_run"].as_f64().context("no handler was started");
    Ok(json!({
        "cost_with_more_history": cost(1)? / cost(0)?,
        "cost_with_more_jobs": cost(2)? / cost(1)?,
        "windows": windows,
    }))
}
