//! How much work an executor takes.

use std::time::Duration;

use jetjob_testkit::json;

use crate::case::Case;
use crate::evidence::Event;
use crate::wire::{CALLBACKS, PULLS, STARTS};

fn most_at_once(case: &Case) -> i32 {
    let change = |event| i32::from(event == Event::Start) - i32::from(event == Event::End);
    let step = |(now, most): (i32, i32), event| (now + change(event), most.max(now + change(event)));
    case.all_evidence().iter().map(|line| line.event).fold((0, 0), step).1
}

pub async fn slots(case: &Case<'_>) {
    case.start(&[("JETJOB_CONCURRENCY", "2")]).await;
    let run = case.submit(json!({"shards": 6}), json!({"wait_for": case.path("go")})).await;
    case.until("two handlers to run side by side", async || (case.starts(&run) >= 2).then_some(())).await;
    let full = case.heartbeats(1, "a heartbeat with `free` 0", |beat| beat.free == 0).await;
    assert_eq!((full.slots, full.holding.len()), (2, 2), "the heartbeat's `slots`, and how many it is `holding`");
    let mark = case.wire.mark();
    case.heartbeats(2, "more heartbeats with `free` 0", |beat| beat.free == 0).await;
    assert!(case.wire.on_subject(mark, PULLS).is_empty(), "the executor pulled while it had no free slot");
    case.release("go");
    case.expect_success(&run).await;
    assert_eq!((case.starts(&run), most_at_once(case)), (6, 2), "how many handlers started, and the most at once");
}

pub async fn directed(case: &Case<'_>) {
    case.start(&[("JETJOB_CONCURRENCY", "1")]).await;
    let run = case.hold("go", json!({"route": "first", "shards": 4}), json!({})).await;
    case.heartbeats(1, "a heartbeat with `free` 0", |beat| beat.free == 0).await;
    case.release("go");
    case.expect_success(&run).await;
    assert_eq!((case.starts(&run), most_at_once(case)), (4, 1), "how many handlers started, and the most at once");
    let kept_all = case.wire.start_requests(0).iter().all(|request| request.hand_back.is_empty());
    assert!(kept_all, "an offer of a directed trigger was handed back");
}

pub async fn blocking(case: &Case<'_>) {
    case.start(&[("JETJOB_CONCURRENCY", "1")]).await;
    let run = case.hold("go", json!({"handler": "block"}), json!({})).await;
    case.heartbeats(3, "three heartbeats that hold the blocked attempt", |beat| beat.holding.len() == 1).await;
    case.release("go");
    case.expect_once(&run).await;
}

pub async fn lists(case: &Case<'_>) {
    let shards = 300;
    case.start(&[("JETJOB_CONCURRENCY", "500")]).await;
    // Latency gives a list time to gather, however slowly handlers end.
    case.proxy.slow(Duration::from_millis(100));
    case.expect_success(&case.submit(json!({"handler": "noop", "shards": shards}), json!({})).await).await;
    for subject in [STARTS, CALLBACKS] {
        let sent = case.wire.on_subject(0, subject).len();
        assert!(sent < shards / 2, "{shards} attempts took {sent} messages to {subject}>");
    }
}
