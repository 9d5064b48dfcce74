use std::fs;

use jetjob_api::{Cause, Status};
use jetjob_messages::Code;
use jetjob_protocol::JobKey;
use jetjob_testkit::{Api, json};

use crate::shop::{PARTITIONS, Shop, assert_refused, assert_says, code, job, shell};

#[tokio::test]
async fn children_in_other_apps_and_partitions_get_their_parents_result() {
    let partition = |job: &str| job.parse::<JobKey>().unwrap().partition(PARTITIONS);
    let mut names = (0..).map(|number| format!("notify-{number}"));
    let far = names.find(|name| partition(&format!("mail/{name}")) != partition("shop/bill")).unwrap();
    let (shop, _executors) = Shop::with(["a"]).await;
    shop.admin().start().await;
    shop.executor("mail", "m").start();

    let tell = r#"echo "$JETJOB_JOB ($1) after $JETJOB_PARENT_JOB: $JETJOB_PARENT_RESULT" >> told; echo sent"#;
    shop.save_script("file", tell, json!({})).await;
    let child = json!({"app": "mail", "name": far, "params": "own", "script": shell(tell), "children": ["shop/file"]});
    shop.api().put_job(child).await;
    let settings = json!({"children": [format!("mail/{far}")], "retries": 1, "retry_backoff": "0s", "params": "all"});
    shop.save_script("bill", "echo 42 bills on attempt $JETJOB_ATTEMPT; [ $JETJOB_ATTEMPT = 2 ]", settings).await;

    let parent = shop.run_until("bill", Status::Succeeded).await;
    let runs = shop.runs("file", |runs| runs.iter().any(|run| run.status == Status::Succeeded)).await;
    let told = [
        format!("mail/{far} (own) after shop/bill: 42 bills on attempt 2"),
        format!("shop/file () after mail/{far}: sent"),
    ];
    assert_eq!(shop.lines("told"), told);
    assert_eq!((runs.len(), runs[0].cause, runs[0].parent.as_ref().unwrap().depth), (1, Cause::Parent, 2));
    let children = shop.api().wait_for_runs(&format!("mail/{far}"), |runs| !runs.is_empty()).await;
    assert_eq!(children.iter().map(|run| run.parent.as_ref().unwrap().run_id).collect::<Vec<_>>(), [parent.id]);
}

#[tokio::test]
async fn a_cycle_of_children_is_refused_and_named() {
    let shop = Shop::open().await;
    let link = |name: &str, child: &str| job(name, json!({"handler": "any", "children": [child]}));
    shop.api().put_job(link("one", "mail/two")).await;
    shop.api().put_job(json!({"app": "mail", "name": "two", "handler": "any", "children": ["shop/three"]})).await;
    let refusal = shop.api().put(&Api::job_path("shop/three"), link("three", "one")).await;
    assert!((400..500).contains(&refusal.status), "{refusal:?}");
    assert_says(&refusal.text, &["children", "cycle", "shop/one", "mail/two", "shop/three"]);

    fs::write(shop.path("jobs.json"), json!([link("hen", "egg"), link("egg", "hen")]).to_string()).unwrap();
    assert_refused(&shop.jetjob("apply -f jobs.json").await, 2, &["cycle", "shop/hen", "shop/egg"]);
    for name in ["shop/three", "shop/hen", "shop/egg"] {
        assert_eq!(shop.api().get(&Api::job_path(name)).await.status, 404);
    }
}

#[tokio::test]
async fn a_child_that_does_not_exist_is_warned_of_and_skipped_on_record() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let saved = shop.save_script("bill", "true", json!({"children": ["gone"]})).await;
    assert_says(&saved.warnings.join("\n"), &["shop/gone"]);
    let parent = shop.run_until("bill", Status::Succeeded).await;
    let skip = shop.runs("gone", |runs| !runs.is_empty()).await.remove(0);
    assert_eq!((skip.status, code(&skip)), (Status::Skipped, Some(Code::JobNotFound)));
    assert_eq!(skip.parent.unwrap().run_id, parent.id);
}

#[tokio::test]
async fn of_two_saves_at_once_that_would_close_a_cycle_one_is_refused() {
    let shop = Shop::open().await;
    let apis = [shop.admin.api().clone(), shop.admin().start().await.api().clone()];
    for round in 0..20 {
        let names = [format!("hen-{round}"), format!("egg-{round}")];
        let save = async |side: usize| {
            let linked = job(&names[side], json!({"handler": "any", "children": [names[1 - side]]}));
            let other = job(&format!("other-{side}"), json!({"handler": "any"}));
            match round % 2 {
                0 => apis[side].put(&Api::job_path(&format!("shop/{}", names[side])), linked).await,
                _ => apis[side].post("/api/v1/apply", json!({"jobs": [linked, other]})).await,
            }
        };
        let answers = <[_; 2]>::from(tokio::join!(save(0), save(1)));
        let refusals = Vec::from_iter(answers.iter().filter(|answer| answer.status >= 300));
        assert!(refusals.len() == 1 && refusals[0].status == 422 && refusals[0].text.contains("cycle"), "{answers:#?}");
    }
}

#[tokio::test]
async fn a_backfilled_chain_works_on_its_own_day_and_a_child_that_is_run_again_keeps_its_key() {
    let (shop, _executors) = Shop::with(["a"]).await;
    shop.save_script("send", r#"mark "$JETJOB_PARENT_RESULT"; [ -e mended.gate ]"#, json!({})).await;
    let settings =
        json!({"schedule": {"cron": "0 0 2 1 * ?", "tz": "Asia/Shanghai"}, "paused": true, "children": ["send"]});
    shop.save_script("bill", "echo billed", settings).await;
    let due = "2024-11-30T18:00:00Z";
    shop.jetjob(&format!("job backfill shop/bill --from {due} --to {due} --before-created")).await.success();
    shop.runs("send", |runs| runs.iter().any(|run| run.status == Status::Failed)).await;

    shop.open_gate("mended");
    let command = format!("job run shop/send --scheduled-at {due} --wait");
    shop.jetjob(&command).await.success();
    assert_refused(&shop.jetjob(&command).await, 4, &["its parent has given it run"]);
    shop.jetjob(&format!("job run shop/bill --scheduled-at {due} --force")).await.success();
    let marks = shop.wait_for_marks("send", 3).await;
    let seen = Vec::from_iter(marks.iter().map(|mark| (&mark.word[..], mark.due, &mark.key)));
    assert_eq!(seen, [("billed", due.parse().ok(), &marks[0].key); 3]);
}
