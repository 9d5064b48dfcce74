//! A job keeps its identity under another name, and in another app.

use jetjob_api::{Backfilled, JobView, Page, Run, Status, Version};
use jetjob_protocol::Timestamp;
use jetjob_testkit::{Api, eventually, json};

use crate::advice::FAILS_UNTIL_MENDED;
use crate::roles::with_roles;
use crate::shop::*;

/// Oldest first.
async fn versions(shop: &Shop, job: &str) -> Vec<Version> {
    let page: Page<Version> = shop.api().get(&format!("{}/versions", Api::job_path(job))).await.success().parse();
    page.items.into_iter().rev().collect()
}

#[tokio::test]
async fn a_busy_job_moves_to_another_app_with_every_tick_once_and_its_running_attempt_finishes() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let _other = shop.executor("books", "b").start();
    shop.api().wait_for_executors("books", 1).await;
    let source = "JETJOB_JOB=any/tick; mark start; echo on $JETJOB_EXECUTOR; [ ! -e slow.gate ] || hold go; mark end";
    shop.save_script("tick", source, json!({"schedule": {"every": "300ms"}, "max_waiting": 1000})).await;
    let began = shop.wait_for_marks("tick", 4).await.remove(0);
    shop.open_gate("slow");
    shop.runs("tick", |runs| runs.iter().filter(|run| run.status == Status::Waiting).count() >= 3).await;

    let guest = with_roles(&shop.api(), "guest", json!({"shop": "admin"})).await;
    assert_eq!(guest.post("/api/v1/apps/shop/jobs/tick/rename", json!({"to": "books/tock"})).await.status, 403);
    assert_says(&shop.jetjob("job rename shop/tick books/tock").await.success().stdout, &["renamed to books/tock"]);
    shop.open_gate("go");
    shop.wait_for_tick_after("tick", Timestamp::now() + 500).await;
    shop.jetjob("app pause books").await.success();
    let runs = shop.api().wait_for_runs("books/tock", |runs| runs.iter().all(|run| run.status.has_ended())).await;

    let marks = shop.marks("tick");
    assert!(marks.chunks(2).all(|pair| pair[0].run == pair[1].run), "no two runs overlap: {marks:#?}");
    assert!(marks.windows(3).all(|three| three[2].due.unwrap() - three[0].due.unwrap() == 300), "{marks:#?}");
    assert!(marks.iter().all(|mark| mark.key == format!("shop/tick/{}/0", mark.due.unwrap())), "{marks:#?}");
    assert_eq!(shop.places("tick").trim_start_matches('a').trim_start_matches('b'), "");
    assert_eq!(runs.len() * 2, marks.len());
    assert!(runs.iter().all(|run| (run.status, &run.app[..]) == (Status::Succeeded, "books")), "{runs:#?}");
    for (id, line) in [(began.run.clone(), "on a\n"), (runs[0].id.to_string(), "on b\n")] {
        assert_eq!(shop.jetjob(&format!("run logs {id}")).await.stdout, line);
    }

    let in_app = async |app| {
        shop.api().get(&format!("/api/v1/runs?app={app}&limit=1000")).await.parse::<Page<Run>>().items.len()
    };
    assert_eq!([in_app("shop").await, in_app("books").await], [0, runs.len()]);
    assert_eq!(guest.get(&format!("/api/v1/runs/{}", began.run)).await.status, 403);
    let backfill =
        format!("job backfill books/tock --from {} --to {} --json", began.due.unwrap(), runs[0].scheduled_at.unwrap());
    let counts: Backfilled = shop.jetjob(&backfill).await.success().json();
    assert_eq!((counts.queued, counts.succeeded), (0, runs.len() as u64));
    // Deleted, its history stays in the app that it moved to.
    shop.jetjob("job delete books/tock").await.success();
    let refusal = guest.put(&Api::job_path("shop/tick"), json!({"handler": "x"})).await;
    assert!(refusal.status == 409 && !refusal.text.contains("books"), "{}", refusal.text);
    shop.api().put(&Api::job_path("books/tock"), json!({"handler": "x"})).await.success();
    assert_eq!(shop.api().runs("books/tock").await.len(), runs.len());
}

#[tokio::test]
async fn renamed_from_keeps_versions_pause_failures_and_parents_and_plan_notices_a_rename_without_it() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let write = |name: &str, from: Option<&str>, child: &str| {
        let (script, schedule) = (shell(FAILS_UNTIL_MENDED), json!({"cron": "0 0 1 1 *"}));
        let own = json!({"name": name, "renamed_from": from, "script": script, "schedule": schedule});
        let parent = json!({"name": "parent", "script": shell("true"), "children": [child]});
        std::fs::write(shop.path("jobs.json"), json!({"defaults": {"app": "shop"}, "jobs": [parent, own]}).to_string())
            .unwrap();
    };
    write("old", None, "old");
    shop.jetjob("apply -f jobs.json").await.success();
    let failed = shop.run_until("old", Status::Failed).await;
    shop.jetjob("job pause shop/old --note audit").await.success();

    write("new", None, "new");
    let plan = shop.jetjob("plan -f jobs.json --prune=shop").await.success();
    assert_says(&plan.stderr, &["looks like a rename of shop/old", "renamed_from: shop/old"]);
    assert!(!plan.stderr.contains("done twice"), "{plan:#?}");
    write("new", Some("old"), "new");
    assert_says(
        &shop.jetjob("plan -f jobs.json --prune=shop").await.success().stdout,
        &["rename shop/new", "1 to rename, 0 to delete"],
    );
    assert_says(&shop.jetjob("apply -f jobs.json --prune=shop").await.success().stdout, &["shop/new renamed"]);
    assert_eq!(shop.jetjob("apply -f jobs.json --prune=shop").await.success().stdout.matches("unchanged").count(), 2);

    assert_refused(&shop.jetjob("job show shop/old").await, 3, &["renamed to shop/new"]);
    write("old", None, "old");
    assert_refused(&shop.jetjob("apply -f jobs.json").await, 2, &["renamed to shop/new"]);
    assert_refused(&shop.jetjob("job rename shop/new parent").await, 4, &["already"]);
    shop.jetjob("job rename shop/new newer").await.success();
    shop.admin.stop().await;
    shop.admin.wipe();
    shop.admin.restart().await;

    let view = async |name: &str| -> JobView { shop.api().get(&Api::job_path(name)).await.success().parse() };
    assert_eq!(view("shop/newer").await.pause.unwrap().note.unwrap(), "audit");
    assert_eq!(view("shop/parent").await.job.children, ["shop/newer".parse().unwrap()]);
    assert_eq!(
        Vec::from_iter(versions(&shop, "shop/newer").await.into_iter().map(|it| it.job.unwrap().name)),
        ["old", "old", "new", "newer"]
    );
    let cycle = json!({"handler": "x", "children": ["parent"]});
    assert_says(
        &shop.api().put(&Api::job_path("shop/newer"), cycle).await.text,
        &["shop/newer -> shop/parent -> shop/newer"],
    );
    shop.open_gate("mended");
    shop.jetjob("run rerun --unresolved --job shop/newer --wait").await.success();
    shop.run_until("parent", Status::Succeeded).await;
    assert_eq!(shop.wait_for_marks("newer", 2).await[0].key, format!("{}/0", failed.id));

    shop.jetjob("job rename shop/newer old").await.success();
    eventually("three runs", async || (shop.api().runs("shop/old").await.len() == 3).then_some(())).await;
    assert_eq!(shop.api().get("/api/v1/cluster").await.body["malformed_messages"], 0);
}

#[tokio::test]
async fn pauses_and_resumes_push_no_edit_out() {
    let shop = Shop::open().await;
    let first = shop.save("sync", json!({"handler": "h", "params": "first"})).await.revision;
    shop.save("sync", json!({"handler": "h", "params": "second"})).await;
    for action in ["pause", "resume"].repeat(20) {
        shop.api().post(&format!("/api/v1/apps/shop/jobs/sync/{action}"), json!({})).await.success();
    }
    let versions = versions(&shop, "shop/sync").await;
    assert_eq!((versions.len(), versions[0].revision, &versions[1].differences[0].field[..]), (34, first, "params"));
    shop.jetjob(&format!("job restore shop/sync {first}")).await.success();
    assert_says(&shop.jetjob("job show shop/sync").await.stdout, &["params: first"]);
}

#[tokio::test]
async fn a_rename_takes_no_deleted_jobs_name_holds_none_when_refused_and_keeps_an_apps_pause() {
    let shop = Shop::open().await;
    for (name, children) in [("gone", json!([])), ("child", json!([])), ("parent", json!(["child"]))] {
        shop.save(name, json!({"handler": "h", "children": children})).await;
    }
    shop.jetjob("job delete shop/gone").await.success();
    assert_refused(&shop.jetjob("job rename shop/child gone").await, 4, &["a deleted one"]);

    let cycle = json!({"handler": "h", "renamed_from": "child", "children": ["parent"]});
    assert_says(&shop.api().put(&Api::job_path("shop/free"), cycle).await.text, &["cycle"]);
    shop.save("free", json!({"handler": "h"})).await;
    let both = json!({"jobs": [job("free", json!({"handler": "h", "renamed_from": "child"}))]});
    assert_says(&shop.api().post("/api/v1/plan", both).await.text, &["there is a job shop/free already"]);

    shop.jetjob("app pause shop").await.success();
    assert_says(&shop.jetjob("job rename shop/free books/free").await.success().stderr, &["the paused app shop"]);
    assert_eq!(shop.api().get(&Api::job_path("books/free")).await.body["paused"], true);
}
