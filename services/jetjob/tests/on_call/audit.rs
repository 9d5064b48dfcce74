//! The audit trail.

use std::collections::BTreeSet;

use futures_util::StreamExt;
use jetjob_api::{AuditEntry, Page, Status};
use jetjob_testkit::{Api, Method, json};

use crate::shop::*;

/// Oldest first.
async fn trail(api: &Api, query: &str) -> Vec<AuditEntry> {
    let (mut entries, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(at) = cursor {
        let page: Page<AuditEntry> = api.get(&format!("/api/v1/audit?{query}&cursor={at}")).await.success().parse();
        entries.extend(page.items);
        cursor = page.next_cursor;
    }
    entries.into_iter().rev().collect()
}

#[tokio::test]
async fn it_tells_who_changed_or_ran_what_with_before_and_after() {
    let (shop, _) = Shop::with(["one"]).await;
    let token = shop.api().post("/api/v1/tokens", json!({"name": "ci", "roles": {"shop": "editor"}})).await;
    let (ci, path) = (shop.api().with_token(token.body["token"].as_str()), Api::job_path("shop/held"));
    let first = shop.save_script("held", "hold never", json!({"retries": 1})).await.revision;
    for _ in 0..2 {
        ci.put(&path, json!({"script": shell("hold never"), "retries": 2})).await.success();
    }
    let run = ci.run_now_with("shop/held", json!({"params": "west", "note": "left out"})).await;
    assert_eq!(shop.until(&run, Status::Running).await.by_hand.unwrap().by, "token:ci");
    for route in
        [format!("/api/v1/runs/{run}/kill"), format!("{path}/pause"), format!("{path}/versions/{first}/restore")]
    {
        ci.post(&route, json!({})).await.success();
    }
    let restored = ci.get(&path).await.body;
    assert_eq!((&restored["retries"], &restored["paused"]), (&json!(1), &json!(true)));
    assert_eq!(ci.put(&path, json!({"retrys": 1})).await.status, 422);
    ci.delete(&path).await.success();

    let entries = trail(&shop.api(), "target=shop/held&limit=2").await;
    let told = Vec::from_iter(entries.iter().map(|entry| format!("{} {}", entry.by, entry.action)));
    let by_ci = ["job.update", "job.run", "run.kill", "job.pause", "job.restore", "job.delete"]
        .map(|it| format!("token:ci {it}"));
    assert_eq!((&told[0][..], &told[1..]), ("root job.create", &by_ci[..]));
    assert_eq!(json!(entries[1].differences), json!([{"field": "retries", "before": 1, "after": 2}]));
    assert_eq!(entries[2].run_id.unwrap().to_string(), run);
    assert_says(&json!(entries[2].differences).to_string(), &["west", "left out"]);
    assert_says(&json!(entries[6].differences).to_string(), &["hold never"]);
}

#[tokio::test]
async fn a_large_apply_is_on_record_job_by_job() {
    let shop = Shop::open().await;
    let script = json!({"language": "shell", "source": "\u{1}".repeat(100_000)});
    let mut jobs = Vec::from_iter((0..1100).map(|number| job(&format!("job-{number}"), json!({"handler": "mark"}))));
    jobs.extend((0..4).map(|number| job(&format!("large-{number}"), json!({"script": script}))));
    shop.api().post("/api/v1/apply", json!({"jobs": jobs})).await.success();
    shop.api().post("/api/v1/apply", json!({"jobs": jobs[..1100], "prune": ["shop"]})).await.success();

    let entries = trail(&shop.api(), "limit=700").await;
    let created = jobs.iter().map(|job| format!("job.create shop/{}", job["name"].as_str().unwrap()));
    let deleted = sorted((0..4).map(|number| format!("job.delete shop/large-{number}")));
    assert!(entries.iter().map(|entry| format!("{} {}", entry.action, entry.target)).eq(created.chain(deleted)));
}

#[tokio::test]
async fn an_admin_that_is_killed_in_an_apply_leaves_no_job_without_its_record() {
    let shop = Shop::open().await;
    let mut written = shop.nats().client().await.subscribe("$KV.jetjob_jobs.shop.job-1500").await.unwrap();
    let jobs = Vec::from_iter((0..4000).map(|number| job(&format!("job-{number}"), json!({"handler": "mark"}))));
    let api = shop.api();
    let request = api.request(Method::POST, "/api/v1/apply").json(&json!({"jobs": jobs}));
    let kill = async {
        written.next().await;
        shop.admin.kill();
    };
    assert!(tokio::join!(api.try_send(request), kill).0.is_err());

    shop.admin.restart().await;
    let cut_short = trail(&api, "limit=1000").await;
    assert_eq!(cut_short.iter().filter(|entry| entry.unconfirmed).count(), 1000);
    api.post("/api/v1/apply", json!({"jobs": jobs})).await.success();
    let recorded = BTreeSet::from_iter(trail(&api, "limit=1000").await.into_iter().map(|entry| entry.target));
    assert_eq!(recorded.len(), 4000);
}

#[tokio::test]
async fn with_no_record_there_is_no_change() {
    let shop = Shop::open().await;
    shop.save("kept", json!({"handler": "mark"})).await;
    let jetstream = async_nats::jetstream::new(shop.nats().client().await);
    let mut config = jetstream.get_stream("JETJOB_AUDIT").await.unwrap().cached_info().config.clone();
    config.max_message_size = 1;
    jetstream.update_stream(config).await.unwrap();

    let (api, path) = (shop.api(), Api::job_path("shop/kept"));
    for answer in [
        api.delete(&path).await,
        api.post(&format!("{path}/runs"), json!({})).await,
        api.post("/api/v1/apps/shop/pause", json!({})).await,
        api.post("/api/v1/apply", json!({"jobs": [], "prune": ["shop"]})).await,
        api.post("/api/v1/tokens", json!({"name": "ci", "roles": {"shop": "editor"}})).await,
    ] {
        assert_eq!(answer.status, 503);
        assert_says(&answer.text, &["nothing was changed", "audit trail"]);
    }
    let state = shop.state("kept").await;
    assert_eq!((state.waiting, state.app_paused), (0, false));
    assert_eq!(api.get("/api/v1/tokens").await.body["items"], json!([]));
}

#[tokio::test]
async fn logins_are_on_record_also_those_that_fail_but_not_what_was_typed() {
    let shop = Shop::open().await;
    shop.api().put("/api/v1/users/ann", json!({"password": "correct horse", "roles": {"*": "viewer"}})).await.success();
    let nobody = shop.api().with_token(None);
    for body in [
        json!({"user": "ann", "password": "correct horse"}),
        json!({"user": "ann", "password": "wrong horse"}),
        json!({"user": "correcthorse", "password": "ann"}),
        json!({"token": "horse"}),
    ] {
        nobody.send(nobody.request(Method::POST, "/api/v1/login").header("X-Requested-With", "test").json(&body)).await;
    }
    let entries = trail(&shop.api(), "").await;
    let told =
        Vec::from_iter(entries[1..].iter().map(|entry| format!("{} {} {}", entry.by, entry.action, entry.target)));
    let failed = ["ann", "(unknown user)", "(token)"].map(|target| format!("(nobody) login.failed {target}"));
    assert_eq!((&told[0][..], &told[1..]), ("ann login ann", &failed[..]));
    assert!(!json!(entries).to_string().contains("horse"));
}
