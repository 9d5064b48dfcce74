//! A job that takes longer than its period, round robin over three executors.

use jetjob_api::Status;
use jetjob_messages::Code;
use jetjob_testkit::json;

use crate::shop::{Mark, Shop, assert_every_tick_is_on_record, assert_refused, assert_says, code, dues, sorted};

const PERIOD: i64 = 500;

async fn slow_job(overlap: &str, source: &str) -> Shop {
    let (shop, _executors) = Shop::with(["a", "b", "c"]).await;
    let settings = json!({"schedule": {"every": "500ms"}, "route": "round", "overlap": overlap, "max_waiting": 2});
    shop.save_script("slow", source, settings).await;
    shop
}

#[track_caller]
fn assert_one_at_a_time(marks: &[Mark]) {
    for pair in marks.chunks_exact(2) {
        assert!(pair[0].word == "start" && pair[1].word != "start" && pair[0].run == pair[1].run, "{marks:#?}");
    }
    assert!(dues(marks).is_sorted(), "{marks:#?}");
}

#[tokio::test]
async fn serial_runs_keep_their_order_behind_a_bounded_queue() {
    let shop = slow_job("serial", "mark start; hold go; sleep 1.25; mark end").await;
    shop.wait_for_marks("slow", 1).await;
    let runs = shop.runs("slow", |runs| runs.len() >= 5 && runs[0].status == Status::Running).await;
    let states: Vec<_> = runs[1..5].iter().map(|run| (run.status, code(run).unwrap())).collect();
    let (waits, skipped) = ((Status::Waiting, Code::EarlierRun), (Status::Skipped, Code::TooManyWaiting));
    assert_eq!(states, [waits, waits, skipped, skipped]);
    assert_says(&shop.jetjob("job list").await.success().stdout, &["1 running, 2 waiting"]);
    assert_refused(&shop.jetjob("job run shop/slow").await, 4, &["max_waiting is 2"]);

    shop.open_gate("go");
    assert_one_at_a_time(&shop.wait_for_marks("slow", 10).await);
    assert!("aabbccaabbccaa".contains(&shop.places("slow")[..10]));
    assert!(shop.state("slow").await.waiting <= 3);
    assert_every_tick_is_on_record(&shop.runs("slow", |_| true).await, PERIOD);
}

#[tokio::test]
async fn discard_later_skips_on_record_and_fails_nothing() {
    let shop = slow_job("discard_later", "mark start; sleep 1.25; mark end").await;
    assert_one_at_a_time(&shop.wait_for_marks("slow", 6).await);
    assert_eq!(sorted(shop.places("slow")[..6].chars()), ['a', 'a', 'b', 'b', 'c', 'c']);
    let runs = shop.runs("slow", |runs| runs.iter().filter(|run| run.status == Status::Succeeded).count() >= 3).await;
    let others = runs.iter().filter(|run| run.status.has_ended() && run.status != Status::Succeeded);
    let others: Vec<_> = others.map(|run| (run.status, code(run), run.attempts.len())).collect();
    assert!(others.len() >= 6, "{runs:#?}");
    assert!(others.iter().all(|other| *other == (Status::Skipped, Some(Code::StillRunning), 0)), "{runs:#?}");
    assert_every_tick_is_on_record(&runs, PERIOD);
}

#[tokio::test]
async fn cover_early_stops_the_old_run_before_the_new_one_starts() {
    let (shop, _executors) = Shop::with(["a", "b", "c"]).await;
    // By hand, since a tick could cover a script before it has set its trap.
    let source = "trap 'sleep 0.5; mark stop; exit 1' TERM; mark start; hold go; mark end";
    shop.save_script("slow", source, json!({"route": "round", "overlap": "cover_early", "retries": 3})).await;
    let mut ids = Vec::new();
    for marks in [1, 3, 5] {
        ids.push(shop.run("slow").await);
        shop.wait_for_marks("slow", marks).await;
    }
    shop.open_gate("go");
    shop.until(&ids[2], Status::Succeeded).await;
    let marks = shop.marks("slow");
    let story: Vec<_> = marks.iter().map(|mark| (mark.word.as_str(), &mark.run)).collect();
    let [old, middle, new] = [&ids[0], &ids[1], &ids[2]];
    assert_eq!(
        story,
        [("start", old), ("stop", old), ("start", middle), ("stop", middle), ("start", new), ("end", new)]
    );
    assert!("aabbccaabb".contains(&shop.places("slow")));
    for id in [old, middle] {
        assert_eq!(shop.until_reason(id, Status::Cancelled, Code::Covered).await.attempts.len(), 1);
    }
}

#[tokio::test]
async fn ticks_cover_each_other_and_never_run_side_by_side() {
    let source =
        r#"[ -e last ] && kill -0 "$(< last)" && mark overlap; echo $$ > $$; mv $$ last; mark start; hold never"#;
    let shop = slow_job("cover_early", source).await;
    let marks = shop.wait_for_marks("slow", 5).await;
    assert!(marks.iter().all(|mark| mark.word == "start") && dues(&marks).is_sorted(), "{marks:#?}");
    shop.until_reason(&marks[3].run, Status::Cancelled, Code::Covered).await;
    assert_every_tick_is_on_record(&shop.runs("slow", |_| true).await, PERIOD);
}

#[tokio::test]
async fn parallel_runs_do_not_wait_for_each_other() {
    let shop = slow_job("parallel", "mark start; hold go; mark end").await;
    let marks = shop.wait_for_marks("slow", 4).await;
    assert!(marks.iter().all(|mark| mark.word == "start"));
    assert!(shop.state("slow").await.running >= 4);
    shop.open_gate("go");
    for mark in marks {
        shop.until(&mark.run, Status::Succeeded).await;
    }
}
