use std::fs;

use jetjob_api::{JobView, Status};
use jetjob_job::{Misfire, Overlap, Route};
use jetjob_protocol::{Language, Timestamp};
use jetjob_testkit::json;

use crate::shop::{Shop, assert_refused, dues, job, sorted};

/// Far enough ahead for a job to be saved first on a busy machine.
fn soon() -> Timestamp {
    Timestamp::now() + 6000
}

#[tokio::test]
async fn at_start_and_end_give_exactly_their_ticks_and_then_no_next_time() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let start = Timestamp(soon().0 / 1000 * 1000);
    let end = start + 2000;
    let cases = [
        ("at", json!({"at": start + 250}), vec![start + 250]),
        ("every", json!({"every": "700ms", "start": start, "end": end}), vec![start, start + 700, start + 1400]),
        ("cron", json!({"cron": "* * * * * ?", "start": start, "end": end}), vec![start, start + 1000, end]),
        ("delay", json!({"delay": "1h", "start": start, "end": end}), vec![start]),
    ];
    for (name, schedule, ticks) in &cases {
        let saved = shop.save_script(name, "mark ran", json!({"schedule": schedule})).await;
        assert_eq!(saved.state.unwrap().next_at, Some(ticks[0]), "{name}");
    }
    for (name, _, ticks) in cases {
        let runs =
            shop.runs(name, |runs| runs.iter().filter(|run| run.status.has_ended()).count() >= ticks.len()).await;
        assert_eq!(shop.state(name).await.next_at, None, "{name}");
        assert_eq!(dues(&shop.marks(name)), ticks, "{name}");
        assert!(runs.iter().all(|run| Some(run.attempts[0].started_at) >= run.scheduled_at), "{runs:#?}");
    }

    let late = job("late", json!({"handler": "any", "schedule": {"at": start}}));
    fs::write(shop.path("late.json"), late.to_string()).unwrap();
    assert_refused(&shop.jetjob("apply -f late.json").await, 2, &["schedule.at", "is in the past"]);
}

#[tokio::test]
async fn a_delay_counts_from_the_end_of_the_run_before() {
    let (shop, _executors) = Shop::with(["a"]).await;
    shop.save_script("work", "mark ran; sleep 0.7", json!({"schedule": {"delay": "300ms"}})).await;
    let marks = shop.wait_for_marks("work", 4).await;
    let runs = shop.runs("work", |runs| runs.len() >= 4).await;
    for (run, next) in runs.iter().zip(&marks[1..4]) {
        assert_eq!(next.due, Some(run.ended_at.unwrap() + 300));
        assert!(next.due.unwrap() - run.scheduled_at.unwrap() >= 1000);
    }
}

#[tokio::test]
async fn jitter_holds_each_job_back_by_its_own_offset_and_keeps_the_due_time() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let start = soon();
    let names = ["north", "south", "east", "west"];
    for name in names {
        let schedule = json!({"every": "1s", "start": start, "end": start + 1000, "jitter": "4s"});
        shop.save_script(name, "mark ran", json!({"schedule": schedule})).await;
    }
    let mut offsets = Vec::new();
    for name in names {
        assert_eq!(dues(&shop.wait_for_marks(name, 2).await), [start, start + 1000]);
        let key = jetjob_protocol::JobKey::new("shop", name).unwrap();
        let offset = (key.stable_hash("jitter") % 4000) as i64;
        for run in shop.runs(name, |runs| runs.len() == 2).await {
            assert!(run.created_at - run.scheduled_at.unwrap() >= offset, "{name} began before {offset} ms: {run:#?}");
        }
        offsets.push(offset);
    }
    let offsets = sorted(offsets);
    assert!(offsets[3] - offsets[0] > 1000, "{offsets:?}");
}

#[tokio::test]
async fn xxl_jobs_spellings_are_understood_in_a_job_file() {
    let (shop, _executors) = Shop::with(["a", "b"]).await;
    let file = "\
App: shop
name: old
route: SHARDING_BROADCAST
overlap: SERIAL_EXECUTION
misfire: FIRE_ONCE_NOW
params: east
script: {language: GLUE_SHELL, source: 'echo $1 $2 $3 >> ran'}
---
{app: shop, name: other, handler: any, route: Round, overlap: DISCARD_LATER, misfire: DO_NOTHING}
";
    fs::write(shop.path("jobs.yaml"), file).unwrap();
    shop.jetjob("apply -f jobs.yaml").await.success();
    shop.run_until("old", Status::Succeeded).await;
    assert_eq!(sorted(shop.lines("ran")), ["east 0 2", "east 1 2"]);

    let views: Vec<JobView> = shop.jetjob("job list --json").await.success().json();
    let choices: Vec<_> = views.iter().map(|view| (view.job.route(), view.job.overlap(), view.job.misfire())).collect();
    let old = (Route::ShardingBroadcast, Overlap::Serial, Misfire::FireOnce);
    assert_eq!(choices, [old, (Route::Round, Overlap::DiscardLater, Misfire::Skip)]);
    assert_eq!(views[0].job.script.as_ref().unwrap().language, Language::Shell);
}
