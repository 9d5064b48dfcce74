//! Searching runs, killing all that match, and what a new admin finds.

use jetjob_api::{Killed, Resolution, Run, RunPage, Status};
use jetjob_jetstream::subjects::{HISTORY_STREAM, JOURNAL_STREAM};
use jetjob_sdk::{Context, Executor, NatsOptions};
use jetjob_testkit::{eventually, json};

use crate::roles::with_roles;
use crate::shop::*;

#[tokio::test]
async fn runs_are_found_by_their_words_and_all_that_match_are_killed_after_a_preview() {
    let (shop, _executors) = Shop::with(["worker-a"]).await;
    let (api, ann) = (shop.api(), with_roles(&shop.api(), "ann", json!({"shop": "operator"})).await);
    shop.save_script("report", "echo SocketTimeoutException; exit 1", json!({"params": "region=East"})).await;
    shop.save_script("sync", "mark ran; hold never", json!({})).await;
    api.put_job(json!({"app": "other", "name": "idle", "handler": "none"})).await;
    let failed = shop.run_until("report", Status::Failed).await.id.to_string();
    let running = ann.run_now_with("shop/sync", json!({"params": "batch 7", "note": "对账 for 100%"})).await;
    shop.until(&running, Status::Running).await;
    let waiting = [api.run_now_with("shop/sync", json!({"params": "batch 7"})).await, shop.run("sync").await];
    let elsewhere = api.run_now_with("other/idle", json!({"params": "batch 7"})).await;

    let found = async |flags: &[&str]| {
        let runs: Vec<Run> = shop.cli(&[&["run", "list", "--json"], flags].concat()).await.success().json();
        Vec::from_iter(runs.iter().map(|run| run.id.to_string()))
    };
    assert_eq!(found(&["--search", "timeout EAST"]).await, [&*failed]);
    assert_eq!(found(&["--search", "对账 100%"]).await, [&*running]);
    assert_eq!(found(&["--search", "batch 7"]).await, [&*elsewhere, &waiting[0], &running]);
    assert_eq!(found(&["--executor", "worker-a"]).await, [&*running, &failed]);
    let by = api.run(&running).await.unwrap().by_hand.unwrap().by;
    assert_eq!(found(&["--by", &by]).await, [&*running]);
    assert_eq!(found(&["--search", "%_"]).await, [""; 0]);

    let preview = shop.jetjob("run kill --all --search batch --dry-run").await.success();
    assert_says(&preview.stdout, &["shop/sync", "other/idle", "would kill 2 waiting and 1 running", "--to 20"]);
    assert_eq!(found(&["--status", "cancelled"]).await, [""; 0]);
    assert_eq!(ann.post("/api/v1/runs/kill", json!({})).await.status, 422);
    assert_refused(&shop.jetjob("run kill --all --status failed").await, 2, &["waiting or running"]);
    let killed: Killed = ann.post("/api/v1/runs/kill?q=batch", json!({"all": true})).await.success().parse();
    assert_eq!((killed.waiting, killed.running), (1, 1));
    for run in [&running, &waiting[0]] {
        assert_says(why(&shop.until(run, Status::Cancelled).await), &["ann"]);
    }
    shop.until(&waiting[1], Status::Running).await;
    assert_eq!(
        Vec::from_iter(shop.wait_for_marks("sync", 2).await.into_iter().map(|mark| mark.run)),
        [running, waiting[1].clone()]
    );
    assert_eq!(api.run(&elsewhere).await.unwrap().status, Status::Waiting);
    shop.jetjob("run kill --all --app shop").await.success();
    shop.until(&waiting[1], Status::Cancelled).await;
}

/// Runs of `loud/busy`, with 16 KiB of result each.
pub async fn fill(shop: &Shop, jobs: usize, is_enough: impl AsyncFn() -> bool) {
    let answer = async |_: Context| Ok(String::from_iter(std::iter::repeat_with(fastrand::alphanumeric).take(16_000)));
    let _executor = serve(
        Executor::new("loud", NatsOptions::at(&shop.nats_url())).data_dir(shop.path("loud")).handler("answer", answer),
    );
    let job = |number| json!({"app": "loud", "name": format!("busy-{number}"), "handler": "answer", "schedule": {"delay": "1s"}});
    shop.api().post("/api/v1/apply", json!({"jobs": Vec::from_iter((0..jobs).map(job))})).await.success();
    eventually("the loud app to have run enough", async || is_enough().await.then_some(())).await;
    shop.api().post("/api/v1/apps/loud/pause", json!({})).await.success();
}

pub async fn state(shop: &Shop, stream: &str) -> async_nats::jetstream::stream::State {
    let stream = async_nats::jetstream::new(shop.nats().client().await).get_stream(stream).await.unwrap();
    stream.cached_info().state.clone()
}

/// Five runs, of which the first has failed and is dismissed, and the second has failed.
async fn quiet_history(shop: &Shop) -> Vec<Run> {
    shop.save_script("monthly", "echo $JETJOB_PARAMS; [ $JETJOB_PARAMS = fine ]", json!({})).await;
    for params in ["dismissed", "open", "fine", "fine", "fine"] {
        let id = shop.api().run_now_with("shop/monthly", json!({"params": params})).await;
        shop.api().wait_for_run(&id, |run| run.status.has_ended()).await;
    }
    shop.api().runs("shop/monthly").await
}

#[tokio::test]
async fn a_busy_app_pushes_no_run_of_another_out_of_an_index_or_out_of_nats() {
    let shop = Shop::open_with(&["--journal-megabytes", "6", "--index-megabytes", "6"]).await;
    let _executor = shop.executor("shop", "one").start();
    let oldest = quiet_history(&shop).await[4].id;
    shop.api().put_job(json!({"app": "loud", "name": "monthly", "handler": "answer"})).await;
    let rare = shop.api().run_now_with("loud/monthly", json!({})).await;
    shop.save_script("long", "hold open", json!({})).await;
    let long = shop.run_until("long", Status::Running).await.id;
    let last = state(&shop, JOURNAL_STREAM).await.last_sequence;
    fill(&shop, 80, async || state(&shop, JOURNAL_STREAM).await.first_sequence > last).await;
    // The archive has the failure already, and must learn of this too.
    shop.api().post(&format!("/api/v1/runs/{oldest}/dismiss"), json!({"note": "not needed"})).await.success();
    let is_dismissed = |runs: &[Run]| matches!(runs[4].resolution, Some(Resolution::Dismissed { .. }));
    let quiet = shop.api().wait_for_runs("shop/monthly", is_dismissed).await;
    let last = state(&shop, JOURNAL_STREAM).await.last_sequence;
    assert!(quiet[3].unresolved);
    shop.api().post("/api/v1/apps/loud/resume", json!({})).await.success();
    fill(&shop, 80, async || {
        let is_told = shop.api().get("/api/v1/doctor?app=loud").await.text.contains("has the most history");
        let archive = state(&shop, HISTORY_STREAM).await;
        let has_given_way = is_told && archive.messages < archive.last_sequence;
        has_given_way && state(&shop, JOURNAL_STREAM).await.first_sequence > last
    })
    .await;
    // The journal has lost its beginning, so the archive must learn of its end.
    let stream = async_nats::jetstream::new(shop.nats().client().await).get_stream(HISTORY_STREAM).await.unwrap();
    let last_of_shop = async || stream.get_last_raw_message_by_subject("jetjob.history.shop").await.unwrap().sequence;
    let before = last_of_shop().await;
    shop.open_gate("open");
    eventually("the archive to have the long run", async || (last_of_shop().await > before).then_some(())).await;

    assert_eq!(shop.api().runs("shop/monthly").await, quiet);
    let newcomer = shop.admin().start().await;
    eventually("its index", async || newcomer.api().run(oldest).await).await;
    newcomer.api().wait_for_runs("shop/monthly", |runs| runs == quiet).await;
    for run in [rare, long.to_string()] {
        newcomer.api().wait_for_run(&run, |run| run.status == Status::Succeeded && run.attempts.len() == 1).await;
    }
}

#[tokio::test]
async fn a_new_admin_answers_for_recent_runs_first_and_ends_up_with_all() {
    let shop = Shop::open().await;
    let _executor = shop.executor("shop", "one").start();
    let quiet = quiet_history(&shop).await;
    shop.save_script("held", "hold open", json!({})).await;
    let held = shop.run_until("held", Status::Running).await;
    fill(&shop, 200, async || state(&shop, JOURNAL_STREAM).await.bytes > 26 << 20).await;

    let newcomer = shop.admin().start().await;
    newcomer.wait_for_output("has the recent runs, and is loading older ones").await;
    // Whatever it answers meanwhile is complete, or says that it is not.
    eventually("it to have all", async || {
        let answer = newcomer.api().get("/api/v1/runs?app=shop").await;
        let page: RunPage = (answer.status != 503).then(|| answer.parse())?;
        assert_eq!(page.items[0].id, held.id);
        page.warnings.is_empty().then(|| assert_eq!(page.items[1..], quiet))
    })
    .await;
    shop.open_gate("open");
    newcomer.api().wait_for_status(held.id, Status::Succeeded).await;
    assert!(!newcomer.data_dir().join("recent.sqlite").exists());
}

#[tokio::test]
async fn a_failure_that_outlasts_its_neighbours_can_be_rerun_once_more() {
    let shop = Shop::open_with(&["--index-megabytes", "2"]).await;
    let _executor = shop.executor("loud", "one").start();
    let script = json!({"language": "shell", "source": "[ $JETJOB_PARAMS = fine ]"});
    shop.api().put_job(json!({"app": "loud", "name": "monthly", "script": script})).await;
    let run = async |params| {
        let id = shop.api().run_now_with("loud/monthly", json!({"params": params})).await;
        shop.api().wait_for_run(&id, |run| run.status.has_ended()).await.id
    };
    let failed = run("bad").await;
    let rerun = async || {
        let rerun: Run = shop.api().post(&format!("/api/v1/runs/{failed}/rerun"), json!({})).await.success().parse();
        shop.api().wait_for_status(rerun.id, Status::Failed).await.id
    };
    let first = rerun().await;
    let cut_past = run("fine").await;
    for _ in 0..3 {
        run("fine").await;
    }
    fill(&shop, 80, async || shop.api().run(cut_past).await.is_none()).await;
    assert!(shop.api().run(first).await.is_some());
    assert_ne!(rerun().await, first);
}
