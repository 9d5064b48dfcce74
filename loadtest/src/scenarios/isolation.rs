//! How a quiet app fares beside one that misbehaves.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use jetjob_api::{Diagnosis, LogPage, OpenAlert, Page, Run, RunPage, Status};
use reqwest::Method;
use serde_json::{Map, Value, json};
use tokio::time::sleep;

use super::misdeeds::{Loud, Misdeed};
use crate::clock::{progress, wait_until};
use crate::executor::{FAILING, Noop};
use crate::harness::Harness;
use crate::plan::{LOGGING_HANDLER, Load};

const MOST_TIMES_ALONE: f64 = 2.0;
const ANSWER_WITHIN_MS: f64 = 1000.0;
const ALERT_WITHIN_MS: f64 = 10_000.0;

#[derive(clap::Args)]
pub struct Choice {
    /// Only these [default: all]
    #[arg(long, value_delimiter = ',')]
    misdeeds: Vec<Misdeed>,
    /// As if executors had machines of their own: the quiet app's never waits for a core, and the other's hold up nothing.
    /// Needs root, and chrt
    #[arg(long)]
    apart: bool,
}

pub async fn run(harness: &Harness, choice: &Choice) -> Result<Value> {
    let (jetjob, app) = (harness.jetjob()?, &harness.app);
    for executor in harness.executors.iter().filter(|_| choice.apart) {
        set_priority(executor, ["--fifo", "1"])?;
    }
    let channel = json!({"kind": "webhook", "url": format!("{}/alerts", harness.executors[0].url), "default": true});
    jetjob.call(Method::PUT, &["channels", "on-call"], &channel).await?;
    edit(harness, "monthly", 0).await?;
    let monthly = run_by_hand(harness, "monthly").await?.id.to_string();

    progress("the quiet app alone");
    let alone = measure(harness).await?;
    let mut figures = Map::from_iter([("alone".into(), alone.clone())]);
    for misdeed in if choice.misdeeds.is_empty() { Misdeed::value_variants() } else { &choice.misdeeds } {
        let (loud, executor) = Loud::begin(harness, *misdeed, harness.options.size(None, 1, 10)).await?;
        if choice.apart {
            set_priority(&executor, ["--idle", "0"])?;
        }
        progress(format_args!("beside {}", loud.app));
        let (began, started) = (Instant::now(), executor.totals().await?.started);
        let (mut beside, told) = tokio::select! {
            measured = async { anyhow::Ok((measure(harness).await?, told(harness, &loud).await?)) } => measured?,
            ended = loud.misbehave() => bail!("{} has stopped misbehaving: {ended:?}", loud.app),
        };
        let started = executor.totals().await?.started - started;
        beside["its_no_op_runs_per_second"] = json!(started as f64 / began.elapsed().as_secs_f64());
        let run: Run = jetjob.get(&["runs", &monthly], &[]).await?;
        let log: LogPage = jetjob.get(&["runs", &monthly, "logs"], &[]).await?;
        let is_kept = log.items.len() == 3 && run.attempts.first().is_some_and(|it| it.message == "logged 3");
        let figure = |figures: &Value, name: &str| figures[name].as_f64().unwrap_or(f64::INFINITY);
        let times_alone = figure(&beside, "p99_ms") / figure(&alone, "p99_ms");
        let slowest = figure(&beside, "slowest_edit_ms").max(figure(&beside, "slowest_run_by_hand_ms"));
        for (holds, problem) in [
            (is_kept, format!("{app}/monthly has lost its result or its log")),
            (times_alone <= MOST_TIMES_ALONE, format!("p99 is {times_alone:.1} times that alone")),
            (slowest <= ANSWER_WITHIN_MS, format!("an answer took {slowest:.0} ms")),
            (figure(&beside, "slowest_alert_ms") <= ALERT_WITHIN_MS, "an alert came late".into()),
            (told.len() == 3, format!("it is told only in {told:?}")),
        ] {
            harness.expect(holds, format!("beside {}: {problem}", loud.app));
        }
        (beside["times_alone"], beside["monthly_is_kept"], beside["told_in"]) =
            (json!(times_alone), json!(is_kept), json!(told.join(" ")));
        figures.insert(loud.app.clone(), beside);
        loud.stop(executor).await?;
    }
    Ok(figures.into())
}

fn set_priority(executor: &Noop, [policy, priority]: [&str; 2]) -> Result<()> {
    let arguments = [policy, "--all-tasks", "--pid", priority, &executor.process.pid().to_string()];
    let status = Command::new("chrt").args(arguments).status().context("--apart needs chrt, of util-linux")?;
    ensure!(status.success(), "--apart needs the right to set a real-time priority");
    Ok(())
}

/// One job a second, with an edit and a run by hand about twice a second. Then three failures.
async fn measure(harness: &Harness) -> Result<Value> {
    let (mut edit_ms, mut run_ms) = (0.0_f64, 0.0_f64);
    let probe = async {
        for version in 1.. {
            let began = Instant::now();
            // They are spread over the partitions.
            let name = format!("edited-{}", version % 32);
            edit(harness, &name, version).await?;
            let edited = Instant::now();
            harness.jetjob()?.call(Method::POST, &["apps", &harness.app, "jobs", &name, "runs"], &json!({})).await?;
            edit_ms = edit_ms.max((edited - began).as_secs_f64() * 1000.0);
            run_ms = run_ms.max(edited.elapsed().as_secs_f64() * 1000.0);
            sleep(Duration::from_millis(470)).await;
        }
        anyhow::Ok(())
    };
    let outcome = tokio::select! {
        outcome = harness.run(Load { is_beside_more: true, ..Load::warmed(1, harness.options.seconds(25, 8)) }) => outcome?,
        ended = probe => bail!("the quiet app's requests have failed: {ended:?}"),
    };
    let (lateness, mut alert_ms) = (outcome.lateness()?, 0.0_f64);
    for _ in 0..3 {
        alert_ms = alert_ms.max(fail(harness).await?.as_secs_f64() * 1000.0);
    }
    Ok(
        json!({"p50_ms": lateness.p50, "p99_ms": lateness.p99, "slowest_edit_ms": edit_ms, "slowest_run_by_hand_ms": run_ms, "slowest_alert_ms": alert_ms}),
    )
}

/// Has a new job fail, and returns how long it took until its channel had the notice.
async fn fail(harness: &Harness) -> Result<Duration> {
    let (jetjob, url) = (harness.jetjob()?, format!("{}/alerts", harness.executors[0].url));
    let client = crate::http::client()?;
    let received = async || anyhow::Ok(client.get(&url).send().await?.json::<usize>().await?);
    let before = received().await?;
    let (name, job) = (format!("{FAILING}{before}"), json!({"handler": LOGGING_HANDLER, "params": "no number"}));
    jetjob.call(Method::PUT, &["apps", &harness.app, "jobs", &name], &job).await?;
    let began = Instant::now();
    jetjob.call(Method::POST, &["apps", &harness.app, "jobs", &name, "runs"], &json!({})).await?;
    wait_until("the quiet app's alert", async || Ok(received().await? > before)).await?;
    Ok(began.elapsed())
}

async fn edit(harness: &Harness, name: &str, version: u32) -> Result<()> {
    let job = json!({"handler": LOGGING_HANDLER, "params": "3", "schedule": {"every": "30d"}, "description": version.to_string()});
    harness.jetjob()?.call(Method::PUT, &["apps", &harness.app, "jobs", name], &job).await.map(drop)
}

async fn run_by_hand(harness: &Harness, name: &str) -> Result<Run> {
    let jetjob = harness.jetjob()?;
    let run: Run =
        jetjob.call(Method::POST, &["apps", &harness.app, "jobs", name, "runs"], &json!({})).await?.document()?;
    let has_succeeded =
        async || Ok(jetjob.get::<Run>(&["runs", &run.id.to_string()], &[]).await?.status == Status::Succeeded);
    wait_until("the monthly run", has_succeeded).await.context("the quiet app does not work")?;
    Ok(run)
}

/// Where the app is named for taking more than its share.
async fn told(harness: &Harness, loud: &Loud<'_>) -> Result<Vec<&'static str>> {
    let (jetjob, app) = (harness.jetjob()?, &*loud.app);
    let diagnosis: Diagnosis = jetjob.get(&["doctor"], &[("app", app)]).await?;
    let alerts: Page<OpenAlert> = jetjob.get(&["alerts"], &[]).await?;
    let runs: RunPage = jetjob.get(&["runs"], &[("app", app), ("job", &loud.names[0]), ("limit", "1")]).await?;
    let places = [
        ("doctor", diagnosis.findings.iter().any(|finding| finding.code == "over_share")),
        ("alert", alerts.items.iter().any(|alert| alert.notice.app == app && alert.notice.job.is_none())),
        ("runs", runs.items.iter().flat_map(|run| &run.warnings).any(|warning| warning.message.contains(app))),
    ];
    Ok(places.into_iter().filter(|(_, is_told)| *is_told).map(|(place, _)| place).collect())
}
