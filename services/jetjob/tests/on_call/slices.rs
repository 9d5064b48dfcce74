//! Admins that each index a part of the runs answer as one that has all.

use jetjob_api::{Killed, Resolution, Run, RunPage, Stage, Status};
use jetjob_jetstream::subjects::JOURNAL_STREAM;
use jetjob_protocol::{JobKey, Timestamp};
use jetjob_testkit::{Admin, Api, eventually, json};
use serde_json::Value;

use crate::history::{fill, state};
use crate::receiver::Receiver;
use crate::shop::*;

/// The shop's admin has the first slice of two, and the second is returned.
async fn in_two(args: &[&str]) -> (Shop, Admin) {
    let shop = Shop::open_with(&[args, &["--slice", "1/2"]].concat()).await;
    let second = shop.admin().args(args).env("JETJOB_SLICE", "2/2").start().await;
    eventually("both slices", async || (shop.api().get("/api/v1/runs").await.status == 200).then_some(())).await;
    (shop, second)
}

/// A job's name for each slice.
fn names(stem: &str) -> [String; 2] {
    let slice_of = |name: &String| JobKey::new("shop", name).unwrap().partition(PARTITIONS) % 2;
    [0, 1].map(|slice| (0..).map(|number| format!("{stem}-{number}")).find(|name| slice_of(name) == slice).unwrap())
}

async fn all_pages(api: &Api, query: &str) -> Vec<Run> {
    let (mut runs, mut cursor) = (Vec::new(), String::new());
    loop {
        let page: RunPage = api.get(&format!("/api/v1/runs?limit=3&{query}{cursor}")).await.success().parse();
        runs.extend(page.items);
        let Some(next) = page.next_cursor else { return runs };
        cursor = format!("&cursor={next}");
    }
}

#[tokio::test]
async fn every_answer_is_that_of_a_whole_index_and_every_command_works() {
    let (shop, second) = in_two(&[]).await;
    let (api, began, _executor) = (shop.api(), Timestamp::now(), shop.executor("shop", "one").start());
    let receiver = Receiver::start().await;
    let channel = json!({"kind": "webhook", "url": receiver.url, "default": true, "lang": "zh"});
    api.put("/api/v1/channels/on-call", channel).await.success();
    let (flaky, children, idle) = (names("flaky"), names("child"), names("idle"));
    let mut failed = Vec::new();
    for slice in [0, 1] {
        shop.save_script(&children[1 - slice], "mark ran", json!({})).await;
        let settings =
            json!({"children": [format!("shop/{}", children[1 - slice])], "tags": ["nightly"], "params": "east"});
        shop.save_script(&flaky[slice], "mark ran; echo working; [ -e fixed.gate ]", settings).await;
        shop.save(&idle[slice], json!({"handler": "none", "max_waiting": 40})).await;
        for _ in 0..2 {
            failed.push(shop.run_until(&flaky[slice], Status::Failed).await.id);
        }
        // Together these are larger than a message.
        for _ in 0..40 {
            let params = String::from_iter(std::iter::repeat_with(fastrand::alphanumeric).take(30_000));
            api.run_now_with(&format!("shop/{}", idle[slice]), json!({"params": params})).await;
        }
        let notice = &receiver.until(&flaky[slice], 1, Stage::First).await[0];
        assert_says(&notice.why, &["失败"]);
    }
    let killed: Killed = api.post("/api/v1/runs/kill?status=waiting", json!({"all": true})).await.success().parse();
    assert_eq!((killed.waiting, killed.jobs.len()), (80, 2));
    idle.iter().for_each(|name| assert!(killed.jobs.iter().any(|it| it.job.name() == name)));

    let whole = shop.admin().start().await;
    let mut paths = Vec::from_iter(["runs?limit=1000", "failing", "jobs?recent=3"].map(String::from));
    paths.push(format!("stats?step=1h&from={began}"));
    paths.extend(flaky.iter().chain(&children).map(|name| format!("apps/shop/jobs/{name}/gaps")));
    for id in &failed {
        paths.extend([format!("runs/{id}"), format!("runs/{}", &id.to_string()[..8]), format!("runs/{id}/logs")]);
    }
    let compare = async || {
        for path in &paths {
            eventually(&format!("the same {path}"), async || {
                let of = async |admin: &Admin| admin.api().get(&format!("/api/v1/{path}")).await.body;
                let expected = of(&whole).await;
                (expected["code"].is_null() && of(&shop.admin).await == expected && of(&second).await == expected)
                    .then_some(())
            })
            .await;
        }
        for query in [
            "",
            "tag=nightly",
            "unresolved=true",
            "q=east",
            "status=failed&executor=one",
            "ended_from=1970-01-01T00:00:00Z",
        ] {
            assert_eq!(all_pages(second.api(), query).await, all_pages(whole.api(), query).await, "{query}");
        }
        let of_runs = async |admin: &Admin| {
            let findings = admin.api().get("/api/v1/doctor").await.body["findings"].as_array().cloned().unwrap();
            Vec::from_iter(findings.into_iter().filter(|it: &Value| !it["run_id"].is_null()))
        };
        let findings = of_runs(&whole).await;
        assert_eq!((findings.len(), &of_runs(&second).await), (2, &findings));
    };
    compare().await;
    for slice in [0, 1] {
        let why = api.get(&format!("/api/v1/apps/shop/jobs/{}/why", children[1 - slice])).await.success().text;
        assert_says(&why, &[&flaky[slice], "failed"]);
        assert_says(
            &api.get(&format!("/api/v1/runs/{}/why", failed[2 * slice])).await.success().text,
            &["exit code 1"],
        );
    }
    whole.stop().await;
    for name in &idle {
        let job = json!({"handler": "none", "schedule": {"every": "30d"}});
        let (path, range) =
            (format!("/api/v1/apps/shop/jobs/{name}"), json!({"from": Timestamp(0), "to": began, "dry_run": true}));
        api.put(&path, job).await.success();
        let counts = async |api: &Api| api.post(&format!("{path}/backfill"), range.clone()).await.success().body;
        assert_eq!(counts(&api).await, counts(second.api()).await);
    }

    shop.open_gate("fixed");
    api.post("/api/v1/runs/rerun", json!({"unresolved": true})).await.success();
    for id in &failed {
        api.wait_for_run(id, |run| matches!(run.resolution, Some(Resolution::Mended { .. }))).await;
        assert_eq!(api.post(&format!("/api/v1/runs/{id}/rerun"), json!({})).await.status, 409);
    }
    for slice in [0, 1] {
        receiver.until(&flaky[slice], 1, Stage::AllClear).await;
        assert_eq!((shop.marks(&flaky[slice]).len(), shop.wait_for_marks(&children[slice], 2).await.len()), (4, 2));
    }
}

#[tokio::test]
async fn the_jobs_of_a_slice_with_no_admin_run_on_and_their_alerts_come_once_it_has_one() {
    let (shop, second) = in_two(&[]).await;
    let (api, _executor) = (shop.api(), shop.executor("shop", "one").start());
    let receiver = Receiver::channel(&api, "on-call").await;
    api.put("/api/v1/apps/shop/settings", json!({"alerts": ["on-call"]})).await.success();
    let jobs = names("failing");
    for name in &jobs {
        shop.save_script(name, "mark ran; exit 1", json!({})).await;
    }
    // A frozen admin still listens, and the slice's other one must answer for it.
    let spare = shop.admin().args(&["--slice", "2/2"]).start().await;
    eventually("the spare's index", async || (spare.api().get("/api/v1/runs").await.status == 200).then_some(())).await;
    second.freeze();
    for _ in 0..5 {
        eventually("an answer", async || (api.get("/api/v1/runs").await.status == 200).then_some(())).await;
    }
    second.kill();
    spare.stop().await;

    for name in jobs.iter().rev() {
        api.post(&format!("/api/v1/apps/shop/jobs/{name}/runs"), json!({})).await.success();
        shop.wait_for_marks(name, 1).await;
    }
    receiver.until(&jobs[0], 1, Stage::First).await;
    assert_eq!(api.runs(&format!("shop/{}", jobs[0])).await.len(), 1);
    assert_refused(&shop.jetjob("run list").await, 6, &["no admin with --slice 2/2 answers"]);
    assert_says(&api.get("/api/v1/doctor").await.text, &["slice_absent", "--slice 2/2"]);
    assert_eq!(receiver.notices(&jobs[1]).len(), 0);

    spare.restart().await;
    receiver.until(&jobs[1], 1, Stage::First).await;
    assert_eq!(receiver.notices(&jobs[0]).len(), 1);
}

#[tokio::test]
async fn each_slice_archives_its_own_runs_and_an_admin_can_change_its_slice() {
    let (shop, second) = in_two(&["--journal-megabytes", "6"]).await;
    let (_executor, jobs) = (shop.executor("shop", "one").start(), names("monthly"));
    for name in &jobs {
        shop.save_script(name, "exit 1", json!({})).await;
        for _ in 0..5 {
            shop.run_until(name, Status::Failed).await;
        }
    }
    let (quiet, last) = (all_pages(&shop.api(), "app=shop").await, state(&shop, JOURNAL_STREAM).await.last_sequence);
    fill(&shop, 80, async || state(&shop, JOURNAL_STREAM).await.first_sequence > last).await;

    second.stop().await;
    second.restart_with(|command| _ = command.env("JETJOB_SLICE", "1/1"));
    second.wait_until_ready().await;
    eventually("all runs", async || {
        let page = second.api().get("/api/v1/runs?app=shop").await;
        (page.status == 200 && page.parse::<RunPage>().items == quiet).then_some(())
    })
    .await;
}

#[tokio::test]
async fn a_slice_that_cannot_be_is_refused() {
    let shop = Shop::open().await;
    for (slice, cause) in
        [("0/2", "such as 2/3"), ("3/2", "such as 2/3"), ("1/5", "needs 5 partitions, and the cluster has 4")]
    {
        let admin = shop.admin().args(&["--slice", slice]).spawn();
        assert!(!admin.wait_for_exit().await.success());
        assert_says(&admin.output(), &[cause]);
    }
}
