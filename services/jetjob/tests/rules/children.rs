use std::fs;

use jetjob_protocol::JobKey;
use jetjob_protocol::run::{Cause, Code, Status};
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
