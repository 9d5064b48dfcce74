//! What many jobs cost. Daily jobs give the weight; a few that fire show that the cluster works.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::clock::{SECOND_US, now_us, progress, sleep_until};
use crate::harness::Harness;
use crate::plan::Load;
use crate::processes::Meter;
use crate::report::merged;

/// Enough to have some in every partition.
const PROBES: u32 = 500;

pub async fn scale(harness: &Harness, jobs: u32) -> Result<Value> {
    let own = harness.own()?;
    ensure!(own.admins.len() == 1, "scale measures a single admin");
    let (meter, began) = (Meter::start(&harness.pids()), Instant::now());
    harness.jetjob()?.save_daily(jobs).await?;
    let (apply_seconds, while_applying) = (began.elapsed().as_secs_f64(), meter.read(&harness.pids()));

    // The probes fall due as the admin starts, so their lateness is the time until it schedules again.
    let scheduled = harness.schedule(Load::new(PROBES, 1)).await?;
    let due_us = scheduled.plan.first_us();
    progress("killing the admin, and starting it again");
    own.kill(&own.admins[0]);
    sleep_until(due_us).await;
    let (meter, started_us) = (Meter::start(&harness.pids()), now_us());
    own.revive(&own.admins[0]).await?;
    let ready_seconds = (now_us() - started_us) as f64 / 1e6;
    let outcome = harness.finish(scheduled).await?;
    let processes = meter.read(&harness.pids());
    Ok(json!({
        "jobs": jobs,
        "apply_seconds": apply_seconds,
        "ready_seconds": ready_seconds,
        "firing_seconds": outcome.lateness()?.max / 1000.0 - (started_us - due_us) as f64 / 1e6,
        "admin_mb": processes.get("admin-1").map(|admin| admin.rss_mb),
        "processes_while_applying": while_applying,
        "processes": processes,
    }))
}

pub async fn takeover(harness: &Harness, jobs: u32) -> Result<Value> {
    let own = harness.own()?;
    harness.jetjob()?.save_daily(jobs).await?;
    // An outage past the usual ten waiting runs is a slow takeover, and no reason to skip.
    let load = Load { warm_up: 3, max_waiting: Some(100), ..Load::new(PROBES, harness.options.seconds(10, 6)) };
    let scheduled = harness.schedule(load).await?;
    let next_due_us = scheduled.plan.first_us() + i64::from(load.warm_up) * SECOND_US;
    let kill = async {
        sleep_until(next_due_us - SECOND_US / 4).await;
        let killed_us = now_us();
        own.kill(&own.admins[1]);
        progress("killed an admin");
        Ok(killed_us)
    };
    let (outcome, killed_us) = tokio::try_join!(harness.finish(scheduled), kill)?;
    harness.expect(outcome.takeovers > 0, "no partition was taken over");
    let latest_us = outcome.tally.lateness_us(load.warm_up..load.warm_up + 1).into_iter().max();
    let fired_us = next_due_us + i64::from(latest_us.context("no handler was started after the kill")?);
    let seconds = (fired_us - killed_us) as f64 / 1e6;
    Ok(merged(json!({"jobs": jobs, "takeover_seconds": seconds, "partitions_taken": outcome.takeovers}), outcome))
}

pub async fn idle(harness: &Harness, jobs: u32) -> Result<Value> {
    harness.jetjob()?.save_daily(jobs).await?;
    let seconds = harness.options.seconds(60, 15);
    progress(format_args!("idling for {seconds} s, after 5 s to settle"));
    sleep(Duration::from_secs(5)).await;
    let meter = Meter::start(&harness.pids());
    sleep(Duration::from_secs(seconds.into())).await;
    let processes = meter.read(&harness.pids());
    harness.run(Load::new(PROBES, 1)).await?;
    let admin = processes.get("admin-1");
    Ok(json!({
        "jobs": jobs,
        "seconds": seconds,
        "admin_mb": admin.map(|admin| admin.rss_mb),
        "admin_cpu_percent": admin.map(|admin| admin.cores * 100.0),
        "processes": processes,
    }))
}

/// Each job then fires once, which shows that it is in effect.
pub async fn apply(harness: &Harness, jobs: u32) -> Result<Value> {
    let meter = Meter::start(&harness.pids());
    let scheduled = harness.schedule(Load::new(jobs, 1)).await?;
    let figures = json!({
        "jobs": jobs,
        "apply_seconds": scheduled.save_seconds,
        "confirmed_by_owners": scheduled.is_confirmed,
        "processes": meter.read(&harness.pids()),
    });
    harness.finish(scheduled).await?;
    Ok(figures)
}
