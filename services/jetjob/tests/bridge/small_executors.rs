//! Executors that serve little more than `run`.

use jetjob_testkit::{Status, json};

use crate::fake::Dialect::{Flask, Java24, Pyxxl};
use crate::site::Site;

#[tokio::test]
async fn an_executor_that_does_not_say_what_it_runs_holds_no_run_for_ever() {
    let site = Site::start().await;
    let bridge = site.bridge(&[]).await;
    let fake = site.fake(Flask, "billing", &[&bridge]).await;
    let mut runs = Vec::new();
    for (name, fields) in [
        ("impatient", json!({"lost_after": "7s"})),
        ("timed", json!({"lost_after": "7s", "timeout": "1s"})),
        ("killed", json!({"lost_after": "7s", "timeout": "1h"})),
        ("long", json!({"lost_after": "7s", "timeout": "1h"})),
        ("restarted", json!({"lost_after": "7s", "timeout": "1h"})),
    ] {
        site.job(&format!("billing/{name}"), fields).await;
        runs.push(site.run(&format!("billing/{name}"), name).await);
        fake.started(name).await;
    }
    site.kill(&runs[2]).await;
    for (run, status) in runs.iter().zip([Status::Lost, Status::TimedOut, Status::Cancelled]) {
        site.api.wait_for_status(run, status).await;
    }
    assert!(site.log(&runs[0]).await[0].contains("give the job a `timeout`"));
    fake.finish(&fake.started("long").await, 200, "").await;
    assert_eq!(site.api.wait_for_status(&runs[3], Status::Succeeded).await.attempts.len(), 1);
    site.api.wait_for_status(&runs[4], Status::Running).await;

    fake.stop_listening().await;
    site.wait_for_executor(&fake, |executor| executor.problem.is_some()).await;
    let again = fake.restarted().await;
    site.api.wait_for_status(&runs[4], Status::Lost).await;
    site.run("billing/restarted", "next").await;
    again.started("next").await;
}

#[tokio::test]
async fn a_handler_that_one_lacks_runs_on_another_and_a_silent_kill_is_no_loss() {
    let site = Site::start().await;
    let bridge = site.bridge(&[]).await;
    let _small = site.fake(Flask, "billing", &[&bridge]).await;
    site.job("billing/glue", json!({"handler": null, "script": {"language": "shell", "source": "true"}})).await;
    site.job("billing/other", json!({"handler": "other"})).await;
    let (script, other) = (site.run("billing/glue", "").await, site.run("billing/other", "").await);
    site.wait_for_reason(&other, "has the handler other").await;
    bridge.wait_for_output("lacks the handler script:shell").await;
    let _java = site.fake(Java24, "billing", &[&bridge]).await;
    site.api.wait_for_status(script, Status::Succeeded).await;

    let silent = site.fake(Pyxxl, "mail", &[&bridge]).await;
    silent.books().is_silent_on_kill = true;
    site.job("mail/send", json!({"lost_after": "1h"})).await;
    let run = site.run("mail/send", "killed").await;
    silent.started("killed").await;
    site.kill(&run).await;
    let run = site.api.wait_for_status(run, Status::Cancelled).await;
    assert_eq!((run.attempts[0].status, run.unresolved), (Status::Cancelled, false));
}
