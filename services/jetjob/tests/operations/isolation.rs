use async_nats::Client;
use futures_util::{FutureExt, StreamExt};
use jetjob_protocol::subjects::{self, JOURNAL_STREAM};
use jetjob_testkit::{Auth, Cluster, Executor, Nats, NatsConfig, Status, eventually, json};
use serde_json::Value;

use crate::support::*;

async fn cluster_with(config: &str) -> Cluster {
    let auth = Auth::Password { user: "admin".into(), password: "admins".into() };
    let extra = format!("authorization {{}}\n{config}");
    let cluster = Cluster::on(JETJOB, Nats::start_with(NatsConfig { auth, extra, ..NatsConfig::default() }).await);
    start_admin(&cluster).await;
    cluster
}

async fn cluster_of_apps() -> Cluster {
    let shipped = std::fs::read_to_string(in_repository("nats/apps.conf")).unwrap();
    let passwords = "NATS_ADMIN_PASSWORD: admins\nNATS_DEMO_PASSWORD: demos\nNATS_BILLING_PASSWORD: billings";
    cluster_with(&format!("{passwords}\n{shipped}")).await
}

fn executor_as(cluster: &Cluster, app: &str, user: &str) -> Executor {
    let executor = cluster.executor(app, &format!("{user}-for-{app}"));
    executor.env("JETJOB_NATS_USER", user).env("JETJOB_NATS_PASSWORD", format!("{user}s")).start()
}

/// Returns once the server has dealt with the message, and with a later one.
async fn send(client: &Client, subject: &str, reply: &str, payload: Value) {
    client.publish_with_reply(subject.to_owned(), reply.to_owned(), payload.to_string().into()).await.unwrap();
    client.request("jetjob.log.demo.marker", "[]".into()).await.unwrap();
}

/// Has answers of JetStream and of the owner sent to subjects that the user may not publish on.
async fn misdirect_answers(demo: &Client, targets: &[String]) {
    let start = json!({"executor": "stray", "name": "stray", "nonce": 1, "free": 1, "start": ["0-1-0-1"]});
    for target in targets {
        send(demo, "jetjob.log.demo.job", target, json!([])).await;
        send(demo, &subjects::start("demo", 0), target, start.clone()).await;
        send(demo, &subjects::pull("demo"), target, json!({"batch": 1, "no_wait": true})).await;
    }
}

/// The subjects of every stored message that is a stream's acknowledgement or an answer to a start request.
async fn stray_answers(admin: &Client) -> Vec<String> {
    let mut found = Vec::new();
    for name in [JOURNAL_STREAM, "KV_jetjob_jobs", "KV_jetjob_meta"] {
        let stream = jetstream(admin).get_stream(name).await.unwrap();
        for sequence in 1..=stream.cached_info().state.last_sequence {
            let Ok(message) = stream.get_raw_message(sequence).await else { continue };
            let value: Value = serde_json::from_slice(&message.payload).unwrap_or_default();
            if value["journal"].is_null() && value["format"].is_null() {
                found.push(message.subject.to_string());
            }
        }
    }
    found
}

#[tokio::test]
async fn an_apps_user_cannot_see_start_or_end_another_apps_runs() {
    let cluster = cluster_of_apps().await;
    let (api, admin, demo) =
        (cluster.api(), cluster.nats().client().await, log_in(cluster.nats(), "demo", "demos").await);
    let mut overheard = demo.subscribe(">").await.unwrap();
    let mut triggers = admin.subscribe(subjects::trigger("billing")).await.unwrap();
    let mut starts = admin.subscribe("jetjob.start.billing.*").await.unwrap();
    let source = format!("echo confidential; until [ -e '{}' ]; do sleep 0.05; done", cluster.path("go").display());
    api.put_job(script_job("billing/invoices", &source)).await;
    // An executor for the right app with the wrong user.
    executor_as(&cluster, "billing", "demo");
    let id = api.run_now("billing/invoices").await;

    // It is even told what it could not find out: the attempt's ID.
    let idle = json!({
        "format": 1, "name": "idle", "state": "online", "handlers": ["script:shell"], "slots": 1, "free": 1,
        "nonce": 0, "holding": [], "sdk": "test",
    });
    let trigger = eventually("a trigger, which needs an executor online", async || {
        admin.request(subjects::heartbeat("billing", "idle"), idle.to_string().into()).await.ok()?;
        triggers.next().now_or_never()?
    });
    let trigger: Value = serde_json::from_slice(&trigger.await.payload).unwrap();
    let (attempt, partition) = (&trigger["trigger"]["offers"][0]["attempt"], partition_of("billing/invoices"));
    let inbox = "jetjob.inbox.demo.stray";
    for app in ["billing", "demo"] {
        let start = json!({"executor": "stray", "name": "stray", "nonce": 1, "free": 1, "start": [attempt]});
        send(&demo, &subjects::start(app, partition), inbox, start.clone()).await;
        send(&demo, &subjects::start(app, partition), "jetjob.inbox.billing.stray", start).await;
    }
    send(&demo, &subjects::pull("billing"), inbox, json!({"batch": 1})).await;

    executor_as(&cluster, "billing", "billing");
    let holder = api.wait_for_status(&id, Status::Running).await.attempts.remove(0);
    assert_eq!(holder.executor, "billing-for-billing");
    eventually("the log", async || api.logs(&id).await.pop()).await;
    let mut nonces = Vec::new();
    while let Some(Some(start)) = starts.next().now_or_never() {
        nonces.push(serde_json::from_slice::<Value>(&start.payload).unwrap()["nonce"].take());
    }
    assert!(!nonces.is_empty());
    let results: Vec<_> =
        nonces.iter().map(|nonce| json!({"attempt": attempt, "nonce": nonce, "outcome": "gave_up"})).collect();
    for app in ["billing", "demo"] {
        send(
            &demo,
            &subjects::callback(app, partition),
            inbox,
            json!({"executor": holder.instance, "results": results}),
        )
        .await;
    }
    send(&demo, &subjects::executor("billing", &holder.instance), inbox, json!({"cancel": [{"attempt": attempt}]}))
        .await;
    for stream in ["JETJOB_LOGS", "JETJOB_TRIGGERS", JOURNAL_STREAM, "KV_jetjob_jobs"] {
        for endpoint in ["STREAM.MSG.GET", "DIRECT.GET"] {
            send(&demo, &format!("$JS.API.{endpoint}.{stream}"), inbox, json!({"last_by_subj": ">"})).await;
        }
    }
    std::fs::write(cluster.path("go"), "").unwrap();
    assert_eq!(api.wait_for_status(&id, Status::Succeeded).await.attempts.len(), 1);
    assert!(api.executors().await.iter().all(|executor| executor.name != "demo-for-billing"));

    demo.publish("the-end", "".into()).await.unwrap();
    while let Some(message) = overheard.next().await.filter(|message| &*message.subject != "the-end") {
        let text = String::from_utf8_lossy(&message.payload);
        let is_stored_message =
            text.contains("\"data\"") || text.contains("\"offers\"") || text.contains("\"journal\"");
        assert!(!is_stored_message && !text.contains("confidential"), "{}: {text}", message.subject);
    }
}

#[tokio::test]
async fn with_an_account_for_each_app_no_answer_can_be_steered_into_the_store() {
    let cluster = cluster_of_apps().await;
    let api = cluster.api();
    executor_as(&cluster, "demo", "demo");
    let mut job = script_job("demo/job", "echo done");
    api.put_job(job.clone()).await;
    api.wait_for_status(api.run_now("demo/job").await, Status::Succeeded).await;

    let targets = [subjects::journal(0), "$KV.jetjob_jobs.demo.job".into(), "$KV.jetjob_meta.cluster".into()];
    misdirect_answers(&log_in(cluster.nats(), "demo", "demos").await, &targets).await;
    // This route uses the executor's own subject.
    job["route"] = json!("first");
    api.put_job(job).await;
    api.wait_for_status(api.run_now("demo/job").await, Status::Succeeded).await;
    assert_eq!(stray_answers(&cluster.nats().client().await).await, [""; 0]);
}

#[tokio::test]
async fn within_one_account_answers_steered_into_the_journal_claims_and_jobs_lose_no_tick() {
    let allowed = [subjects::READ_CLUSTER, &subjects::pull("demo"), "jetjob.*.demo.*"];
    let permissions = json!({"publish": allowed, "subscribe": ["jetjob.inbox.demo.>", "jetjob.executor.demo.*"]});
    let demo = format!("{{user: demo, password: demos, permissions: {permissions}}}");
    let cluster = cluster_with(&format!("authorization {{users: [{{user: admin, password: admins}}, {demo}]}}")).await;
    executor_as(&cluster, "demo", "demo");
    cluster.api().put_job(ticking_job(&cluster)).await;
    wait_for_a_new_tick(&cluster).await;

    let partition = partition_of("demo/tick");
    let targets =
        [subjects::journal(partition), format!("$KV.jetjob_ticks.{partition}"), "$KV.jetjob_jobs.demo.tick".into()];
    let demo = log_in(cluster.nats(), "demo", "demos").await;
    for _ in 0..2 {
        misdirect_answers(&demo, &targets).await;
        wait_for_a_new_tick(&cluster).await;
    }
    assert!(stray_answers(&cluster.nats().client().await).await.contains(&targets[0]));
    assert_each_tick_ran_once(&cluster);
}
