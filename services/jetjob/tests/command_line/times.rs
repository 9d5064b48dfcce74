//! Times as people type them.

use jetjob_testkit::{Run, json};

use crate::support::*;

#[tokio::test]
async fn a_time_is_read_in_the_jobs_zone_or_else_the_clusters() {
    let cluster = &no_admin().await;
    cluster.admin().args(&["--zone", "Asia/Shanghai"]).start().await;
    let schedule = json!({"cron": "0 3 * * *", "tz": "America/New_York"});
    let api = cluster.api();
    api.put_job(json!({"app": "billing", "name": "abroad", "handler": "h", "schedule": schedule})).await;
    api.put_job(json!({"app": "billing", "name": "home", "handler": "h", "schedule": {"cron": "0 3 * * *"}})).await;
    let timed =
        async |line: &str, times: &[&str]| cluster.cli(&[&Vec::from_iter(line.split(' ')), times].concat()).await;

    for (job, due, shown) in [
        ("abroad", "2024-03-01T08:00:00Z", "-05:00 (America/New_York)"),
        ("home", "2024-02-29T19:00:00Z", "+08:00 (Asia/Shanghai)"),
    ] {
        let ran = timed(&format!("job run billing/{job} --json --scheduled-at"), &["2024-03-01 03:00"]).await.success();
        assert_eq!(ran.json::<Run>().scheduled_at, due.parse().ok());
        assert_eq!(ran.stderr, format!("2024-03-01 03:00 is Fri 2024-03-01 03:00:00 {shown}\n"));
    }
    let range = ["--from", "2024-03-02 03:00", "--to", "2024-03-04 02:59:59"];
    assert_has(&timed("job backfill billing/abroad --before-created", &range).await.success().stdout, &["2 to run"]);

    for (line, zone) in [
        ("why billing/abroad --at", "(America/New_York)"),
        ("run list billing/abroad --from", "(America/New_York)"),
        ("run list billing --from", "(Asia/Shanghai)"),
        ("run list billing/deleted --to", "(Asia/Shanghai)"),
        ("cron @daily --tz Europe/Berlin --after", "(Europe/Berlin)"),
    ] {
        for time in ["04:00", "yesterday 04:00"] {
            assert_has(&timed(line, &[time]).await.success().stderr, &[&format!("{time} is "), " 04:00:00 ", zone]);
        }
    }
    fails(cluster, "why billing/abroad --at 2024-03-10T02:30", 2, &["America/New_York", "daylight saving"]).await;
    fails(cluster, "why billing/abroda --at 04:00", 3, &["billing/abroad"]).await;
}
