//! `why`, `doctor`, alerts and logs.

use axum::Router;
use axum::http::StatusCode;
use axum::routing::post;
use jetjob_api::{AppSettings, AppSettingsView, Channel, Diagnosis, Notice, Why};
use jetjob_messages::Lang;
use jetjob_protocol::{WIRE, subjects};
use jetjob_testkit::{Run, eventually, json};
use serde_json::Value;
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use crate::support::*;

/// A webhook's receiver, which takes messages at `/good-hook` and refuses them at `/bad-hook`.
async fn receiver() -> (String, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let (sender, received) = mpsc::channel(100);
    let routes = Router::new()
        .route("/good-hook", post(async move |body: String| sender.send(body).await.unwrap()))
        .route("/bad-hook", post(async || (StatusCode::FORBIDDEN, "no such robot")));
    tokio::spawn(axum::serve(listener, routes).into_future());
    (url, received)
}

#[tokio::test]
async fn a_failure_is_alerted_diagnosed_and_explained() {
    let (cluster, (url, _received)) = (&one_admin().await, receiver().await);
    cluster.executor("billing", "one").start();
    cluster.api().wait_for_executors("billing", 1).await;
    text(cluster, &format!("channel set on-call --kind webhook --channel-url {url}/good-hook")).await;
    text(cluster, "app set billing --alerts on-call").await;
    assert_has(&cli(cluster, "alert list").await.success().stderr, &["no open alerts"]);
    let script = json!({"language": "shell", "source": "echo disk is full >&2; exit 1"});
    cluster.api().put_job(json!({"app": "billing", "name": "report", "script": script})).await;
    let run: Run = cli(cluster, "job run billing/report --wait --json").await.json();
    let id = run.id.to_string();

    let notice = eventually("the alert", async || document::<Vec<Notice>>(cluster, "alert list").await.pop()).await;
    assert_has(&text(cluster, "alert list").await, &[&notice.title, "disk is full", &notice.link]);
    assert!(has_chinese(&text(cluster, "alert list --lang zh").await));

    let why: Why = document(cluster, &format!("why {id}")).await;
    let told = text(cluster, &format!("why {id}")).await;
    assert!(told.starts_with(&why.summary), "{told}");
    assert_has(&told, &["disk is full", &id, "What to do:"]);
    assert!(has_chinese(&document::<Why>(cluster, "why billing/report --lang ZH").await.summary));
    fails(cluster, "why billing/repotr", 3, &["billing/report"]).await;
    fails(cluster, "why report", 2, &["APP/NAME"]).await;
    fails(cluster, "why billing/report --at 25:00", 2, &["time of day", "RFC 3339", "8h"]).await;
    fails(cluster, &format!("why {id} --at 8h"), 2, &["--at"]).await;

    let due = run.created_at + 2000;
    let once = json!({"app": "mail", "name": "send", "handler": "send", "schedule": {"every": "1000d", "start": due}});
    cluster.api().put_job(once).await;
    let doctor = cli(cluster, "doctor").await;
    assert_eq!((doctor.code, doctor.stderr.as_str()), (Some(8), ""), "{doctor:#?}");
    assert_has(&doctor.stdout, &["ERROR  mail", "(no_executor)", "billing/report  (failing)", "cause:", "cure:"]);
    fails(cluster, "doctor --app biling", 3, &["did you mean billing?"]).await;
    assert_has(&cli(cluster, "app show biling").await.success().stderr, &["did you mean billing?"]);
    let of_mail: Diagnosis = cli(cluster, "doctor --app mail --lang zh --json").await.json();
    let is_of_mail = |app: &Option<String>| app.as_deref().is_none_or(|app| app == "mail");
    assert!(of_mail.findings.iter().all(|finding| is_of_mail(&finding.app) && has_chinese(&finding.cause)));
    assert!(!of_mail.findings.is_empty());

    let created = run.created_at;
    let ranges = [
        (format!("--from {created} --to {created}"), 1),
        (format!("--from {}", created + 1), 0),
        ("--from 1h".into(), 1),
        ("--to 1h".into(), 0),
    ];
    for (range, count) in ranges {
        assert_eq!(document::<Vec<Run>>(cluster, &format!("run list billing {range}")).await.len(), count, "{range}");
    }
    fails(cluster, "run list --from 1h --to 2h", 2, &["before --from"]).await;
}

#[tokio::test]
async fn channels_and_an_apps_settings_keep_what_is_left_out() {
    let (cluster, (url, mut received)) = (&one_admin().await, receiver().await);
    let variables = format!("JETJOB_CHANNEL_URL={url}/good-hook JETJOB_CHANNEL_SECRET=hush-hush");
    let set = cli(cluster, &format!("{variables} channel set on-call --kind Webhook")).await.success();
    assert_has(&set.stderr, &["using JETJOB_CHANNEL_URL", "using JETJOB_CHANNEL_SECRET"]);
    text(cluster, &format!("channel set broken --kind webhook --channel-url {url}/bad-hook")).await;
    fails(cluster, &format!("{variables} channel set broken --lang zh"), 2, &["needs --kind"]).await;
    fails(cluster, &format!("channel set new --kind slack --url {url}/good-hook"), 2, &["--channel-url"]).await;
    fails(cluster, "channel set new --lang zh", 3, &["--kind"]).await;

    let changed: Channel = document(cluster, "channel set on-call --lang zh").await;
    assert_eq!((changed.has_secret, changed.lang), (true, Some(Lang::Zh)));
    assert_eq!(text(cluster, "channel test on-call").await, "on-call delivered\n");
    assert!(has_chinese(&received.try_recv().unwrap()));
    fails(cluster, "channel test broken", 1, &["403"]).await;
    let shown = set.stdout + &set.stderr + &text(cluster, "channel list").await;
    assert!(shown.contains("broken") && !shown.contains("hush") && !shown.contains("-hook"), "{shown}");

    let email = "channel set mail --kind email --channel-url smtp://127.0.0.1:1 --from a@example.com";
    text(cluster, &format!("{email} --to b@example.com,c@example.com")).await;
    let changed: Channel = document(cluster, "channel set mail --from d@example.com").await;
    assert_eq!((changed.from.as_deref(), changed.to.len()), (Some("d@example.com"), 2));
    assert_eq!(text(cluster, "channel delete mail").await, "mail deleted\n");
    fails(cluster, "channel test mail", 3, &["mail"]).await;

    cluster.api().put_job(json!({"app": "billing", "name": "report", "handler": "h"})).await;
    text(cluster, "app set billing --alerts on-call,broken").await;
    text(cluster, "app set billing --min-executors 2").await;
    assert_has(&text(cluster, "app show billing").await, &["on-call, broken", "min executors:  2"]);
    fails(cluster, "app set billing --alerts pager", 2, &["pager"]).await;
    fails(cluster, "app set billing", 2, &["--alerts"]).await;
    let cleared: AppSettingsView = document(cluster, "app set billing --alerts=").await;
    assert_eq!(cleared.settings, AppSettings { alerts: Vec::new(), min_executors: 2 });
}

#[tokio::test]
async fn warnings_pass_the_doctor_logs_are_json_and_an_executors_problem_is_shown() {
    let cluster = &no_admin().await;
    let admin = cluster.admin().args(&["--log-format", "json"]).start().await;
    let doctor =
        eventually("a clean bill", async || Some(cli(cluster, "doctor").await).filter(|it| it.code == Some(0)));
    assert_has(&doctor.await.stdout, &["warning  the cluster", "0 errors"]);

    let beat = json!({
        "format": WIRE, "name": "one", "state": "draining", "handlers": [], "slots": 1, "free": 0,
        "problem": "the disk is full",
    });
    let nats = cluster.nats().client().await;
    nats.publish(subjects::heartbeat("billing", "i1"), beat.to_string().into()).await.unwrap();
    let is_shown = async || cli(cluster, "executor list").await.stderr.contains("billing/one: the disk is full");
    eventually("the problem", async || is_shown().await.then_some(())).await;

    admin.stop().await;
    let failure = cli(cluster, "JETJOB_LOG_FORMAT=json cron never").await.stderr;
    for log in [admin.output(), failure] {
        let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).expect(line)).collect();
        let is_whole = |line: &Value| ["timestamp", "level", "message"].iter().all(|field| line[field].is_string());
        assert!(!lines.is_empty() && lines.iter().all(is_whole), "{log}");
    }
}
