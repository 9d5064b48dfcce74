//! Jobs that the program's code declares.

use std::rc::Rc;

use jetjob_protocol::subjects;
use jetjob_testkit::{Api, Messages, json};
use serde_json::Value;

use crate::case::Case;
use crate::evidence::Event;
use crate::program::Program;

const JOBS: &str = "CONFORMANCE_JOBS";
const MONTHLY: &str = "0 0 2 1 * ?";

fn path(case: &Case, name: &str) -> String {
    Api::job_path(&format!("{}/{name}", case.app))
}

async fn wait_for_job(case: &Case<'_>, what: &str, name: &str, wanted: impl Fn(&Value) -> bool) -> Value {
    let read = async || Some(case.cluster().api().get(&path(case, name)).await.body).filter(&wanted);
    case.until(&format!("the job {name} to {what}"), read).await
}

async fn wait_until_declared(case: &Case<'_>, name: &str) -> Value {
    wait_for_job(case, "be declared", name, |job| job["managed_by"] == "code").await
}

pub async fn declared(case: &Case<'_>) {
    let wrong = json!([{"name": "monthly", "cron": "0 0 25 * * ?"}]).to_string();
    case.expect_refusal("a wrong cron", &[(JOBS, &wrong)], &[r#"handler "work""#]).await;
    assert!(case.wire.heartbeats(0).is_empty(), "a program with a wrong cron sent a heartbeat");

    let params = r#"{"message":"对账"}"#;
    let jobs = json!([
        {"name": "monthly", "cron": MONTHLY, "tz": "Asia/Shanghai", "retries": 3},
        {"name": "often", "every": "1s", "params": params},
    ]);
    let program = case.start(&[(JOBS, &jobs.to_string())]).await;
    let job = wait_until_declared(case, "monthly").await;
    let saved = json!([job["handler"], job["schedule"]["cron"], job["schedule"]["tz"], job["retries"]]);
    assert_eq!(saved, json!(["work", MONTHLY, "Asia/Shanghai", 3]), "the job's handler, cron, zone and retries");
    assert_eq!(wait_until_declared(case, "often").await["schedule"]["every"], "1s", "the job's `every`");

    let often = Some(format!("{}/often", case.app));
    let find = async || case.all_evidence().into_iter().find(|line| line.event == Event::Start && line.job == often);
    let start = case.until("the job `often` to run", find).await;
    assert_eq!(start.params.as_deref(), Some(params), "the declared params");
    case.expect_once(&start.run_id).await;
    // Or it would tick for as long as the suite runs.
    case.cluster().api().post(&format!("{}/pause", path(case, "often")), json!({})).await.success();
    program.kill();
}

pub async fn unchecked(case: &Case<'_>) {
    let unanswered = case.proxy.drop_messages(Messages::to_server(&subjects::request(case.app)));
    let turn = case.stage.turns.acquire().await;
    let jobs = json!([{"name": "monthly", "cron": MONTHLY}]).to_string();
    case.spawn(&case.stage.commands[0], &[(JOBS, &jobs)]);
    case.until("`check_jobs`", async || (unanswered.hits() > 0).then_some(())).await;
    drop(turn);
    wait_until_declared(case, "monthly").await;
    assert!(unanswered.hits() > 1, "`check_jobs` was not repeated");
}

/// Starts a program beside the one that runs.
async fn deploy(case: &Case<'_>, jobs: &Value) -> Rc<Program> {
    let name = format!("worker-{}", case.programs().len() + 1);
    case.start(&[(JOBS, &jobs.to_string()), ("JETJOB_NAME", &name), ("JETJOB_DATA_DIR", &case.path(&name))]).await
}

pub async fn deploys(case: &Case<'_>) {
    let (api, monthly) = (case.cluster().api(), path(case, "monthly"));
    let old = json!([{"name": "monthly", "cron": MONTHLY, "retries": 1}]);
    let new = json!([{"name": "monthly", "cron": MONTHLY, "retries": 2}, {"name": "new"}]);
    let first = deploy(case, &old).await;
    let mut edited = wait_until_declared(case, "monthly").await;
    edited["retries"] = 9.into();
    assert_eq!(api.put(&monthly, edited).await.body["code"], "declared_in_code", "the answer to saving it by hand");
    api.post(&format!("{monthly}/pause"), json!({})).await.success();

    let second = deploy(case, &new).await;
    // Jobs are reconciled in the order of their names, so `monthly` has had its turn by then.
    wait_until_declared(case, "new").await;
    assert_eq!(api.get(&monthly).await.body["retries"], 1, "`retries` while two programs differ");
    first.terminate();
    wait_for_job(case, "change once the old program has stopped", "monthly", |job| job["retries"] == 2).await;

    deploy(case, &old).await;
    second.terminate();
    let job = wait_for_job(case, "change back after a rollback", "monthly", |job| job["retries"] == 1).await;
    assert!(job["pause"].is_object(), "a pause by hand did not outlast a deploy and a rollback");
    let job = wait_for_job(case, "be withdrawn", "new", |job| job["managed_by"] == "withdrawn_code").await;
    assert_eq!(job["paused"], true, "whether a withdrawn job is paused");
}
