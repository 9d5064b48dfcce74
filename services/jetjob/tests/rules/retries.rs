use jetjob_api::{Run, Status};
use jetjob_messages::Code;
use jetjob_testkit::json;

use crate::shop::{Shop, assert_says, attempts, why};

const FAILED: (Status, Option<Code>) = (Status::Failed, Some(Code::HandlerFailed));

fn pauses(run: &Run) -> Vec<i64> {
    run.attempts.windows(2).map(|pair| pair[1].started_at - pair[0].ended_at.unwrap()).collect()
}

#[tokio::test]
async fn retries_back_off_under_one_key_until_they_run_out() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let settings = json!({"retries": 2, "retry_backoff": "600ms"});
    shop.save_script("work", "mark ran; echo no luck >&2; exit 3", settings).await;
    let run = shop.run_until("work", Status::Failed).await;
    assert_eq!(attempts(&run), [FAILED; 3]);
    assert_eq!(why(&run), "exit code 3: no luck");
    assert!(pauses(&run)[0] >= 600 && pauses(&run)[1] >= 1200, "{:?}", pauses(&run));

    let marks = shop.marks("work");
    assert_eq!(marks.iter().map(|mark| mark.attempt).collect::<Vec<_>>(), [1, 2, 3]);
    assert!(marks.windows(2).all(|pair| pair[0].key == pair[1].key && pair[0].token < pair[1].token), "{marks:#?}");
}

#[tokio::test]
async fn a_handler_that_gives_up_is_not_retried() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let settings = json!({"retries": 5, "retry_backoff": "0s"});
    shop.save_script("work", "mark ran; echo no such account >&2; exit 65", settings).await;
    let run = shop.run_until("work", Status::Failed).await;
    assert_eq!(attempts(&run), [(Status::Failed, Some(Code::GaveUp))]);
    assert_says(why(&run), &["no such account"]);
    assert_eq!(shop.marks("work").len(), 1);
}

#[tokio::test]
async fn asking_to_be_tried_later_waits_that_long_and_spends_no_retry() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let source = "mark ran; case $JETJOB_ATTEMPT in 1|2) echo ::later 800ms; exit 75;; 3) exit 1;; esac";
    shop.save_script("work", source, json!({"retries": 1, "retry_backoff": "0s"})).await;
    let run = shop.run_until("work", Status::Succeeded).await;
    let deferred = (Status::Failed, Some(Code::Deferred));
    assert_eq!(attempts(&run), [deferred, deferred, FAILED, (Status::Succeeded, None)]);
    assert!(pauses(&run)[..2].iter().all(|pause| *pause >= 800), "{:?}", pauses(&run));
    assert_eq!(shop.marks("work").len(), 4);
}
