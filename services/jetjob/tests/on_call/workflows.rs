//! What alerts, `why`, `doctor`, the audit trail and roles make of workflows.

use jetjob_api::{AlertKind, Stage, Status};
use jetjob_messages::Code;
use jetjob_testkit::{Api, json};
use serde_json::Value;

use crate::doctor::finding;
use crate::metrics::wait_for_total;
use crate::receiver::Receiver;
use crate::roles::with_roles;
use crate::shop::*;

#[tokio::test]
async fn an_approval_is_announced_explained_counted_and_on_record() {
    let (shop, _executors) = Shop::with(["one"]).await;
    let (api, receiver) = (shop.api(), Receiver::channel(&shop.api(), "on-call").await);
    let ask = json!({"approval": true, "description": "Check the totals."});
    let steps = json!({"sign-off": ask, "send": {"after": "sign-off", "script": shell("mark sent")}});
    shop.save("close", json!({"alerts": ["on-call"], "steps": steps})).await;
    let id = shop.run("close").await;
    let notice = receiver.until("close", 1, Stage::First).await.remove(0);
    assert_eq!(notice.kind, AlertKind::Approval);
    assert_says(&notice.why, &["sign-off", "Check the totals.", &format!("jetjob run approve {id} sign-off")]);
    assert_says(&shop.jetjob(&format!("why {id}")).await.success().stdout, &["sign-off", "yet to approve"]);
    let admins = [shop.admin.clone()];
    wait_for_total(&admins, r#"jetjob_approvals_waiting{app="shop"}"#, 1).await;

    shop.jetjob(&format!("run reject {id} --note wrong")).await.success();
    assert_says(why(&shop.until_reason(&id, Status::Failed, Code::Rejected).await), &["sign-off", "wrong"]);
    assert_eq!(shop.marks("close"), []);
    shop.jetjob(&format!("run rerun {id}")).await.success();
    shop.until_reason(&id, Status::Waiting, Code::Approval).await;
    let ann = with_roles(&api, "ann", json!({"shop": "operator"})).await;
    let route = format!("/api/v1/runs/{id}/steps/sign-off/approve");
    let answers = <[_; 2]>::from(tokio::join!(ann.post(&route, json!({"note": "fine"})), ann.post(&route, json!({}))));
    assert_eq!(sorted(answers.iter().map(|answer| answer.status)), [200, 409], "{answers:#?}");
    let run = shop.until(&id, Status::Succeeded).await;
    assert_says(run.steps[0].output["by"].as_str().unwrap(), &["ann"]);
    assert_eq!(shop.marks("close").len(), 1);

    assert_says(&shop.jetjob("audit").await.success().stdout, &["run.reject", "run.approve", "ann"]);
    assert_says(&shop.jetjob(&format!("why {id}")).await.success().stdout, &["rejected sign-off", "approved sign-off"]);
    wait_for_total(&admins, r#"jetjob_approvals_waiting{app="shop"}"#, 0).await;
    wait_for_total(&admins, r#"jetjob_steps_total{app="shop",status="succeeded"}"#, 2).await;
}

#[tokio::test]
async fn many_failed_items_make_one_notice_that_names_the_step_and_a_resume_closes_it() {
    let (shop, _executors) = Shop::with(["one"]).await;
    let receiver = Receiver::channel(&shop.api(), "on-call").await;
    let list = json!({"script": shell(r#"echo '[1, 2, 3]' > "$JETJOB_OUTPUT""#)});
    let each = json!({"after": "list", "for_each": "list", "script": shell("[ -e mended.gate ]")});
    shop.save("close", json!({"alerts": ["on-call"], "steps": {"list": list, "statement": each}})).await;
    let id = shop.run_until("close", Status::Failed).await.id;
    assert_says(&receiver.until("close", 1, Stage::First).await[0].why, &["step statement"]);
    let told = shop.jetjob(&format!("why {id}")).await.success().stdout;
    assert_says(&told, &["Of its 3 items", "--step statement", &format!("jetjob run resume {id}")]);
    assert_says(&shop.jetjob("run list --unresolved").await.success().stdout, &["shop/close"]);

    shop.open_gate("mended");
    shop.jetjob(&format!("run resume {id} --wait")).await.success();
    assert_eq!(receiver.until("close", 1, Stage::AllClear).await.len(), 2);
    assert_eq!(shop.api().get("/api/v1/runs?unresolved=true").await.body["items"], json!([]));
}

#[tokio::test]
async fn doctor_shows_the_workflow_that_runs_the_join_of_a_diamond_once() {
    let (shop, _executors) = Shop::with(["one"]).await;
    for (name, children) in [("join", &[][..]), ("left", &["join"]), ("right", &["join"]), ("top", &["left", "right"])]
    {
        shop.save_script(name, &format!("mark {name}"), json!({"children": children})).await;
    }
    let cure = finding(&shop.api(), "diamond", &["shop/join", "shop/left, shop/right"]).await.cure;
    let yaml = format!("app: shop\nname: top\n{}", cure.split_once('\n').unwrap().1);
    std::fs::write(shop.path("top.yaml"), yaml).unwrap();
    shop.jetjob("apply -f top.yaml").await.success();
    shop.run_until("top", Status::Succeeded).await;
    let words = Vec::from_iter(shop.marks("top").into_iter().map(|mark| mark.word));
    assert_eq!((words.len(), &words[0][..], &words[3][..]), (4, "top", "join"));
}

#[tokio::test]
async fn a_step_on_another_app_takes_an_editor_of_both_and_a_need_a_viewer() {
    let shop = Shop::open().await;
    let api = shop.api();
    let sending = |source: &str| job("close", json!({"steps": {"send": {"app": "mail", "script": shell(source)}}}));
    let needing = job("close", json!({"handler": "any", "needs": ["mail/day"]}));
    let save = async |caller: &Api, job: &Value| caller.put(&Api::job_path("shop/close"), job.clone()).await;
    let alone = with_roles(&api, "alone", json!({"shop": "editor"})).await;
    let operator = with_roles(&api, "operator", json!({"shop": "editor", "mail": "operator"})).await;
    let both = with_roles(&api, "both", json!({"shop": "editor", "mail": "editor"})).await;

    assert_eq!(save(&alone, &needing).await.status, 403);
    save(&operator, &needing).await.success();
    assert_says(&save(&operator, &sending("true")).await.text, &["forbidden", "editor", "mail"]);
    save(&both, &sending("true")).await.success();
    assert_eq!(save(&operator, &sending("id")).await.status, 403);
    assert_eq!(operator.post("/api/v1/apply", json!({"jobs": [sending("id")]})).await.status, 403);
}
