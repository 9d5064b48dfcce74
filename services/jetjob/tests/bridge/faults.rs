//! No fault doubles a run or loses a result.

use std::collections::HashSet;
use std::time::Duration;

use jetjob_protocol::wire::ExecutorState;
use jetjob_testkit::{Messages, Proxy, Status, eventually, json};

use crate::fake::{Dialect, Fake};
use crate::site::Site;

#[tokio::test]
async fn a_run_whose_answer_is_lost_is_never_sent_again() {
    let (site, bridge, fake) = Site::small().await;
    fake.books().loses_answers = true;
    site.job("billing/work", json!({"overlap": "parallel", "lost_after": "6s"})).await;
    let (long, silent) = (site.run("billing/work", "long").await, site.run("billing/work", "silent").await);
    let (long_run, silent_run) = (fake.started("long").await, fake.started("silent").await);
    bridge.wait_for_output(&format!("may or may not have started run {long}")).await;

    fake.forget(&silent_run);
    site.api.wait_for_status(&silent, Status::Lost).await;
    assert_eq!(site.log(&silent).await, ["[no result came for 6s, and the executor is not running it]"]);
    assert_eq!(site.api.run(&long).await.unwrap().status, Status::Running);

    for (id, run) in [(long, long_run), (silent, silent_run)] {
        fake.finish(&run, 200, "").await;
        assert_eq!(site.api.wait_for_status(id, Status::Succeeded).await.attempts.len(), 1);
    }
    assert_eq!(fake.params().len(), 2);
    site.wait_for_no_records().await;
}

#[tokio::test]
async fn attempts_outlive_a_killed_bridge_and_results_wait_on_its_disk() {
    let site = Site::start().await;
    let proxy = Proxy::start(site.cluster.nats()).await;
    let bridge = site.bridge_on(&proxy.url(), &[]).await;
    let fake = site.fake(Dialect::Java33, "billing", &[&bridge]).await;
    site.job("billing/work", json!({"overlap": "parallel", "retries": 3, "retry_backoff": "1ms"})).await;
    let mut runs = Vec::new();
    for params in ["before", "during", "after"] {
        runs.push((site.run("billing/work", params).await, fake.started(params).await));
    }
    fake.write(&runs[2].1, "one\n");
    site.wait_for_log(&runs[2].0, &["one"]).await;

    proxy.cut();
    fake.finish(&runs[0].1, 200, "before").await;
    bridge.restart();
    fake.finish(&runs[1].1, 200, "during").await;
    proxy.heal();
    fake.write(&runs[2].1, "two\n");
    site.wait_for_log(&runs[2].0, &["one", "two"]).await;
    site.kill(&runs[2].0).await;

    let ends = [(Status::Succeeded, "before"), (Status::Succeeded, "during"), (Status::Cancelled, "killed")];
    for ((id, _), (status, message)) in runs.iter().zip(ends) {
        let attempts = site.api.wait_for_status(id, status).await.attempts;
        assert_eq!(attempts.iter().map(|it| (&it.message[..], it.lost_at)).collect::<Vec<_>>(), [(message, None)]);
    }
    assert_eq!(fake.params(), ["before", "during", "after"]);
}

#[tokio::test]
async fn a_grant_that_died_with_its_bridge_is_lost_and_not_left_running() {
    let site = Site::start().await;
    let proxy = Proxy::start(site.cluster.nats()).await;
    let first = site.bridge_on(&proxy.url(), &[]).await;
    let fake = site.fake(Dialect::Java24, "billing", &[&first]).await;
    site.job("billing/work", json!({"lost_after": "1h"})).await;
    let _no_hand_back = proxy.drop_messages(Messages::to_server("jetjob.callback."));
    let no_record = proxy.drop_messages(Messages::to_server("jetjob.xxl.attempt."));
    let id = site.run("billing/work", "work").await;
    no_record.wait_for_hits(1).await;
    first.kill();

    let _second = site.bridge(&[]).await;
    site.api.wait_for_status(id, Status::Lost).await;
    assert_eq!(fake.params(), [""; 0]);
}

#[tokio::test]
async fn a_record_stored_without_an_answer_starts_nothing_and_does_not_stay() {
    let site = Site::start().await;
    let proxy = Proxy::start(site.cluster.nats()).await;
    let bridge = site.bridge_on(&proxy.url(), &[]).await;
    let fake = site.fake(Dialect::Java24, "billing", &[&bridge]).await;
    site.job("billing/work", json!({"handler": "echo", "lost_after": "1h"})).await;
    let no_answer = proxy.drop_messages(Messages::replies_to("jetjob.xxl.attempt.").first(1));

    let run = site.api.wait_for_status(site.run("billing/work", "work").await, Status::Succeeded).await;
    assert_eq!((no_answer.hits(), run.attempts.len(), fake.params().len()), (1, 1, 1));
    site.wait_for_no_records().await;
}

#[tokio::test]
async fn heartbeats_go_on_while_records_change_faster_than_they_can_be_read() {
    let site = Site::start().await;
    let proxy = Proxy::start(site.cluster.nats()).await;
    let bridge = site.bridge_on(&proxy.url(), &[]).await;
    let fake = site.fake(Dialect::Java24, "billing", &[&bridge]).await;
    site.job("billing/work", json!({"shards": 100})).await;
    site.run("billing/work", "work").await;
    let runs = eventually("every shard", async || Some(fake.books().runs.clone()).filter(|it| it.len() == 100)).await;

    proxy.slow(Duration::from_millis(25));
    let records = proxy.count_messages(Messages::to_server("jetjob.xxl.attempt."));
    let log_until = async |what, is_done: &dyn Fn() -> bool| {
        eventually(what, async || {
            runs.iter().for_each(|run| fake.write(run, "a line\n"));
            is_done().then_some(())
        })
        .await
    };
    log_until("the records to change", &|| records.hits() >= 100).await;
    let heartbeats = proxy.count_messages(Messages::to_server("jetjob.heartbeat."));
    log_until("two heartbeats", &|| heartbeats.hits() >= 2).await;
}

#[tokio::test]
async fn two_bridges_take_turns_through_a_pause_and_a_shutdown() {
    let site = Site::start().await;
    let first = site.bridge(&[]).await;
    let fake = site.fake(Dialect::Java24, "billing", &[&first]).await;
    let second = site.bridge(&[]).await;
    fake.report_to(&[&second]);
    let fields = json!({"handler": "echo", "overlap": "parallel", "max_waiting": 100, "lost_after": "6s"});
    site.job("billing/quick", fields).await;
    site.job("billing/long", json!({})).await;
    let (long, long_run) = (site.run("billing/long", "long").await, fake.started("long").await);
    let mut ids = Vec::new();
    let mut burst = async || {
        for _ in 0..10 {
            ids.push(site.run("billing/quick", &format!("quick {}", ids.len())).await);
        }
    };

    burst().await;
    first.freeze();
    burst().await;
    second.wait_for_output("serving executor").await;
    first.thaw();
    burst().await;
    first.wait_for_output("another bridge now serves").await;
    let drain = format!("/api/v1/apps/billing/executors/{}/drain", fake.name());
    site.api.post(&drain, json!({})).await.success();
    site.wait_for_executor(&fake, |executor| executor.state == ExecutorState::Draining).await;

    fake.report_to(&[&first]);
    assert!(second.stop().await.success());
    fake.finish(&long_run, 200, "").await;
    assert_eq!(site.api.wait_for_status(long, Status::Succeeded).await.attempts[0].lost_at, None);
    site.wait_for_executor(&fake, |executor| executor.state == ExecutorState::Draining).await;
    site.api.post(&drain.replace("/drain", "/undrain"), json!({})).await.success();
    burst().await;

    // The pause may have caught an attempt between its grant and its call.
    for (number, id) in ids.iter().enumerate() {
        let params = format!("quick {number}");
        let is_settled = |status| match fake.params().contains(&params) {
            true => status == Status::Succeeded,
            false => status == Status::Lost && number < 10,
        };
        site.api.wait_for_run(id, |run| is_settled(run.status)).await;
    }
    let runs = fake.books().runs.clone();
    for field in ["executorParams", "logId"] {
        assert_eq!(runs.iter().map(|run| run[field].to_string()).collect::<HashSet<_>>().len(), runs.len(), "{field}");
    }
}

#[tokio::test]
async fn an_executor_that_cannot_be_reached_gets_no_work_and_says_why() {
    let site = Site::start().await;
    let bridge = site.bridge(&[]).await;
    let fake = Fake::new(Dialect::Java24, "billing", &[&bridge]);
    fake.tell("registry").await;
    site.job("billing/work", json!({"overlap": "parallel", "lost_after": "6s"})).await;
    let id = site.run("billing/work", "work").await;

    let reason = site.wait_for_reason(&id, &format!("the bridge cannot reach http://{} (", fake.name())).await;
    assert!(reason.contains("refused") && reason.contains("set xxl.job.executor.address"), "{reason}");
    let executor = site.wait_for_executor(&fake, |_| true).await;
    let problem = executor.problem.unwrap();
    assert!(executor.state == ExecutorState::Draining && reason.ends_with(&problem));
    for command in [&["doctor"][..], &["why", "billing/work"], &["why", &id]] {
        let said = site.cluster.cli(command).await.stdout;
        assert!(said.contains(&problem), "{command:?}: {said}");
    }

    fake.listen().await;
    fake.started("work").await;
    fake.stop_listening().await;
    // Whether or not the bridge has noticed yet, this one spends no attempt.
    let next = site.run("billing/work", "next").await;
    site.api.wait_for_status(&id, Status::Lost).await;
    assert!(site.log(&id).await[0].contains("the executor cannot be asked"));
    site.wait_for_reason(&next, "the bridge cannot reach").await;
    assert_eq!(site.api.run(next).await.unwrap().attempts, []);
}

#[tokio::test]
async fn a_bridge_that_gets_through_takes_over_from_one_that_does_not() {
    let site = Site::start().await;
    let fake = Fake::new(Dialect::Java24, "billing", &[]);
    fake.listen().await;
    let fixed = format!("billing={}", fake.name());
    let refused = site.bridge(&["--access-token", "default_token", "--fixed-address", &fixed]).await;
    refused.wait_for_output("XXL-JOB's published default").await;
    site.wait_for_executor(&fake, |executor| executor.problem.is_some()).await;

    let accepted = site.bridge(&[]).await;
    fake.report_to(&[&accepted]);
    site.job("billing/work", json!({"handler": "echo"})).await;
    site.api.wait_for_status(site.run("billing/work", "work").await, Status::Succeeded).await;
}
