//! Metrics, and the counts behind the console's charts.

use jetjob_api::{Page, Status, Tally, Upcoming};
use jetjob_testkit::{Admin, eventually, json};

use crate::shop::*;

/// The sum over the admins of the series that begin so.
async fn total(admins: &[Admin], series: &str) -> f64 {
    let mut total = 0.0;
    for admin in admins {
        let text = admin.api().get("/metrics").await.success().text;
        let values = text.lines().filter(|line| line.starts_with(series)).map(|line| line.rsplit(' ').next().unwrap());
        total += values.map(|value| value.parse::<f64>().unwrap()).sum::<f64>();
    }
    total
}

pub async fn wait_for_total(admins: &[Admin], series: &str, wanted: u32) {
    let what = format!("{series} to be {wanted}");
    eventually(&what, async || (total(admins, series).await == f64::from(wanted)).then_some(())).await;
}

#[tokio::test]
async fn each_run_counts_once_across_admins_and_an_outages_gap_shows() {
    let (shop, _) = Shop::with(["one"]).await;
    let admins = [shop.admin.clone(), shop.admin().start().await];
    wait_for_total(&admins[1..], "jetjob_partitions_owned ", 2).await;
    for name in ["a", "b", "c", "d", "e", "f"] {
        shop.save_script(name, "[ $JETJOB_JOB != shop/f ]", json!({})).await;
        shop.api().wait_for_run(shop.run(name).await, |run| run.status.has_ended()).await;
    }
    shop.save("stuck", json!({"handler": "nobody-has-it"})).await;
    shop.run("stuck").await;
    for (series, wanted) in [
        (r#"jetjob_runs_total{app="shop",status="succeeded"}"#, 5),
        (r#"jetjob_runs_total{app="shop",status="failed"}"#, 1),
        (r#"jetjob_run_duration_seconds_count{app="shop"}"#, 6),
        (r#"jetjob_runs_waiting{app="shop"}"#, 1),
        (r#"jetjob_executors{app="shop",state="online"}"#, 2),
        ("jetjob_partitions_owned ", PARTITIONS.into()),
        ("jetjob_index_lag_entries ", 0),
    ] {
        wait_for_total(&admins, series, wanted).await;
    }
    let text = shop.api().get("/metrics").await.text;
    let rules = include_str!("../../../../docs/prometheus-rules.yaml");
    for name in rules.split(|c: char| !c.is_ascii_lowercase() && c != '_').filter(|word| word.starts_with("jetjob_")) {
        assert!(text.lines().any(|line| line.split(['{', ' ']).next() == Some(name)), "{name} is not in:\n{text}");
    }

    let settings = json!({"schedule": {"every": "500ms"}, "misfire": "skip", "misfire_after": "1s"});
    shop.save_script("ticking", "true", settings).await;
    let upcoming: Page<Upcoming> = shop.api().get("/api/v1/upcoming").await.parse();
    assert_eq!(Vec::from_iter(upcoming.items.iter().map(|it| it.job.as_str())), ["shop/ticking"]);
    admins.iter().for_each(|admin| admin.kill());
    // The outage must outlast `misfire_after`.
    tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    admins[0].restart().await;
    shop.runs("ticking", |runs| {
        runs.iter().skip_while(|run| run.skipped.is_none()).any(|it| it.status == Status::Succeeded)
    })
    .await;
    shop.jetjob("job pause shop/ticking").await.success();
    shop.idle("ticking").await;
    let runs = shop.runs("ticking", |_| true).await;
    let skipped: u64 = runs.iter().filter_map(|run| Some(run.skipped?.count)).sum();
    wait_for_total(&admins[..1], r#"jetjob_runs_total{app="shop",status="skipped"}"#, skipped as u32).await;
    assert_eq!(
        total(&admins[..1], r#"jetjob_runs_total{app="shop",status="failed"}"#).await,
        0.0,
        "history is not counted again"
    );
    let is_timed = async || (total(&admins[..1], "jetjob_run_lateness_seconds_count").await >= 1.0).then_some(());
    eventually("lateness to be counted", is_timed).await;

    let tallies: Page<Tally> = shop.api().get("/api/v1/stats?app=shop").await.parse();
    let sum = |status: &str| tallies.items.iter().map(|tally| tally.outcomes[status]).sum::<u64>();
    let ticked = runs.iter().filter(|run| run.status == Status::Succeeded).count() as u64;
    assert_eq!((sum("succeeded"), sum("failed"), sum("skipped")), (5 + ticked, 1, skipped));
}

#[tokio::test]
async fn metrics_need_a_token_and_show_only_its_apps() {
    let shop = Shop::open().await;
    let api = shop.api();
    for app in ["shop", "payroll"] {
        api.put_job(json!({"app": app, "name": "report", "handler": "h"})).await;
    }
    let refusal = api.with_token(None).get("/metrics").await;
    assert!(refusal.status == 401 && !refusal.text.contains("shop"), "{}", refusal.text);
    // Before any run, so that the first failure is an increase.
    let unseen = r#"jetjob_runs_total{app="payroll",status="failed"} 0"#;
    eventually("the series", async || api.get("/metrics").await.text.contains(unseen).then_some(())).await;

    let made = api.post("/api/v1/tokens", json!({"name": "scraper", "roles": {"shop": "viewer"}})).await.success();
    let text = api.with_token(made.body["token"].as_str()).get("/metrics").await.success().text;
    assert_says(&text, &[r#"jetjob_runs_total{app="shop""#, "jetjob_ready 1", "# EOF"]);
    assert!(!text.contains("payroll"), "{text}");
}

#[test]
fn the_example_rules_fire_when_they_should() {
    let cases = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/on_call/prometheus-rules.test.yaml");
    let output = std::process::Command::new("promtool").args(["test", "rules", cases]).output();
    let output = output.expect("promtool is installed, as by .ci/packages");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}
