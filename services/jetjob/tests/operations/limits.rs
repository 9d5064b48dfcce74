//! Accounts and servers with limits, as a company's NATS has them.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use futures_util::future::join_all;
use jetjob_api::Diagnosis;
use jetjob_testkit::{Api, Cluster, Nats, NatsCluster, NatsConfig, Status, eventually, free_port, json};
use nkeys::KeyPair;
use serde_json::Value;

use crate::support::*;

fn account(limits: &str) -> String {
    format!("accounts {{ A {{ jetstream {{ {limits} }}, users: [{{user: a, password: a}}] }} }}\nno_auth_user: a\n")
}

async fn cluster_with(extra: String) -> Cluster {
    Cluster::on(JETJOB, Nats::start_with(NatsConfig { sync: false, extra, ..NatsConfig::default() }).await)
}

async fn wait_for_finding(cluster: &Cluster, code: &str, text: &str) {
    eventually(&format!("the finding {code} with {text:?}"), async || {
        let Diagnosis { findings, .. } = cluster.api().get("/api/v1/doctor").await.success().parse();
        findings.into_iter().find(|it| it.code == code && format!("{} {}", it.cause, it.cure).contains(text))
    })
    .await;
}

#[tokio::test]
async fn with_too_few_consumers_every_partition_and_every_app_still_works_and_doctor_names_the_limit() {
    let cluster = cluster_with(account("max_consumers: 2") + "jetstream { limits { max_request_batch: 3 } }").await;
    let admin = cluster.admin().args(&["--partitions", "6"]).start().await;
    admin.wait_for_output("Raise max_consumers to at least 6.").await;
    let apps = ["a", "b", "c"];
    for app in apps {
        cluster.executor(app, "one").start();
    }
    let jobs = Vec::from_iter(apps.iter().flat_map(|app| (0..8).map(move |number| format!("{app}/job-{number}"))));
    assert!(
        (0..6).all(|number| jobs
            .iter()
            .any(|job| job.parse::<jetjob_protocol::JobKey>().unwrap().partition(6) == number))
    );
    join_all(jobs.iter().map(|job| assert_runs(&cluster, job))).await;

    admin
        .wait_for_output("WARN on $JS.API.CONSUMER.CREATE.JETJOB_CALLBACKS: JetStream refused: maximum consumers")
        .await;
    wait_for_finding(&cluster, "nats_limit", "has 6 partitions").await;
    wait_for_finding(&cluster, "nats_limit", "3 apps need a queue").await;
    wait_for_finding(&cluster, "nats_refused", "JETJOB_TRIGGERS: maximum consumers").await;
}

#[tokio::test]
async fn a_new_cluster_and_a_restored_one_fit_themselves_into_a_small_account() {
    let limits = "max_bytes_required: true, max_file: 4GB, disk_max_stream_bytes: 400MB, max_consumers: 3, max_mem: 0";
    let (small, roomy) = (cluster_with(account(limits)).await, cluster_with(String::new()).await);
    let admin = small.admin().start().await;
    admin.wait_for_output("with 3 partitions").await;
    admin.wait_for_output("up to 128 MiB of runs and 16 MiB of logs").await;
    small.executor("demo", "one").start();
    assert_runs(&small, "demo/job").await;

    start_admin(&roomy).await;
    roomy.executor("demo", "one").start();
    let id = assert_runs(&roomy, "demo/job").await;
    with_file(&roomy, "backup", &roomy.path("file")).await.success();
    admin.wipe();
    small.nats().wipe();
    small.nats().restart().await;
    with_file(&small, "restore", &roomy.path("file")).await.success();
    small.admin().args(&["--journal-megabytes", "200", "--log-megabytes", "50"]).start().await;
    small.api().wait_for_status(&id, Status::Succeeded).await;
}

#[tokio::test]
async fn a_limit_that_is_too_low_stops_the_start_with_its_name_and_a_value_that_works() {
    let sizes = ["--journal-megabytes", "1000", "--log-megabytes", "100", "--partitions", "1"];
    let required = |limit: &str| account(&format!("max_bytes_required: true, {limit}"));
    let cases = [
        (account("max_streams: LIMIT"), "max_streams is 10, and must be at least 16", ["10", "16"]),
        (account("max_file: LIMITMB"), "max_file is 1024 MiB, and must be at least 1140 MiB", ["1024", "1140"]),
        (required("disk_max_stream_bytes: LIMITMB"), "is 900 MiB, and must be at least 1532 MiB", ["900", "1532"]),
        ("jetstream { limits { duplicate_window: LIMITs } }".into(), "must be at least 30s", ["5", "30"]),
    ];
    let check = async |(config, advice, [low, enough]): (String, &str, [&str; 2])| {
        let cluster = cluster_with(config.replace("LIMIT", low)).await;
        let admin = cluster.admin().args(&sizes).spawn();
        assert!(!admin.wait_for_exit().await.success());
        admin.wait_for_output(advice).await;
        cluster_with(config.replace("LIMIT", enough)).await.admin().args(&sizes).start().await;
    };
    join_all(cases.map(check)).await;
}

#[tokio::test]
async fn snapshots_pass_a_small_max_payload_and_a_job_that_would_not_is_refused() {
    let cluster = cluster_with("max_payload: 256KB".into()).await;
    let (admin, api) = (start_admin(&cluster).await, cluster.api());
    admin.wait_for_output("Raise max_payload to at least 1 MiB.").await;
    wait_for_finding(&cluster, "nats_limit", "max_payload is 256 KiB").await;
    let job =
        |number: usize, bytes: usize| script_job(&format!("demo/job-{number}"), &format!("#{}", "x".repeat(bytes)));
    for number in 0..12 {
        api.put_job(job(number, 60_000)).await;
    }
    let refused = api.put(&Api::job_path("demo/job-99"), job(99, 200_000)).await;
    assert!(refused.status == 413 && refused.parse::<Value>().to_string().contains("max_payload"), "{refused:?}");
    take_snapshots(&cluster.nats().client().await).await;

    cluster.executor("demo", "one").start();
    admin.wipe();
    admin.restart().await;
    api.wait_for_status(api.run_now("demo/job-11").await, Status::Succeeded).await;
    assert!(!admin.output().contains("snapshot"), "{}", admin.output());
}

fn jwt(issuer: &KeyPair, subject: &KeyPair, nats: Value) -> String {
    let claims = json!({"iss": issuer.public_key(), "sub": subject.public_key(), "name": "test", "nats": nats});
    let parts = [json!({"typ": "JWT", "alg": "ed25519-nkey"}), claims].map(|it| URL_SAFE_NO_PAD.encode(it.to_string()));
    let signed = parts.join(".");
    format!("{signed}.{}", URL_SAFE_NO_PAD.encode(issuer.sign(signed.as_bytes()).unwrap()))
}

/// Only an operator's accounts have tiers. Returns the servers' config, and a user's credentials.
fn account_with_only_r3() -> (String, String) {
    let (operator, system, account, user) =
        (KeyPair::new_operator(), KeyPair::new_account(), KeyPair::new_account(), KeyPair::new_user());
    let tier = json!({"disk_storage": 10_u64 << 30, "streams": 20, "consumer": 10, "max_bytes_required": true});
    let limits = json!({"subs": -1, "conn": -1, "data": -1, "payload": -1, "tiered_limits": {"R3": tier}});
    let config = format!(
        "operator: {:?}\nsystem_account: {}\nresolver: MEMORY\nresolver_preload {{\n{}: {:?}\n{}: {:?}\n}}",
        jwt(&operator, &operator, json!({"type": "operator", "version": 2})),
        system.public_key(),
        system.public_key(),
        jwt(&operator, &system, json!({"type": "account", "version": 2})),
        account.public_key(),
        jwt(&operator, &account, json!({"type": "account", "version": 2, "limits": limits})),
    );
    let user_jwt = jwt(&account, &user, json!({"type": "user", "version": 2, "subs": -1, "data": -1, "payload": -1}));
    (config, [user_jwt, user.seed().unwrap()].map(|text| format!("---A---\n{text}\n---Z---\n")).concat())
}

#[tokio::test]
async fn an_account_whose_only_tier_is_r3_works_and_other_replicas_are_refused() {
    let ((config, creds), mut nodes) = (account_with_only_r3(), Vec::new());
    let routes = [(); 3].map(|()| format!("127.0.0.1:{}", free_port()));
    for (index, own) in routes.iter().enumerate() {
        let routes = routes.each_ref().map(|route| format!("nats://{route}"));
        let extra =
            format!("server_name: n{index}\ncluster {{ name: test, listen: {own:?}, routes: {routes:?} }}\n{config}");
        nodes.push(Nats::start_with(NatsConfig { sync: false, extra, ..NatsConfig::default() }).await);
    }
    let cluster = Cluster::on_nats_cluster(JETJOB, NatsCluster { nodes });
    let file = cluster.path("user.creds");
    std::fs::write(&file, creds).unwrap();
    let admin = || cluster.admin().env("JETJOB_NATS_CREDS", &file).without_env("JETJOB_STREAM_REPLICAS");
    let single = admin().args(&["--stream-replicas", "1"]).spawn();
    assert!(!single.wait_for_exit().await.success());
    single.wait_for_output("has no tier R1: set --stream-replicas to one that it has (R3)").await;

    let admin = admin().args(&["--partitions", "2"]).start().await;
    cluster.executor("demo", "one").env("JETJOB_NATS_CREDS", &file).start();
    assert_runs(&cluster, "demo/job").await;
    // It has consumers, and does not merely poll.
    assert!(!admin.output().contains("CONSUMER.CREATE"), "{}", admin.output());
}
