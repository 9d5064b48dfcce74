//! What `why` says of ticks that ran, ran "twice" and did not run.

use jetjob_api::{Cause, Status, Why};
use jetjob_protocol::Timestamp;
use jetjob_testkit::{eventually, json};

use crate::shop::*;

fn whole(why: &Why) -> String {
    let story = why.story.iter().map(|sentence| &sentence.text);
    Vec::from_iter([&why.summary].into_iter().chain(story).chain(&why.advice).cloned()).join("\n")
}

impl Shop {
    async fn ask(&self, route: &str) -> Why {
        let joint = if route.contains('?') { '&' } else { '?' };
        let why: Why = self.api().get(&format!("/api/v1/{route}")).await.success().parse();
        let chinese: Why = self.api().get(&format!("/api/v1/{route}{joint}lang=zh")).await.success().parse();
        assert!(whole(&chinese).lines().all(|line| !line.is_ascii()), "{chinese:#?}");
        println!("{}\n{}\n", whole(&why), whole(&chinese));
        why
    }

    async fn why_at(&self, name: &str, at: Timestamp) -> Why {
        self.ask(&format!("apps/shop/jobs/{name}/why?at={at}")).await
    }

    async fn why_run(&self, id: impl std::fmt::Display) -> Why {
        self.ask(&format!("runs/{id}/why")).await
    }

    /// Runs the command that the advice ends with.
    async fn follow(&self, why: &Why) {
        let command = why.advice.last().unwrap().split('`').nth(1).unwrap();
        self.jetjob(command.strip_prefix("jetjob ").unwrap()).await.success();
    }
}

async fn wait_until(time: Timestamp) {
    eventually(&format!("{time} to pass"), async || (Timestamp::now() > time).then_some(())).await;
}

/// A schedule whose only near tick is in a few seconds.
fn soon() -> (Timestamp, serde_json::Value) {
    let due = Timestamp(Timestamp::now().0 / 1000 * 1000 + 5000);
    (due, json!({"every": "1h", "start": due}))
}

#[tokio::test]
async fn twice_is_told_apart_as_a_retry_a_shard_a_run_by_hand_or_a_second_job() {
    let (shop, _) = Shop::with(["one", "two"]).await;
    let _served = serve(shop.embedded("three"));
    shop.online(3).await;
    let (due, schedule) = soon();
    let jobs = [
        ("plain", "echo plain", json!({"route": "last"})),
        ("retried", "[ $JETJOB_ATTEMPT = 2 ]", json!({"retries": 1, "retry_backoff": "100ms"})),
        ("sharded", "echo sharded", json!({"route": "sharding_broadcast"})),
        ("repeated", "echo repeated", json!({})),
        ("old", "echo moved", json!({})),
        ("new", "echo moved", json!({})),
    ];
    let all = jobs.clone().map(|(name, source, mut settings)| {
        (settings["schedule"], settings["script"]) = (schedule.clone(), shell(source));
        job(name, settings)
    });
    shop.api().post("/api/v1/apply", json!({"jobs": all})).await.success();
    for (name, ..) in jobs {
        shop.runs(name, |runs| runs.first().is_some_and(|run| run.status == Status::Succeeded)).await;
    }
    let request =
        json!({"scheduled_at": due, "force": true, "note": "west was left out", "params": "west", "executor": "one"});
    shop.until(&shop.api().run_now_with("shop/repeated", request).await, Status::Succeeded).await;

    let plain = shop.ask("apps/shop/jobs/plain/why").await;
    let admin = shop.api().get("/api/v1/cluster").await.body["admin"].as_str().unwrap().to_owned();
    assert_eq!((plain.due, &plain.summary), (Some(due), &format!("The run of shop/plain for {due} succeeded.")));
    let told = [
        "was due at",
        &format!("Admin {admin}@"),
        "started on two",
        "route: last",
        "Considered: one, two",
        "three: lacks the handler",
        "only once",
    ];
    assert_says(&whole(&plain), &told);
    for (name, kind, detail) in [
        ("retried", "a retry within the same run", "Attempt 1 failed"),
        ("sharded", "It has 2 shards", "shard 1 (of 2) started on"),
        ("repeated", "that was a run by hand.", "root ran the tick"),
        ("old", "same handler, params and schedule: shop/new", "left over from a move"),
    ] {
        let why = shop.why_at(name, due).await;
        assert!(why.summary.contains(kind) && why.summary.contains("twice") == (name == "repeated"), "{}", why.summary);
        assert_says(&whole(&why), &[detail]);
    }
    assert_says(&whole(&shop.why_at("repeated", due).await), &["west was left out", "had to run on one", "forced"]);
}

#[tokio::test]
async fn a_tick_that_never_ran_is_explained_by_the_edit_and_the_advice_runs_it() {
    let (shop, _) = Shop::with(["one"]).await;
    let (api, before) = (shop.api(), Timestamp::now() - 60_000);
    let token = api.post("/api/v1/tokens", json!({"name": "deploy", "roles": {"shop": "editor"}})).await.success();
    let deploy = api.with_token(token.body["token"].as_str());
    let (due, schedule) = soon();
    let make = |name: &str| job(name, json!({"script": shell(&format!("mark {name}")), "schedule": schedule}));
    let mut in_other_app = make("halted");
    in_other_app["app"] = json!("other");
    api.post("/api/v1/apply", json!({"jobs": [make("paused"), make("moved"), make("deleted"), in_other_app]}))
        .await
        .success();
    let mut moved = make("moved");
    moved["schedule"]["start"] = json!(due + 1_800_000);
    tokio::join!(
        deploy.post("/api/v1/apps/shop/jobs/paused/pause", json!({})),
        deploy.put_job(moved),
        deploy.delete("/api/v1/apps/shop/jobs/deleted"),
        api.post("/api/v1/apps/other/pause", json!({})),
    );
    wait_until(due + 2000).await;
    api.post("/api/v1/apps/other/resume", json!({})).await.success();

    let paused = shop.why_at("paused", due).await;
    assert_says(
        &paused.summary,
        &[&format!("did not run for {due}"), "token:deploy had paused it", "not been resumed"],
    );
    assert_says(
        &shop.ask(&format!("apps/other/jobs/halted/why?at={due}")).await.summary,
        &["Its app had been paused", "until"],
    );
    let told = ["token:deploy changed the job: schedule.start", &format!("would have been due at {due}")];
    assert_says(&whole(&shop.why_at("moved", due).await), &told);
    assert_says(&shop.why_at("deleted", due).await.summary, &["had been deleted"]);
    assert_says(&shop.why_at("paused", before).await.summary, &["no run from before", "root saved"]);
    assert_eq!(
        api.get("/api/v1/apps/shop/jobs/pasued/why").await.body["detail"],
        "there is no job shop/pasued; did you mean shop/paused?"
    );
    let gaps = api.get("/api/v1/apps/other/jobs/halted/gaps").await.body["items"].take();
    assert!(gaps[0]["cause"] == "app_paused" && gaps[0]["until"].is_string() && gaps[1].is_null(), "{gaps}");

    shop.follow(&paused).await;
    assert_eq!(dues(&shop.wait_for_marks("paused", 1).await), [due]);
    shop.idle("paused").await;
    assert_says(&shop.why_at("paused", due).await.summary, &["succeeded"]);
}

#[tokio::test]
async fn an_outage_explains_the_ticks_that_were_skipped_and_the_catch_up() {
    let (shop, _) = Shop::with(["one"]).await;
    shop.save_script("sync", "mark ran", json!({"schedule": {"every": "1s"}, "misfire_after": "3s"})).await;
    shop.wait_for_marks("sync", 1).await;
    shop.admin.kill();
    wait_until(Timestamp::now() + 5000).await;
    shop.admin.restart().await;
    let runs =
        shop.runs("sync", |runs| runs.iter().any(|run| run.cause == Cause::CatchUp && run.status.has_ended())).await;
    let ticks = runs.iter().find_map(|run| run.skipped).unwrap();

    let skipped = shop.why_at("sync", ticks.from + 1400).await;
    let admin = shop.api().get("/api/v1/cluster").await.body["admin"].as_str().unwrap().to_owned();
    assert_eq!(skipped.due, Some(ticks.from + 1000));
    assert_says(&skipped.summary, &["did not run", "skipped", "misfire"]);
    let told =
        ["No admin was working on the job", &format!("Admin {admin}@"), &format!("skipped the {} ticks", ticks.count)];
    assert_says(&whole(&skipped), &told);
    assert_says(&whole(&shop.why_at("sync", ticks.through + 1000).await), &["as a catch-up of the missed tick"]);

    shop.follow(&skipped).await;
    eventually("the backfill", async || dues(&shop.marks("sync")).contains(&ticks.through).then_some(())).await;
    assert_says(&whole(&shop.why_at("sync", ticks.from).await), &["root asked for a backfill"]);
}

#[tokio::test]
async fn a_run_tells_what_it_waited_for_and_a_skip_what_was_in_its_way() {
    let shop = Shop::open().await;
    shop.save_script("serial", "mark ran; hold done", json!({"children": ["child"]})).await;
    shop.save_script("child", "exit 65", json!({})).await;
    let (first, second) = (shop.run("serial").await, shop.run("serial").await);
    assert_says(
        &whole(&shop.why_run(&first).await),
        &["is waiting", "no executor of app shop is online", "executor list"],
    );
    shop.save_script("piling", "true", json!({"schedule": {"every": "1s"}, "max_waiting": 1})).await;
    let skip = shop.runs("piling", |runs| runs.len() > 2).await.pop().unwrap();
    let piling = shop.why_run(skip.id).await;
    assert_says(&piling.summary, &["was skipped", "The oldest run is waiting: no executor"]);
    assert!(matches!(&piling.advice[..], [only] if only.contains("executor list")), "{piling:#?}");
    shop.executor("shop", "one").start();
    let settings = json!({"schedule": {"every": "1s"}, "overlap": "discard_later"});
    shop.save_script("discarding", "hold done", settings).await;
    let runs = shop.runs("discarding", |runs| runs.iter().any(|run| run.skipped.is_some_and(|it| it.count > 1))).await;
    let grown = runs.iter().find_map(|run| run.skipped.filter(|ticks| ticks.count > 1)).unwrap();
    let told = ["skipped", "discard_later", &format!("Run {}, from", runs[0].id), "had not ended"];
    assert_says(&whole(&shop.why_at("discarding", grown.through).await), &told);

    shop.open_gate("done");
    shop.until(&second, Status::Succeeded).await;
    assert_says(&whole(&shop.why_run(&first).await), &["root ran the job by hand", "for an executor that was online"]);
    assert_says(&whole(&shop.why_run(&second).await), &[&format!("for run {first} to end, since overlap is serial")]);
    shop.runs("child", |runs| runs.len() == 2 && runs[1].status == Status::Failed).await;
    let told = ["failed", &format!("its parent shop/serial succeeded, in run {second}"), "jetjob run logs"];
    assert_says(&whole(&shop.ask("apps/shop/jobs/child/why").await), &told);
}

#[tokio::test]
async fn a_period_keeps_its_phase_when_the_version_that_set_it_is_gone() {
    let (shop, _) = Shop::with(["one"]).await;
    let settings = |edit: u32| json!({"schedule": {"every": "1500ms"}, "description": edit.to_string()});
    for edit in 0..40 {
        shop.save_script("edited", "mark ran", settings(edit)).await;
    }
    let due = dues(&shop.wait_for_tick_after("edited", Timestamp::now()).await).pop().unwrap();
    assert_eq!(shop.why_at("edited", due + 1499).await.due, Some(due));
}
