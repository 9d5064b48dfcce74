//! A failure is open until it is mended or dismissed, and a backfill says first what it would do.

use jetjob_api::{Backfilled, Resolution, Run, Stage, Status};
use jetjob_protocol::Timestamp;
use jetjob_testkit::{eventually, json};

use crate::advice::FAILS_UNTIL_MENDED;
use crate::receiver::Receiver;
use crate::shop::*;

pub async fn wait_until(time: Timestamp) {
    eventually(&format!("the time {time}"), async || (Timestamp::now() >= time).then_some(())).await;
}

async fn unresolved(shop: &Shop) -> Vec<Run> {
    shop.jetjob("run list --unresolved --json").await.success().json()
}

fn month(number: u32) -> Timestamp {
    format!("2024-{number:02}-01T00:00:00Z").parse().unwrap()
}

async fn fail_months(shop: &Shop, months: &[u32]) -> Vec<String> {
    let mut ids = Vec::new();
    for number in months {
        ids.push(shop.api().run_now_with("shop/bill", json!({"scheduled_at": month(*number)})).await);
        shop.until(ids.last().unwrap(), Status::Failed).await;
    }
    ids
}

/// The commands are those of the manual.
#[tokio::test]
async fn three_failed_ticks_and_a_missed_one_take_one_command_to_see_and_one_to_mend() {
    let manual = include_str!("../../../../docs/troubleshooting.md").split_once("## The morning after").unwrap().1;
    let blocks = Vec::from_iter(manual.split("```").skip(1).step_by(2));
    let (file, commands) =
        (blocks[0].strip_prefix("yaml\n").unwrap(), blocks[1..].iter().flat_map(|block| block.lines()));
    let [see, mend] = Vec::from_iter(commands.filter_map(|line| line.strip_prefix("$ jetjob ")))[..] else { panic!() };
    let (shop, _executors) = Shop::with(["a"]).await;
    // Seconds stand in for the manual's hours.
    let file = file
        .replace("0 0 * * * ?", "*/2 * * * * ?")
        .replace("handler: settle", &format!("script: {}", shell(FAILS_UNTIL_MENDED)));
    std::fs::write(shop.path("job.yaml"), file + "misfire_after: 1s\nmake_up_within: 2s\n").unwrap();
    shop.jetjob("apply -f job.yaml").await.success();

    let failed = shop.runs("settle", |runs| runs.len() == 3 && runs[2].status == Status::Failed).await;
    shop.admin.stop().await;
    shop.open_gate("mended");
    let missed = failed[2].scheduled_at.unwrap() + 2000;
    wait_until(missed + 2100).await;
    shop.admin.restart().await;
    shop.runs("settle", |runs| runs.iter().filter(|run| run.status == Status::Succeeded).count() >= 2).await;

    let seen = shop.jetjob(see).await.success().stdout;
    let statuses = Vec::from_iter(seen.lines().skip(1).map(|line| line.split_whitespace().nth(2).unwrap()));
    assert_eq!(statuses, ["skipped", "failed", "failed", "failed"], "{seen}");
    let before = shop.marks("settle").len();
    shop.jetjob(mend).await.success();
    assert_eq!(unresolved(&shop).await, []);

    let marks = shop.marks("settle");
    let mended = Vec::from_iter(marks[before..].iter().filter(|mark| mark.due <= Some(missed)).cloned());
    assert_eq!(dues(&mended), [-6000, -4000, -2000, 0].map(|offset| missed + offset));
    assert!(marks[..3].iter().zip(&mended).all(|(failed, again)| failed.key == again.key), "{marks:#?}");
    let succeeded = sorted(dues(&marks[3..]));
    assert!(succeeded.windows(2).all(|pair| pair[1] - pair[0] == 2000), "each tick has succeeded once: {succeeded:?}");
}

#[tokio::test]
async fn one_rerun_closes_one_failure_and_a_dismissal_is_on_record_and_outlasts_the_index() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let receiver = Receiver::channel(&shop.api(), "on-call").await;
    shop.save_script("bill", FAILS_UNTIL_MENDED, json!({"schedule": {"cron": "0 0 1 * *"}, "alerts": ["on-call"]}))
        .await;
    let ids = fail_months(&shop, &[1, 2, 3]).await;
    receiver.until("bill", 1, Stage::First).await;
    assert_refused(&shop.jetjob("run rerun --unresolved --wait").await, 7, &["3 still unresolved"]);
    assert_eq!(Vec::from_iter(unresolved(&shop).await.iter().rev().map(|run| run.id.to_string())), ids);

    shop.open_gate("mended");
    shop.jetjob(&format!("run rerun {} --wait", ids[1])).await.success();
    assert_says(&shop.jetjob("doctor").await.stdout, &["Unresolved failures of shop/bill: 2"]);
    assert_eq!(shop.jetjob("run list --status failed").await.stdout.matches("[mended]").count(), 2);
    assert_eq!(shop.api().get("/api/v1/alerts").await.body["items"][0]["job"], "bill");
    shop.jetjob(&format!("job run shop/bill --scheduled-at {} --wait", month(1))).await.success();

    assert_refused(&shop.jetjob(&format!("run dismiss {}", ids[2])).await, 2, &["--note"]);
    assert_refused(&shop.jetjob(&format!("run dismiss {} --note x", ids[1])).await, 4, &["1 of 1 were refused"]);
    shop.jetjob("run dismiss --unresolved --job shop/bill --note sent-by-post").await.success();
    assert_says(&shop.jetjob("audit").await.stdout, &["run.dismiss", "sent-by-post", "run.rerun"]);
    receiver.until("bill", 1, Stage::AllClear).await;

    shop.admin.stop().await;
    shop.admin.wipe();
    shop.admin.restart().await;
    let dismissed = eventually("the index", async || shop.api().run(&ids[2]).await).await;
    assert!(matches!(dismissed.resolution, Some(Resolution::Dismissed { note, .. }) if note == "sent-by-post"));
    assert_eq!(unresolved(&shop).await, []);
}

#[tokio::test]
async fn the_next_success_of_a_frequent_job_makes_up_for_its_failures_unless_each_tick_counts() {
    let (shop, _executors) = Shop::with(["a"]).await;
    shop.save_script("copy", FAILS_UNTIL_MENDED, json!({})).await;
    let jobs =
        [("sync", json!({})), ("all", json!({"misfire": "fire_all"})), ("each", json!({"make_up_within": "0s"}))];
    for (name, mut settings) in jobs {
        settings["schedule"] = json!({"every": "300ms"});
        shop.save_script(name, FAILS_UNTIL_MENDED, settings).await;
    }
    shop.save_script("parent", "true", json!({"schedule": {"every": "300ms"}, "children": ["copy"]})).await;
    let own = shop.api().run_now_with("shop/sync", json!({"params": "merchant=42"})).await;
    shop.until(&own, Status::Failed).await;
    let chosen = shop.api().run_now_with("shop/copy", json!({"executor": "a"})).await;
    shop.until(&chosen, Status::Failed).await;
    let names = ["sync", "copy", "all", "each"];
    for name in names {
        shop.runs(name, |runs| runs.iter().filter(|run| run.status == Status::Failed).count() >= 3).await;
    }
    shop.open_gate("mended");
    shop.run_until("copy", Status::Succeeded).await;
    for name in names {
        let runs = shop
            .runs(name, |runs| runs.iter().any(|run| run.status == Status::Succeeded && run.by_hand.is_none()))
            .await;
        for run in runs.iter().filter(|run| run.status == Status::Failed) {
            let stays = matches!(name, "all" | "each") || [&own, &chosen].contains(&&run.id.to_string());
            assert_eq!(
                (run.unresolved, matches!(run.resolution, Some(Resolution::MadeUp { .. }))),
                (stays, !stays),
                "{run:#?}"
            );
        }
    }
}

#[tokio::test]
async fn a_backfill_counts_first_can_include_failed_ticks_in_order_and_can_be_stopped() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let source = "mark ran; [ -e mended.gate ] && { [ ! -e slow.gate ] || hold go; }";
    shop.save_script("bill", source, json!({"schedule": {"cron": "0 0 1 * *"}})).await;
    fail_months(&shop, &[1, 4]).await;
    shop.open_gate("mended");
    shop.jetjob(&format!("job run shop/bill --scheduled-at {} --wait", month(3))).await.success();
    let range = |from, to| format!("job backfill shop/bill --from {} --to {}", month(from), month(to));
    let counts = async |command: String| -> Backfilled { shop.jetjob(&(command + " --json")).await.success().json() };
    assert_eq!(counts(range(1, 6)).await, Backfilled { left_out: 6, before_created: 6, ..Backfilled::default() });

    let expected = Backfilled { queued: 3, left_out: 3, succeeded: 1, failed: 2, ..Backfilled::default() };
    assert_eq!(counts(range(1, 6) + " --before-created --dry-run").await, expected);
    let (whole, expected) =
        (range(1, 6) + " --before-created --include-failed", Backfilled { queued: 5, left_out: 1, ..expected });
    assert_eq!(counts(whole.clone() + " --dry-run").await, expected);
    assert_eq!((shop.state("bill").await.backlog, shop.marks("bill").len()), (0, 3));
    assert_eq!(counts(whole).await, expected);
    shop.idle("bill").await;
    assert_eq!(dues(&shop.marks("bill")[3..]), [1, 2, 4, 5, 6].map(month));

    shop.open_gate("slow");
    assert_eq!(counts(range(7, 12) + " --before-created").await.queued, 6);
    shop.wait_for_marks("bill", 9).await;
    assert_says(&shop.jetjob("job backfill shop/bill --stop").await.success().stdout, &["5 will not start"]);
    shop.open_gate("go");
    shop.idle("bill").await;
    assert_eq!((shop.marks("bill").len(), unresolved(&shop).await), (9, vec![]));
    assert_eq!(counts(range(1, 12) + " --before-created --include-failed").await.queued, 5);
    shop.idle("bill").await;
    assert_eq!(dues(&shop.marks("bill")[8..]), [7, 8, 9, 10, 11, 12].map(month));
}
