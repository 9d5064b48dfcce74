//! Shadow mode, the comparison, the cut-over and the rollback, beside a running XXL-JOB admin.

use jetjob_api::{Comparison, DiscrepancyKind};
use jetjob_protocol::Timestamp;
use jetjob_testkit::{Cluster, Nats, NatsConfig, eventually, run};
use mysql::prelude::Queryable;
use serde_json::Value;

use crate::mariadb::PASSWORD;
use crate::support::{BINARY, Desk, assert_fails, assert_has};
use crate::xxl_admin::{JOBS, XxlAdmin};

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn each_tick_is_run_by_one_side_through_shadow_cut_over_and_rollback() {
    move_there_and_back(None).await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs XXL_ADMIN_JAR and XXL_ADMIN_TABLES"]
async fn the_same_holds_beside_a_real_admin() {
    let [jar, tables] = ["XXL_ADMIN_JAR", "XXL_ADMIN_TABLES"].map(|name| std::env::var(name).expect(name));
    move_there_and_back(Some((jar, tables))).await;
}

async fn move_there_and_back(real: Option<(String, String)>) {
    let cluster = Cluster::on(BINARY, Nats::start_with(NatsConfig { sync: false, ..NatsConfig::default() }).await);
    cluster.admin().start().await;
    let script = format!("echo $JETJOB_SCHEDULED_AT >> {}-$1", cluster.path("ran").display());
    let xxl = XxlAdmin::start(real, &script).await;
    let first = xxl.start_jobs();
    // Or else a second firing could pass for a late one, of a tick from before XXL-JOB began.
    eventually("XXL-JOB to fire", async || xxl.calls(2).pop()).await;
    let (desk, url) = (Desk::new(), xxl.database.url("xxl_job"));
    let out = desk.path("out").display().to_string();
    let api = cluster.api();
    let import = async |args: &[&str]| {
        let mut command = cluster.command(&[&["import"], args].concat());
        command.env("JETJOB_IMPORT_PASSWORD", PASSWORD).env("JETJOB_IMPORT_TZ", "GMT+8");
        run(command).await
    };
    let ran = |job: i64| {
        Vec::from_iter(cluster.lines(&format!("ran-{job}")).iter().map(|at| at.parse::<Timestamp>().unwrap().0))
    };
    import(&["xxl", "--shadow", "--out", &out, "--mysql", &url]).await.success();
    assert_has(&desk.read("out/billing/job-1.yaml"), &["\nshadow: true\npaused: false # XXL-JOB job 1 was running\n"]);
    assert_eq!(cluster.cli(&["apply", "-f", &out]).await.success().stderr, "");
    assert!(!cluster.cli(&["doctor"]).await.stdout.contains("no_executor"));
    cluster.executor("billing", "one").start();
    assert_fails(&import(&["resume", &out]).await, 4, "is in shadow");

    let compare = async |source: &[&str]| {
        import(&[&["compare", &out, "--json"], source].concat()).await.success().json::<Vec<Comparison>>().remove(0)
    };
    let counts = |comparison: &Comparison| {
        let mut jobs = comparison.jobs.clone();
        jobs.sort_by_key(|job| job.xxl_job_id);
        Vec::from_iter(jobs.iter().map(|job| (job.agreed.min(1), job.missed, job.doubled, job.differing)))
    };
    let seen = xxl.calls(3).len();
    eventually("time in shadow", async || (xxl.calls(3).len() >= seen + 8).then_some(())).await;
    let clean = compare(&["--mysql", &url]).await;
    assert_eq!(counts(&clean), [(1, 0, 0, 0), (1, 0, 0, 0), (1, 0, 0, 0), (0, 0, 0, 0)], "{clean:#?}");
    assert!((1..=4).all(|job| ran(job).is_empty()));

    // A lost tick, a doubled one with a run by hand beside it, one that no executor took, and one that is no tick.
    let time = jetjob_schedule::parse_zone("Asia/Shanghai").unwrap().local(clean.from.0 + 2000).format("%F %T");
    let row = |job: i64| format!("xxl_job_log WHERE job_id = {job} AND trigger_time >= '{time}' ORDER BY id LIMIT 1");
    let copy = |job: i64, message: &str| {
        let columns =
            "INSERT INTO xxl_job_log (job_group, job_id, trigger_time, trigger_code, trigger_msg, handle_code)";
        format!("{columns} SELECT 1, {job}, trigger_time, 200, {message}, 0 FROM {}", row(2))
    };
    let refused = format!("UPDATE {}", row(3).replace("WHERE", "SET trigger_code = 500 WHERE"));
    let by_hand = copy(3, "'Job trigger type：Manual trigger'");
    for fault in [format!("DELETE FROM {}", row(1)), copy(2, "trigger_msg"), refused, by_hand, copy(4, "trigger_msg")] {
        xxl.connect().query_drop(fault).unwrap();
    }
    std::fs::write(desk.path("dump.sql"), xxl.database.dump(&["--single-transaction", "xxl_job"])).unwrap();
    for source in [["--dump", desk.path("dump.sql").to_str().unwrap()], ["--mysql", &url]] {
        let found = compare(&source).await;
        assert_eq!(counts(&found), [(1, 1, 0, 0), (1, 0, 1, 0), (1, 1, 0, 0), (0, 0, 0, 1)], "{found:#?}");
        let of_third = found.jobs.iter().find(|job| job.xxl_job_id == 3).unwrap();
        assert_eq!(of_third.discrepancies[0].kind, DiscrepancyKind::NotDelivered);
        assert_eq!(api.get("/api/v1/comparisons").await.body["items"], serde_json::json!([found]));
    }
    assert_has(
        &import(&["compare", &out, "--mysql", &url]).await.success().stdout,
        &["doubled: XXL-JOB fired more than once (log "],
    );

    let shift = async |verb: &str, at: &str| {
        let lines = import(&[verb, &out, "--mysql", &url, "--at", at, "--json"]).await.success().stdout;
        let mut moves = Vec::from_iter(lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
        moves.sort_by_key(|it| it["xxl_job_id"].as_i64());
        Vec::from_iter(moves.iter().map(|it| it["from"].as_str().unwrap().parse::<Timestamp>().unwrap().0))
    };
    assert_fails(&import(&["cut-over", &out, "--mysql", &url, "--at", "1h"]).await, 2, "--at has passed");
    let named = Timestamp((Timestamp::now().0 / 1000 + 11) * 1000);
    let until = shift("cut-over", &named.to_string()).await;
    assert_eq!(until, [named.0; 4]);
    assert!(shift("cut-over", "now").await.is_empty());
    assert_eq!(cluster.cli(&["apply", "-f", &out]).await.success().stdout.matches("unchanged").count(), 4);
    cluster.wait_for_lines("ran-1", 2).await;

    let from = shift("roll-back", "now").await;
    assert!(shift("roll-back", "now").await.is_empty());
    eventually("XXL-JOB to fire again", async || xxl.calls(3).into_iter().find(|at| *at >= from[2])).await;
    // XXL-JOB has taken ticks ahead by now, so this one cannot be at the instant that it names.
    let again = shift("cut-over", "now").await;
    assert!(again[0] > Timestamp::now().0, "{again:?}");
    let end = again[..3].iter().max().unwrap() + 3000;
    assert!(xxl.stop_jobs()[..3].iter().zip(&again).all(|(next, until)| next >= until));
    for (index, (id, .., period)) in JOBS[..3].iter().enumerate() {
        let ticks = (first..end).step_by(*period as usize * 1000);
        let (ours, theirs): (Vec<_>, Vec<_>) =
            ticks.partition(|tick| (until[index]..from[index]).contains(tick) || *tick >= again[index]);
        eventually("the last ticks", async || (ran(*id).len() >= ours.len()).then_some(())).await;
        assert_eq!(ran(*id)[..ours.len()], ours, "job {id}");
        let calls = xxl.calls(*id);
        assert_eq!(calls.len(), theirs.len(), "job {id}: {calls:?} {theirs:?}");
        assert!(
            calls.iter().zip(&theirs).all(|(call, tick)| (0..2000).contains(&(call - tick))),
            "job {id}: {calls:?} {theirs:?}"
        );
    }
}
