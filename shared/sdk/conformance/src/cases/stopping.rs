//! Asking handlers, and the executor, to stop.

use std::time::{Duration, Instant};

use jetjob_messages::Code;
use jetjob_protocol::wire::ExecutorState;
use jetjob_testkit::{Messages, Status, json};

use crate::case::Case;
use crate::evidence::Event;
use crate::program::NAME;
use crate::wire::DIRECTIVES;

pub async fn kill(case: &Case<'_>) {
    let program = case.start(&[]).await;
    let polite = case.hold("never", json!({}), json!({})).await;
    let stubborn = case.hold("go", json!({}), json!({"stubborn": true})).await;
    case.kill_run(&polite).await;
    case.expect_stop(&polite, "killed").await;
    case.expect_end(&polite, Status::Cancelled, Some(Code::Killed)).await;
    assert!(case.evidence(Event::Stop, &stubborn).is_empty(), "killing one run stopped another's handler");

    case.kill_run(&stubborn).await;
    case.expect_stop(&stubborn, "killed").await;
    case.release("go");
    case.expect_once(&stubborn).await;

    let overdue = case.hold("never", json!({}), json!({})).await;
    let attempt = case.wire.start_requests(0).into_iter().flat_map(|request| request.start).last();
    let cancel = json!({"cancel": [{"attempt": attempt, "timed_out": true}]});
    case.publish(&program.directives(), cancel.to_string()).await;
    case.expect_stop(&overdue, "timed_out").await;
    case.expect_end(&overdue, Status::TimedOut, Some(Code::TimedOut)).await;
}

pub async fn timeout(case: &Case<'_>) {
    case.start(&[("JETJOB_CONCURRENCY", "1")]).await;
    // The owner would send a cancel of its own.
    case.proxy.drop_messages(Messages::to_client(DIRECTIVES));
    let since = Instant::now();
    let run = case.hold("go", json!({"timeout": "1s"}), json!({"stubborn": true, "end": "fail"})).await;
    case.expect_stop(&run, "timed_out").await;
    assert!(since.elapsed() >= Duration::from_secs(1), "the handler was stopped before its timeout of 1 s");
    let beat = case.heartbeats(2, "two heartbeats", |_| true).await;
    assert!(case.wire.reports().is_empty(), "a result was sent while the handler still ran");
    assert_eq!((beat.holding.len(), beat.free), (1, 0), "how many it is `holding`, and `free`, while the handler runs");
    case.release("go");
    case.expect_end(&run, Status::TimedOut, Some(Code::TimedOut)).await;
}

pub async fn drain(case: &Case<'_>) {
    case.start(&[]).await;
    let tell = async |verb| {
        let path = format!("/api/v1/apps/{}/executors/{NAME}/{verb}", case.app);
        case.cluster().api().post(&path, json!({})).await.success();
    };
    let held = case.hold("go", json!({}), json!({})).await;
    tell("drain").await;
    let waiting = expect_draining(case).await;
    case.release("go");
    case.expect_once(&held).await;
    assert!(case.starts(&waiting) == 0, "a drained executor started a handler");
    tell("undrain").await;
    case.expect_once(&waiting).await;
}

/// Returns a run that the executor has had time to take, and must not.
async fn expect_draining(case: &Case<'_>) -> String {
    let what = "a heartbeat that says `draining`";
    let is_draining = async || case.wire.heartbeats(0).pop().filter(|beat| beat.state == ExecutorState::Draining);
    assert_eq!(case.until(what, is_draining).await.free, 0, "`free` while draining");
    let run = case.submit(json!({}), json!({})).await;
    case.heartbeats(1, "another that says `draining`", |beat| beat.state == ExecutorState::Draining).await;
    run
}

pub async fn sigterm(case: &Case<'_>) {
    let program = case.start(&[("JETJOB_GRACE", "10m")]).await;
    let held = case.hold("go", json!({}), json!({"log": "last words"})).await;
    program.terminate();
    let waiting = expect_draining(case).await;
    assert!(case.evidence(Event::Stop, &held).is_empty(), "a handler was asked to stop within the grace period");
    case.release("go");
    case.expect_orderly_exit(&program).await;
    case.expect_once(&held).await;
    case.expect_logged(&held, "last words").await;
    assert!(case.starts(&waiting) == 0, "a handler started after SIGTERM");
    let stopped = async || case.wire.heartbeats(0).pop().filter(|beat| beat.state == ExecutorState::Stopped);
    case.until("a last heartbeat that says `stopped`", stopped).await;
}

pub async fn grace(case: &Case<'_>) {
    let program = case.start(&[("JETJOB_GRACE", "500ms")]).await;
    let run = case.hold("never", json!({}), json!({})).await;
    program.terminate();
    case.expect_stop(&run, "interrupted").await;
    case.expect_orderly_exit(&program).await;
    case.expect_end(&run, Status::Failed, Some(Code::Interrupted)).await;
    let stopped = async || case.wire.heartbeats(0).pop().filter(|beat| beat.state == ExecutorState::Stopped);
    case.until("a last heartbeat that says `stopped`", stopped).await;
    let mut said: Vec<_> = case.wire.heartbeats(0).iter().map(|beat| (beat.state, beat.grace_ms)).collect();
    said.dedup();
    let expected =
        [(ExecutorState::Online, None), (ExecutorState::Draining, Some(500)), (ExecutorState::Stopped, Some(500))];
    assert_eq!(said, expected, "`state` and `grace_ms` of the heartbeats");
}
