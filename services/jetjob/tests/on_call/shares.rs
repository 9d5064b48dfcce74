//! An app that takes more than its share gives way, and is told so.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use jetjob_api::{AlertKind, App, Page, Status};
use jetjob_jetstream::subjects;
use jetjob_messages::Code;
use jetjob_protocol::Timestamp;
use jetjob_sdk::{Context, Executor, Failure, NatsOptions};
use jetjob_testkit::{eventually, json};

use crate::receiver::Receiver;
use crate::shop::*;

/// Logs as many lines of a kilobyte as its params say, and fails if they are odd.
async fn log(context: Context) -> Result<(), Failure> {
    let lines: u32 = context.params().parse()?;
    for line in 0..lines {
        context.log_ready().await;
        context.log(format!("{line:1000}"));
    }
    if lines.is_multiple_of(2) { Ok(()) } else { Err(std::io::Error::other("the lines are odd").into()) }
}

fn logger(shop: &Shop, app: &str) -> Executor {
    Executor::new(app, NatsOptions::at(&shop.nats_url())).data_dir(shop.path(app)).handler("log", log)
}

async fn logged(shop: &Shop, job: &str, lines: u32) -> String {
    let (app, name) = job.split_once('/').unwrap();
    shop.api().put_job(json!({"app": app, "name": name, "handler": "log"})).await;
    let id = shop.api().run_now_with(job, json!({"params": lines.to_string()})).await;
    shop.api().wait_for_run(&id, |run| run.status.has_ended()).await;
    eventually("its log to be stored", async || {
        let page = shop.api().get(&format!("/api/v1/runs/{id}/logs?limit=1")).await.body;
        (page["gone"].is_object() || page["items"][0].is_object()).then_some(())
    })
    .await;
    id
}

/// Waits until `doctor` names the app with these words.
async fn told(shop: &Shop, app: &str, words: &str) {
    eventually(words, async || {
        let findings = shop.api().get("/api/v1/doctor").await.body["findings"].clone();
        let is_it = |it: &&serde_json::Value| {
            it["code"] == "over_share" && it["app"] == app && it["cause"].as_str().unwrap().contains(words)
        };
        findings.as_array()?.iter().find(is_it).map(drop)
    })
    .await;
}

async fn app(shop: &Shop, name: &str) -> App {
    shop.api().get("/api/v1/apps").await.parse::<Page<App>>().items.into_iter().find(|app| app.name == name).unwrap()
}

#[tokio::test]
async fn an_app_that_logs_without_end_loses_only_its_own_older_logs_and_hears_of_it() {
    let shop = Shop::open_with(&["--log-megabytes", "6"]).await;
    let _executors = ["shop", "loud"].map(|app| serve(logger(&shop, app)));
    let receiver = Receiver::channel(&shop.api(), "on-call").await;
    shop.api().put("/api/v1/apps/loud/settings", json!({"alerts": ["on-call"]})).await.success();
    let spared = [
        logged(&shop, "shop/monthly", 2).await,
        logged(&shop, "loud/monthly", 4).await,
        logged(&shop, "loud/busy", 3).await,
    ];
    let mut flood = Vec::new();
    for _ in 0..24 {
        flood.push(logged(&shop, "loud/busy", 600).await);
    }

    for (run, lines) in spared.iter().zip([2, 4, 3]).chain([(&flood[23], 600)]) {
        let printed = shop.jetjob(&format!("run logs {run}")).await.success();
        let numbers = Vec::from_iter(printed.stdout.lines().map_while(|line| line.trim().parse::<u32>().ok()));
        assert_eq!((numbers, &*printed.stderr), (Vec::from_iter(0..lines), ""));
    }
    assert_refused(
        &shop.jetjob(&format!("run logs {}", flood[0])).await,
        3,
        &["are gone", "the app loud had the most"],
    );
    told(&shop, "loud", "has the most logs").await;
    let run = shop.api().run(&flood[23]).await.unwrap();
    assert_eq!(Vec::from_iter(run.warnings.iter().map(|warning| warning.code)), [Code::OverShare]);
    assert_eq!(shop.api().run(&spared[0]).await.unwrap().warnings, []);
    let notice = eventually("an alert", async || {
        let notices = receiver.received().into_iter().flat_map(|it| it.body["notices"].as_array().cloned().unwrap());
        notices.into_iter().find(|notice| notice["kind"] == AlertKind::OverShare.to_string())
    })
    .await;
    assert_says(&notice.to_string(), &["loud is taking more than its share", "--log-megabytes"]);

    shop.jetjob("app quota loud --log-megabytes 1").await.success();
    told(&shop, "loud", "more than its quota of 1 MiB").await;
    eventually("its use to fall", async || (app(&shop, "loud").await.usage.log_bytes <= 1 << 20).then_some(())).await;
    assert_eq!(shop.api().logs(&spared[1]).await.len(), 4);
    assert_says(&shop.jetjob("app list").await.stdout, &["LOGS", " of 1 MiB"]);
}

#[tokio::test]
async fn logs_go_on_when_another_admin_lowers_their_limit() {
    let shop = Shop::open().await;
    let _executor = serve(logger(&shop, "loud"));
    let stream = async_nats::jetstream::new(shop.nats().client().await);
    let mut config = stream.get_stream("JETJOB_LOGS").await.unwrap().cached_info().config.clone();
    config.max_bytes = 6 << 20;
    stream.update_stream(config).await.unwrap();
    let mut last = String::new();
    for _ in 0..14 {
        last = logged(&shop, "loud/busy", 600).await;
    }
    eventually("the last log", async || (shop.api().logs(&last).await.len() == 600).then_some(())).await;
}

#[tokio::test]
async fn a_quota_of_runs_holds_across_partitions_and_admins_and_loses_none() {
    let shop = Shop::open().await;
    let other = shop.admin().start().await;
    shop.jetjob("app quota shop --runs-per-second 10").await.success();
    eventually("both admins to have it, and partitions", async || {
        let (apps, cluster) =
            (other.api().get("/api/v1/apps").await.body, other.api().get("/api/v1/cluster").await.body);
        let owned = cluster["owners"].as_array()?.iter().filter(|owner| **owner == cluster["admin"]).count();
        (apps["items"][0]["quotas"]["runs_per_second"] == 10 && owned == 2).then_some(())
    })
    .await;
    let starts = Arc::new(Mutex::new(Vec::new()));
    let noted = starts.clone();
    let _executor = serve(shop.embedded("one").handler("note", move |_| {
        noted.lock().unwrap().push(Timestamp::now());
        async { Ok(()) }
    }));
    shop.online(1).await;
    let at = Timestamp::now() + 3000;
    let jobs = Vec::from_iter(
        (0..130).map(|number| job(&format!("job-{number}"), json!({"handler": "note", "schedule": {"at": at}}))),
    );
    shop.api().post("/api/v1/apply", json!({"jobs": jobs})).await.success();

    eventually("a run to say why it waits", async || {
        let waiting = shop.api().get("/api/v1/runs?status=waiting").await.text;
        waiting.contains("is at its quota of 10 runs a second").then_some(())
    })
    .await;
    told(&shop, "shop", "wants more than its quota of 10").await;
    eventually("all to run", async || (starts.lock().unwrap().len() == 130).then_some(())).await;
    // The admins need a beat or two to hear of each other.
    let starts = starts.lock().unwrap();
    assert!(starts[129] - starts[0] > 8000, "{starts:?}");
}

#[tokio::test]
async fn a_quota_of_jobs_refuses_only_what_adds_one_past_it() {
    let shop = Shop::open().await;
    let (api, plain) = (shop.api(), json!({"handler": "mark"}));
    shop.save("one", plain.clone()).await;
    api.put_job(json!({"app": "other", "name": "moved", "handler": "mark"})).await;
    assert_says(&shop.jetjob("app quota shop --jobs 2").await.success().stdout, &["jobs", "2", "none"]);
    shop.save("two", plain.clone()).await;
    let several = json!({"jobs": [job("one", plain.clone()), job("three", plain.clone())]});
    for refusal in [
        api.put("/api/v1/apps/shop/jobs/three", plain.clone()).await,
        api.post("/api/v1/plan", several.clone()).await,
        api.post("/api/v1/apply", several.clone()).await,
        api.post("/api/v1/apps/other/jobs/moved/rename", json!({"to": "shop/moved"})).await,
    ] {
        assert_eq!((refusal.status, &refusal.body["code"]), (409, &json!("over_quota")), "{}", refusal.text);
        assert_says(&refusal.text, &["would have 3 jobs, and its quota is 2"]);
    }
    api.post("/api/v1/apply", json!({"jobs": several["jobs"], "prune": ["shop"]})).await.success();
    shop.jetjob("app quota shop --jobs 1").await.success();
    shop.save("one", json!({"handler": "edited"})).await;
    told(&shop, "shop", "has 2 jobs, and its quota is 1").await;
    assert_refused(&shop.jetjob("app quota shop --runs-per-second 0").await, 2, &["at least 1"]);
    shop.jetjob("app quota shop --jobs None").await.success();
    shop.save("four", plain).await;
    assert_says(&shop.jetjob("audit").await.stdout, &["app.quotas"]);
}

#[tokio::test]
async fn floods_are_named_and_write_next_to_nothing_while_another_app_runs_on() {
    let (shop, _executors) = Shop::with(["one"]).await;
    shop.save_script("quiet", "mark ran", json!({})).await;
    let client = shop.nats().client().await;
    let journal = async || {
        let stream = async_nats::jetstream::new(client.clone()).get_stream(subjects::JOURNAL_STREAM).await.unwrap();
        stream.cached_info().state.messages
    };
    let (before, sender) = (journal().await, client.clone());
    let sent = Arc::new(Mutex::new(0_u64));
    let counted = sent.clone();
    let flood = tokio::spawn(async move {
        for number in 1_u64.. {
            let attempt = format!("0-{number}-0-0");
            let result = json!({"attempt": attempt, "nonce": 1, "outcome": "succeeded"});
            for (subject, payload) in [
                (subjects::callback("loud", 0), json!({"executor": "flood", "results": [result]})),
                (
                    subjects::start("loud", 0),
                    json!({"executor": "flood", "name": "flood", "nonce": number, "free": 1, "start": [attempt]}),
                ),
                (
                    subjects::heartbeat("loud", "flood"),
                    json!({"format": 1, "name": "flood", "handlers": [], "slots": 1, "free": 1}),
                ),
            ] {
                sender
                    .publish_with_reply(subject, "jetjob.inbox.loud.flood", payload.to_string().into())
                    .await
                    .unwrap();
            }
            *counted.lock().unwrap() += 1;
            tokio::time::sleep(Duration::from_micros(500)).await;
        }
    });
    for kind in ["start requests", "results", "heartbeats"] {
        told(&shop, "loud", &format!("a flood of {kind}")).await;
    }
    shop.run_until("quiet", Status::Succeeded).await;
    flood.abort();
    let (written, sent) = (journal().await - before, *sent.lock().unwrap());
    assert!(written < sent, "{written} entries for {sent} messages of each kind");
    assert_eq!(shop.marks("quiet").len(), 1);
}
