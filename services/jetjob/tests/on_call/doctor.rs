//! What `doctor` finds, and that it stops once the cure is applied.

use jetjob_api::{Diagnosis, Finding, Severity, Status};
use jetjob_testkit::{Api, Cluster, Nats, NatsCluster, NatsConfig, eventually, json};

use crate::shop::*;

async fn findings(api: &Api) -> Vec<Finding> {
    api.get("/api/v1/doctor").await.success().parse::<Diagnosis>().findings
}

pub async fn codes(api: &Api) -> Vec<String> {
    sorted(findings(api).await.into_iter().map(|finding| finding.code))
}

/// Waits for a finding whose cause and cure have these parts.
pub async fn finding(api: &Api, code: &str, parts: &[&str]) -> Finding {
    let says = |it: &Finding| parts.iter().all(|part| format!("{} {}", it.cause, it.cure).contains(part));
    eventually(&format!("the finding {code} with {parts:?}"), async || {
        findings(api).await.into_iter().find(|finding| finding.code == code && says(finding))
    })
    .await
}

#[tokio::test]
async fn mistakes_in_jobs_are_warned_of_on_saving_and_found_until_they_are_mended() {
    let shop = Shop::open().await;
    let api = shop.api();
    let _served = [serve(shop.embedded("one")), serve(shop.embedded("two").handler("invoice", async |_| Ok(())))];
    shop.online(2).await;
    finding(&api, "differing_handlers", &["two with invoice"]).await;

    // A ping carries no alerts.
    let monitor = crate::receiver::Receiver::start().await;
    api.put("/api/v1/channels/pager", json!({"kind": "ping", "url": monitor.url})).await.success();
    let monthly = json!({"cron": "0 0 2 1 * ?"});
    shop.save("statements", json!({"handler": "mark", "schedule": monthly})).await;
    let cases = [
        (
            json!({"app": "shpo", "name": "moved", "handler": "mark", "schedule": {"cron": "0 2 1 * *"}}),
            "same handler, params and schedule as shop/statements",
        ),
        (job("typo", json!({"handler": "invoce"})), "did you mean invoice"),
        (job("quarterly", json!({"handler": "mark", "schedule": {"cron": "0 0 1 */3 *"}})), "history is kept for 45d"),
        (job("unheard", json!({"handler": "mark", "alerts": ["pager"]})), "no alert channel pager"),
    ];
    for (job, warning) in &cases {
        assert_says(&api.put_job(job.clone()).await.body["warnings"].to_string(), &[warning]);
    }
    api.put("/api/v1/apps/shop/settings", json!({"min_executors": 3})).await.success();
    assert_eq!(finding(&api, "no_executor", &["Did you mean shop"]).await.app.unwrap(), "shpo");
    assert_eq!(finding(&api, "no_handler", &["Did you mean invoice"]).await.job.unwrap(), "typo");
    finding(&api, "duplicate", &["shop/statements", "shpo/moved"]).await;
    finding(&api, "retention_too_short", &["92d", "shop/quarterly"]).await;
    finding(&api, "too_few_executors", &["online: 2", "at least 3"]).await;
    let standing = ["differing_handlers", "store_not_replicated"];
    let caused = [
        "alerts_reach_nobody",
        "alerts_reach_nobody",
        "duplicate",
        "no_executor",
        "no_handler",
        "retention_too_short",
        "too_few_executors",
        "unknown_channel",
    ];
    assert_eq!(codes(&api).await, sorted(standing.into_iter().chain(caused)));
    assert_eq!(shop.jetjob("doctor").await.code, Some(8));
    let chinese = api.get("/api/v1/doctor?lang=zh").await.parse::<Diagnosis>().findings;
    assert!(chinese.iter().all(|it| !it.cause.is_ascii() && !it.cure.is_ascii()), "{chinese:#?}");

    for (job, _) in &cases {
        api.delete(&Api::job_path(&format!("{}/{}", job["app"].as_str().unwrap(), job["name"].as_str().unwrap())))
            .await
            .success();
    }
    api.put("/api/v1/apps/shop/settings", json!({})).await.success();
    api.put("/api/v1/channels/all", json!({"kind": "webhook", "url": monitor.url, "default": true})).await.success();
    assert_eq!(codes(&api).await, standing);
    shop.jetjob("doctor").await.success();
}

#[tokio::test]
async fn what_only_runs_can_show_is_found_from_them() {
    let (shop, _) = Shop::with(["one"]).await;
    let api = shop.api();
    let blind = async |_| Ok(());
    let _served = serve(shop.embedded("two").handler("blind", blind));
    shop.save_script("slow", "sleep 0.6", json!({"schedule": {"every": "1s"}})).await;
    shop.save_script("cut-off", "sleep 60", json!({"timeout": "500ms"})).await;
    shop.save_script("roomy", "sleep 0.3", json!({"timeout": "10m", "schedule": {"every": "1h"}})).await;
    shop.save("sharded", json!({"handler": "blind", "shards": 3})).await;
    shop.run_until("roomy", Status::Succeeded).await;
    shop.run_until("sharded", Status::Succeeded).await;
    let cut_off = shop.run_until("cut-off", Status::TimedOut).await;

    finding(&api, "slow_for_its_period", &["shop/slow", "period of 1s"]).await;
    finding(&api, "timeout_too_short", &["shop/cut-off", "500ms"]).await;
    finding(&api, "shard_ignored", &["shop/sharded", "3 shards"]).await;
    assert_eq!(finding(&api, "failing", &["shop/cut-off", "timed out"]).await.run_id, Some(cut_off.id));
    assert!(findings(&api).await.iter().all(|finding| finding.job.as_deref() != Some("roomy")));
    let saved = shop.save_script("roomy", "sleep 0.3", json!({"timeout": "100ms"})).await;
    assert_says(&saved.warnings.join(" "), &["The timeout of shop/roomy is 100ms"]);

    shop.save_script("cut-off", "true", json!({})).await;
    shop.run_until("cut-off", Status::Succeeded).await;
    assert!(findings(&api).await.iter().all(|finding| finding.job.as_deref() != Some("cut-off")));
}

#[tokio::test]
async fn executors_that_are_old_or_cannot_work_are_named() {
    let shop = Shop::open().await;
    let (api, nats) = (shop.api(), shop.nats().client().await);
    let problem = "nothing answers at 172.17.0.2:9999";
    let beats = [
        ("old.a", json!({"format": 0, "name": "ancient", "handlers": [], "slots": 1, "free": 1})),
        (
            "shop.b",
            json!({"format": 1, "name": "boxed", "state": "draining", "problem": problem, "handlers": ["mark"], "slots": 1, "free": 0}),
        ),
    ];
    let beating = tokio::spawn(async move {
        for (subject, beat) in beats.iter().cycle() {
            let _ = nats.publish(format!("jetjob.heartbeat.{subject}"), beat.to_string().into()).await;
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        }
    });
    finding(&api, "old_protocol", &["ancient"]).await;
    assert_eq!(finding(&api, "executor_unusable", &["boxed", problem]).await.severity, Severity::Error);
    shop.save("needy", json!({"handler": "mark"})).await;
    let why = format!("/api/v1/runs/{}/why", shop.run("needy").await);
    eventually("why to name the problem", async || api.get(&why).await.text.contains(problem).then_some(())).await;
    beating.abort();
}

#[tokio::test]
async fn a_store_that_is_nearly_full_is_found_before_it_refuses_writes() {
    let account =
        "accounts { JETJOB { jetstream { max_file: 2GB }, users: [{user: admin, password: correct-horse}] } }";
    let nats = Nats::start_with(NatsConfig { sync: false, extra: account.into(), ..NatsConfig::default() }).await;
    let cluster = Cluster::on(env!("CARGO_BIN_EXE_jetjob"), nats);
    let flags =
        ["--partitions", "1", "--log-megabytes", "1", "--nats-user", "admin", "--nats-password", "correct-horse"];
    let api = cluster.admin().args(&flags).start().await.api().clone();
    let script = json!({"language": "shell", "source": "#".repeat(250_000)});
    let jobs = (0..8).map(|number| job(&format!("large-{number}"), json!({"script": script, "paused": true})));
    api.post("/api/v1/apply", json!({"jobs": Vec::from_iter(jobs)})).await.success();
    assert_eq!(codes(&api).await, ["store_not_replicated"]);

    let stored = api.get("/api/v1/cluster/health").await.body["stored_bytes"].as_u64().unwrap();
    cluster.nats().reload(&account.replace("2GB", &(stored * 100 / 85).to_string()));
    assert_eq!(finding(&api, "store_nearly_full", &["% of the account's storage"]).await.severity, Severity::Warning);
}

#[tokio::test]
async fn a_replicated_store_passes_until_one_of_its_servers_is_gone() {
    let nats = NatsCluster::start_with(NatsConfig { sync: false, ..NatsConfig::default() }).await;
    let cluster = Cluster::on_nats_cluster(env!("CARGO_BIN_EXE_jetjob"), nats);
    let api = cluster.admin().args(&["--partitions", "1"]).start().await.api().clone();
    eventually("no finding", async || codes(&api).await.is_empty().then_some(())).await;
    cluster.nats_cluster().nodes[2].kill();
    finding(&api, "store_degraded", &["offline or behind"]).await;
}

#[tokio::test]
async fn a_partition_that_no_admin_can_write_is_found() {
    let shop = Shop::open().await;
    let nats = shop.nats().client().await;
    // No claim fits its bucket any more, while all else goes on.
    let info = nats.request("$JS.API.STREAM.INFO.KV_jetjob_ticks", "".into()).await.unwrap();
    let mut config = serde_json::from_slice::<serde_json::Value>(&info.payload).unwrap()["config"].take();
    config["max_msg_size"] = json!(1);
    nats.request("$JS.API.STREAM.UPDATE.KV_jetjob_ticks", config.to_string().into()).await.unwrap();
    finding(&shop.api(), "partitions_unowned", &["owner: 4", "do not fire"]).await;
}

#[tokio::test]
async fn a_cron_that_is_likely_a_slip_is_saved_with_a_warning_wherever_it_is_given() {
    let shop = Shop::open().await;
    let api = shop.api();
    for (cron, count, likely) in [("* * 5 * * ?", "3,600 times", "0 0 5 * * ?"), ("* 5 * * *", "60 times", "0 5 * * *")]
    {
        let schedule = json!({"cron": cron});
        let job = job("slip", json!({"handler": "mark", "schedule": schedule}));
        let said = [
            api.post("/api/v1/preview", json!({"schedule": schedule})).await.success().text,
            api.post("/api/v1/plan", json!({"jobs": [job]})).await.success().text,
            api.post("/api/v1/apply", json!({"jobs": [job]})).await.success().text,
            api.put_job(job).await.text,
            shop.cli(&["cron", cron]).await.success().stderr,
        ];
        said.iter().for_each(|text| assert_says(text, &[count, likely]));
        finding(&api, "cron_slip", &["shop/slip", count, likely]).await;
    }
    shop.save("slip", json!({"handler": "mark", "schedule": {"cron": "*/1 5 * * *"}})).await;
    assert!(!codes(&api).await.contains(&"cron_slip".into()));
}

#[tokio::test]
async fn a_groovy_job_is_pointed_to_the_bridge() {
    let (shop, _executors) = Shop::with(["one"]).await;
    shop.save("old", json!({"script": {"language": "groovy", "source": "println 1"}})).await;
    finding(&shop.api(), "no_handler", &["script:groovy", "xxl-bridge"]).await;
    let printed = shop.jetjob("doctor").await.stdout;
    assert!(printed.starts_with(&format!("Time zone rules: {}\n\n", jetjob_schedule::ZONE_DATA)), "{printed}");
}
