//! Labels, reserved executors, and the order of waiting offers.
//!
//! The offers here are made up, so the admin refuses each one, which frees its slot for the next.

use jetjob_protocol::subjects;
use jetjob_testkit::json;
use serde_json::Value;

use crate::case::Case;
use crate::program::Program;
use crate::wire::{HEARTBEATS, PULLS};

/// Below the number of any real run, which comes from the clock.
const MADE_UP: u64 = 900_000;
/// More than any SDK's backlog holds.
const FLOOD: u64 = 11_000;

/// Sends one directed trigger. Each offer is a number and a rank, which is left out if it is 0.
async fn offer(case: &Case<'_>, program: &Program, offers: impl IntoIterator<Item = (u64, i64)>) {
    let offers = Vec::from_iter(offers.into_iter().map(|(number, rank)| {
        let mut offer = json!({"attempt": format!("0-{number}-0-1"), "handler": "work"});
        if rank != 0 {
            offer["rank"] = rank.into();
        }
        offer
    }));
    let (start, callback) = (subjects::start(case.app, 0), subjects::callback(case.app, 0));
    let trigger = json!({"trigger": {"start": start, "callback": callback, "offers": offers}});
    case.publish(&program.directives(), trigger.to_string()).await;
}

fn last_nonce(case: &Case) -> u64 {
    case.wire.start_requests(0).iter().map(|request| request.nonce).max().unwrap_or(0)
}

/// The first `count` attempts that are asked for after `nonce`. A real one is `None`.
async fn asked(case: &Case<'_>, nonce: u64, count: usize) -> Vec<Option<u64>> {
    case.until(&format!("start requests for {count} attempts"), async || {
        let mut requests = case.wire.start_requests(0);
        requests.retain(|request| request.nonce > nonce);
        // A repeat has the nonce of its first send.
        requests.sort_by_key(|request| request.nonce);
        requests.dedup_by_key(|request| request.nonce);
        let attempts = requests.into_iter().flat_map(|request| request.start).take(count);
        Some(Vec::from_iter(attempts.map(|attempt| (attempt.run < MADE_UP).then_some(attempt.run))))
            .filter(|all| all.len() == count)
    })
    .await
}

fn first_heartbeat(case: &Case) -> Value {
    serde_json::from_slice(&case.wire.on_subject(0, HEARTBEATS)[0].payload).expect("a heartbeat is JSON")
}

pub async fn labels(case: &Case<'_>) {
    // 64 letters, of two UTF-16 units each.
    let longest = "𠀀".repeat(64);
    let labels = format!(" 区域 = भारत ,gpu=a100,gpu=a100,a-b_c.d:e/f={longest},");
    case.start(&[("JETJOB_LABELS", &labels), ("JETJOB_RESERVED", "off")]).await;
    let beat = first_heartbeat(case);
    assert_eq!(
        beat["labels"],
        json!({"区域": "भारत", "gpu": "a100", "a-b_c.d:e/f": longest}),
        "the heartbeat's `labels`"
    );
    assert_ne!(beat["reserved"], true, "the heartbeat's `reserved`");
    case.expect_working().await;
}

pub async fn bad_labels(case: &Case<'_>) {
    let many = String::from_iter((0..21).map(|number| format!("n{number}=x,")));
    for (name, value, word) in [
        ("JETJOB_LABELS", "a=b,gpu", "gpu"),
        ("JETJOB_LABELS", "gpu=a 100", "gpu"),
        ("JETJOB_LABELS", "gpu=a,gpu=b", "gpu"),
        ("JETJOB_LABELS", &many, "at most 20"),
        ("JETJOB_RESERVED", "1", "label"),
    ] {
        case.expect_refusal(&format!("{name}={value}"), &[(name, value)], &[word]).await;
    }
}

pub async fn reserved(case: &Case<'_>) {
    let program = case.start(&[("JETJOB_LABELS", "gpu=a100"), ("JETJOB_RESERVED", "Yes")]).await;
    assert_eq!(first_heartbeat(case)["reserved"], true, "the heartbeat's `reserved`");
    offer(case, &program, [(1, 0)]).await;
    assert_eq!(asked(case, 0, 1).await, [Some(1)], "what it asked for");
    case.heartbeats(1, "a heartbeat with every slot free", |beat| beat.free == beat.slots).await;
    assert!(case.wire.on_subject(0, PULLS).is_empty(), "a reserved executor pulled");
}

pub async fn rank(case: &Case<'_>) {
    let program = case.start(&[("JETJOB_CONCURRENCY", "1"), ("JETJOB_LABELS", "")]).await;
    assert_eq!(first_heartbeat(case).get("labels"), None, "the `labels` of an executor that has none");
    offer(case, &program, [(2, 7), (1, 3)]).await;
    assert_eq!(asked(case, 0, 2).await, [1, 2].map(Some), "the order of one trigger's offers, with a slot free");

    let (run, far) = (case.hold("never", json!({}), json!({})).await, (1 << 53) - 1);
    let nonce = last_nonce(case);
    offer(case, &program, [(17, far), (13, 0), (16, far - 1), (12, -1)]).await;
    offer(case, &program, [(14, 0), (17, -far), (13, 0), (15, 1), (11, -far)]).await;
    // The cancel comes on the same subject, so the slot is free only once all offers have arrived.
    case.kill_run(&run).await;
    assert_eq!(asked(case, nonce, 7).await, Vec::from_iter((11..=17).map(Some)), "the order of waiting offers");

    // An admin may also send a queued offer directly, with rank 0. So only a lower rank is sure to go first.
    let run = case.hold("never", json!({}), json!({})).await;
    let nonce = last_nonce(case);
    let queued = case.submit(json!({}), json!({})).await;
    offer(case, &program, [(21, -1), (22, -1)]).await;
    case.kill_run(&run).await;
    assert_eq!(asked(case, nonce, 3).await, [Some(21), Some(22), None], "the waiting offers, and then the queue's");
    case.expect_once(&queued).await;
}

pub async fn full_backlog(case: &Case<'_>) {
    let program = case.start(&[("JETJOB_CONCURRENCY", "1")]).await;
    let run = case.hold("never", json!({}), json!({})).await;
    let nonce = last_nonce(case);
    for first in (1..=FLOOD).step_by(1000) {
        offer(case, &program, (first..first + 1000).map(|number| (number, 1))).await;
    }
    offer(case, &program, [(0, 0)]).await;
    case.kill_run(&run).await;
    assert_eq!(asked(case, nonce, 3).await, [0, 1, 2].map(Some), "the first offers out of a full backlog");
    program.kill();
}
