//! Time zones, and clocks that are wrong.

use jetjob_protocol::Timestamp;
use jetjob_testkit::json;

use crate::ledger::noting;
use crate::support::*;

const ZONE: &str = "America/New_York";

#[tokio::test]
async fn the_preview_and_the_next_time_agree_on_daylight_saving() {
    let cluster = empty_cluster().await;
    // The admin's own zone has no say.
    let api = cluster.admin().env("TZ", "Asia/Tokyo").start().await.api().clone();
    // In 2080 the clocks go forward on 10 March at 07:00 UTC, and back on 3 November at 06:00 UTC.
    let cases = [
        ("0 30 2 * * ?", "2080-03-09T00:00:00Z", ["03-09T07:30:00", "03-10T07:00:00", "03-11T06:30:00"]),
        ("0 30 1 * * ?", "2080-11-02T00:00:00Z", ["11-02T05:30:00", "11-03T05:30:00", "11-04T06:30:00"]),
        ("*/15 * * * * ?", "2080-03-10T06:59:40Z", ["03-10T06:59:45", "03-10T07:00:00", "03-10T07:00:15"]),
        ("*/15 * * * * ?", "2080-11-03T05:59:40Z", ["11-03T05:59:45", "11-03T06:00:00", "11-03T06:00:15"]),
    ];
    for (cron, after, expected) in cases {
        let expected = expected.map(|time| format!("2080-{time}Z").parse::<Timestamp>().unwrap());
        let preview =
            cluster.cli(&["cron", "--tz", ZONE, "--after", after, "--count", "3", "--json", "--", cron]).await;
        assert_eq!(preview.success().json::<Vec<Timestamp>>(), expected, "{cron} after {after}");

        for pair in expected.windows(2) {
            let schedule = json!({"cron": cron, "tz": ZONE, "start": pair[0] + 1000});
            api.put_job(with(noting("zoned"), json!({"schedule": schedule}))).await;
            assert_eq!(next_at(&api, "zoned").await, Some(pair[1]), "{schedule}");
        }
    }
}

#[tokio::test]
async fn a_cron_without_a_zone_takes_the_one_that_the_cluster_was_made_with() {
    let cluster = empty_cluster().await;
    cluster.admin().args(&["--zone", "Asia/Shanghai"]).start().await.stop().await;
    let later = cluster.admin().args(&["--zone", "Europe/Berlin"]).start().await;
    assert_has(&later.output(), &["keeps 16 and Asia/Shanghai"]);
    later.api().put_job(with(noting("local"), json!({"schedule": {"cron": "0 0 2 1 1 ? 2080"}}))).await;
    assert_eq!(next_at(later.api(), "local").await, "2080-01-01T02:00:00+08:00".parse().ok());
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn an_executor_with_a_slow_clock_is_given_the_due_time_and_is_believed() {
    use jetjob_testkit::{Status, run};

    use crate::ledger::{NOTE, dues_of};

    let cluster = empty_cluster().await;
    // Building jetjob needs a C compiler anyway.
    write(&cluster, "slow_clock.c", include_str!("slow_clock.c"));
    let mut compile = std::process::Command::new("cc");
    compile.current_dir(cluster.path("")).args(["-shared", "-fPIC", "-o", "slow_clock.so", "slow_clock.c"]);
    run(compile).await.success();
    cluster.executor(APP, "slow").env("LD_PRELOAD", cluster.path("slow_clock.so")).start();
    let api = cluster.admin().start().await.api().clone();
    api.wait_for_executors(APP, 1).await;

    // It outlasts `lost_after`, so it succeeds only if the heartbeats count.
    let (due, job) = (soon(), script("monthly", &format!("{NOTE}; echo started; sleep $1")));
    let job = with(job, json!({"params": "8", "lost_after": "6s", "timeout": "4m"}));
    api.put_job(with(job.clone(), cron_at(due, "%S %M %H %d * ?"))).await;
    let runs = api.wait_for_runs(&key("monthly"), |runs| runs.iter().any(|run| run.status.has_ended())).await;
    assert_eq!((runs[0].status, runs[0].attempts[0].lost_at), (Status::Succeeded, None), "{runs:#?}");
    assert!(runs[0].ended_at > Some(due), "{runs:#?}");
    let logged = api.logs(runs[0].id).await;
    assert!(logged[0].text == "started" && logged[0].at < due, "the clock was not slow: {logged:?}");

    let first_of_month: Timestamp = due.to_utc().format("%Y-%m-01T00:00:00Z").to_string().parse().unwrap();
    api.put_job(with(job, json!({"params": "0", "schedule": {"cron": "0 0 0 1 * ?"}}))).await;
    let id = api.run_now_with(&key("monthly"), json!({"scheduled_at": first_of_month, "force": true})).await;
    api.wait_for_status(id, Status::Succeeded).await;
    assert_eq!(dues_of(&cluster, "monthly"), [first_of_month, due]);
}
