use std::io::Write;

use async_nats::{Client, HeaderMap};
use futures_util::{FutureExt, StreamExt};
use jetjob_jetstream::subjects::{self, CALLBACKS_STREAM, HEARTBEATS_STREAM, JOURNAL_STREAM, LOGS_STREAM};
use jetjob_testkit::{Admin, Auth, Cluster, Executor, Nats, NatsConfig, Status, eventually, json};
use serde_json::Value;

use crate::support::*;

async fn cluster_with(config: &str) -> (Cluster, Admin) {
    let auth = Auth::Password { user: "admin".into(), password: "admins".into() };
    let extra = format!("authorization {{}}\n{config}");
    let cluster = Cluster::on(JETJOB, Nats::start_with(NatsConfig { auth, extra, ..NatsConfig::default() }).await);
    let admin = start_admin(&cluster).await;
    (cluster, admin)
}

fn apps_conf() -> String {
    let shipped = std::fs::read_to_string(in_repository("nats/apps.conf")).unwrap();
    format!(
        "NATS_SYSTEM_PASSWORD: systems\nNATS_ADMIN_PASSWORD: admins\nNATS_DEMO_PASSWORD: demos\nNATS_BILLING_PASSWORD: billings\n{shipped}"
    )
}

async fn cluster_of_apps() -> Cluster {
    cluster_with(&apps_conf()).await.0
}

fn executor_as(cluster: &Cluster, app: &str, user: &str) -> Executor {
    let executor = cluster.executor(app, &format!("{user}-for-{app}"));
    executor.env("JETJOB_NATS_USER", user).env("JETJOB_NATS_PASSWORD", format!("{user}s")).start()
}

/// Repeats the message until it is answered, as an executor does. Returns the answer.
async fn store(client: &Client, subject: &str, headers: &[(&str, &str)], payload: &str) -> String {
    let mut map = HeaderMap::new();
    headers.iter().for_each(|(name, value)| map.insert(*name, *value));
    let request = || client.request_with_headers(subject.to_owned(), map.clone(), payload.to_owned().into());
    let answer = eventually(&format!("an answer on {subject}"), async || request().await.ok()).await;
    assert!(answer.headers.is_none_or(|headers| headers.is_empty()));
    String::from_utf8(answer.payload.into()).unwrap()
}

async fn last_payload(admin: &Client, stream: &str, subject: &str) -> Option<String> {
    let stream = jetstream(admin).get_stream(stream).await.unwrap();
    Some(String::from_utf8(stream.get_last_raw_message_by_subject(subject).await.ok()?.payload.into()).unwrap())
}

/// Returns once the server has dealt with the message, and with a later one.
async fn send(client: &Client, subject: &str, reply: &str, payload: Value) {
    client.publish_with_reply(subject.to_owned(), reply.to_owned(), payload.to_string().into()).await.unwrap();
    store(client, "jetjob.log.demo.marker", &[], "[]").await;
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
    let (cluster, _) =
        cluster_with(&format!("authorization {{users: [{{user: admin, password: admins}}, {demo}]}}")).await;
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

/// Every header that nats-server 2.15 names, but for those of logins and WebSockets.
fn every_header(others: &str) -> Vec<Vec<(&'static str, &str)>> {
    let meaningful = [
        vec![("Nats-Expected-Last-Subject-Sequence", "0"), ("Nats-Expected-Last-Subject-Sequence-Subject", others)],
        vec![("Nats-Expected-Last-Msg-Id", "guess")],
        vec![("Nats-Expected-Stream", JOURNAL_STREAM)],
        vec![("Nats-Rollup", "all")],
        vec![("Nats-Rollup", "sub")],
        vec![("Nats-TTL", "1s")],
        vec![("Nats-Incr", "+1")],
        vec![("KV-Operation", "PURGE")],
        vec![("Nats-Batch-Id", "batch"), ("Nats-Batch-Sequence", "1"), ("Nats-Batch-Commit", "1")],
        vec![("Nats-Schedule", "@every 1s"), ("Nats-Schedule-Target", others), ("Nats-Schedule-Source", others)],
        vec![("Nats-Schedule-Next", "purge"), ("Nats-Scheduler", others)],
        vec![("Nats-Trace-Dest", "trace")],
        vec![("Nats-Request-Info", r#"{"acc":"demo"}"#)],
    ];
    let rest = "Nats-Expected-Last-Sequence Nats-Expected-Last-Subject-Sequence Nats-Consumer-Stalled \
        Nats-Counter-Sources Nats-Last-Consumer Nats-Last-Sequence Nats-Last-Stream Nats-Marker-Reason Nats-Msg-Size \
        Nats-Num-Pending Nats-Pending-Bytes Nats-Pending-Messages Nats-Pin-Id Nats-Required-Api-Level \
        Nats-Response-Type Nats-Schedule-Rollup Nats-Schedule-TTL Nats-Schedule-Time-Zone Nats-Sequence Nats-Stream \
        Nats-Stream-Identity Nats-Stream-Source Nats-Subject Nats-Time-Stamp Nats-Trace-Hop Nats-UpTo-Sequence";
    meaningful.into_iter().chain(rest.split(' ').map(|name| vec![(name, "999")])).collect()
}

#[tokio::test]
async fn no_header_or_id_of_one_app_changes_or_reveals_anything_of_another() {
    let cluster = cluster_of_apps().await;
    start_admin(&cluster).await;
    let (admin, demo) = (cluster.nats().client().await, log_in(cluster.nats(), "demo", "demos").await);
    let billing = log_in(cluster.nats(), "billing", "billings").await;
    let mut traces = billing.subscribe("trace").await.unwrap();
    for (stream, kind) in [(CALLBACKS_STREAM, "callback"), (HEARTBEATS_STREAM, "heartbeat"), (LOGS_STREAM, "log")] {
        let (own, others) = (format!("jetjob.{kind}.billing.0"), format!("jetjob.{kind}.demo.0"));
        let (first, second) = ([("Nats-Msg-Id", "first")], [("Nats-Msg-Id", "second")]);
        let answer = store(&billing, &own, &first, "billing's").await;
        assert_eq!(answer, r#"{"stream":"JETJOB","seq":1}"#);
        store(&demo, &others, &first, "demo's").await;
        assert_eq!(last_payload(&admin, stream, &others).await.unwrap(), "demo's");
        store(&demo, &others, &second, "kept").await;
        store(&demo, &others, &second, "a repeat").await;
        assert_eq!(store(&billing, &own, &second, "billing's too").await, answer);

        let handle = jetstream(&admin).get_stream(stream).await.unwrap();
        for (number, headers) in every_header(&others).into_iter().enumerate() {
            assert_eq!(store(&billing, &own, &headers, &number.to_string()).await, answer, "{headers:?}");
            let stored = handle.get_last_raw_message_by_subject(&own).await.unwrap();
            let names = Vec::from_iter(stored.headers.iter().map(|(name, _)| name.to_string()));
            assert_eq!((stored.payload, names), (number.to_string().into(), vec!["Nats-Msg-Id".into()]));
        }
        // No answer may come to these.
        for (name, value) in [("Nats-Trace-Only", "true"), ("Nats-Trace-Origin-Account", "demo")] {
            let mut headers = HeaderMap::new();
            headers.insert("Nats-Trace-Dest", "trace");
            headers.insert(name, value);
            billing.publish_with_headers(own.clone(), headers, "traced".into()).await.unwrap();
        }
        store(&billing, &own, &[], "last").await;
        assert_eq!(last_payload(&admin, stream, &others).await.unwrap(), "kept");
    }
    // Two admins stored each of them, and one copy is there.
    let subjects = json!({"subjects_filter": "jetjob.log.demo.0"});
    let info: Value = jetstream(&admin).request(format!("STREAM.INFO.{LOGS_STREAM}"), &subjects).await.unwrap();
    assert_eq!(info["state"]["subjects"]["jetjob.log.demo.0"], 2);
    while let Some(Some(trace)) = traces.next().now_or_never() {
        assert!(!String::from_utf8_lossy(&trace.payload).contains("demo"));
    }

    for request in [json!({"multi_last": [">"]}), json!({"next_by_subj": ">", "batch": 9}), json!({"seq": 1})] {
        let answer = billing.request(subjects::READ_CLUSTER, request.to_string().into()).await.unwrap();
        assert_eq!(answer.payload, "", "{request}");
    }
}

#[tokio::test]
async fn a_header_that_cannot_be_parsed_is_not_stored_and_stops_no_run() {
    let cluster = cluster_of_apps().await;
    let (api, admin) = (cluster.api(), cluster.nats().client().await);
    let mut billing = std::net::TcpStream::connect(("127.0.0.1", cluster.nats().port())).unwrap();
    let login = json!({"user": "billing", "pass": "billings", "headers": true, "verbose": false});
    write!(billing, "CONNECT {login}\r\n").unwrap();
    for subject in ["jetjob.heartbeat.billing.0", "jetjob.callback.billing.0", "jetjob.log.billing.0"] {
        write!(billing, "HPUB {subject} 20 22\r\nNATS/1.0\r\nbroken\r\n\r\n[]\r\n").unwrap();
    }
    executor_as(&cluster, "demo", "demo");
    api.put_job(script_job("demo/job", "echo done")).await;
    let run = api.wait_for_status(api.run_now("demo/job").await, Status::Succeeded).await;
    eventually("the log", async || api.logs(run.id).await.pop()).await;
    assert_eq!(last_payload(&admin, HEARTBEATS_STREAM, "jetjob.heartbeat.billing.0").await, None);
}

#[tokio::test]
async fn a_result_waits_for_an_admin_and_a_frozen_one_neither_holds_it_up_nor_stores_an_old_heartbeat() {
    let (cluster, first) = cluster_with(&apps_conf()).await;
    let (admin, demo) = (cluster.nats().client().await, log_in(cluster.nats(), "demo", "demos").await);
    let executor = executor_as(&cluster, "demo", "demo");
    let source = "echo start >> starts; until [ -e go ]; do sleep 0.05; done; echo the result";
    first.api().put_job(script_job("demo/job", source)).await;
    let id = first.api().run_now("demo/job").await;
    cluster.wait_for_lines("starts", 1).await;

    first.freeze();
    demo.publish("jetjob.heartbeat.demo.gone", "stale".into()).await.unwrap();
    let sent_at = now();
    std::fs::write(cluster.path("go"), "").unwrap();
    eventually("the result on disk", async || {
        let is_result = |path: &std::path::Path| path.extension().is_some_and(|it| it == "jsonl");
        let within =
            |dir: std::path::PathBuf| std::fs::read_dir(dir).into_iter().flatten().flatten().map(|it| it.path());
        within(executor.data_dir().join("results")).flat_map(within).flat_map(within).find(|path| is_result(path))
    })
    .await;

    let second = start_admin(&cluster).await;
    let run = second.api().wait_for_status(&id, Status::Succeeded).await;
    assert_eq!(Vec::from_iter(run.attempts.iter().map(|attempt| &attempt.message)), ["the result"]);
    eventually("the heartbeat to be old", async || (now() - sent_at > 3000).then_some(())).await;
    second.kill();
    first.thaw();
    store(&demo, "jetjob.heartbeat.demo.marker", &[], "fresh").await;
    assert_eq!(last_payload(&admin, HEARTBEATS_STREAM, "jetjob.heartbeat.demo.gone").await, None);
}

#[tokio::test]
async fn accounts_that_write_straight_to_the_streams_work_and_are_found_until_nats_is_reloaded() {
    let (cluster, _) = cluster_with(&apps_conf().replace("jetjob.relay.", "jetjob.")).await;
    let api = cluster.api();
    executor_as(&cluster, "demo", "demo");
    api.put_job(script_job("demo/job", "echo done")).await;
    for is_reloaded in [false, true] {
        if is_reloaded {
            cluster.nats().reload(&apps_conf());
        }
        eventually("doctor to tell", async || {
            let found = api.get("/api/v1/doctor").await.success().text.contains("app_not_isolated");
            (found != is_reloaded).then_some(())
        })
        .await;
        api.wait_for_status(api.run_now("demo/job").await, Status::Succeeded).await;
    }
}
