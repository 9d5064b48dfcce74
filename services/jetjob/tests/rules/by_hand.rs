use jetjob_api::{Backfilled, Cause, Run, Status};
use jetjob_messages::Code;
use jetjob_testkit::json;

use crate::shop::{Shop, assert_refused, assert_says, why};

const MARCH: &str = "2024-03-01T00:00:00Z";

async fn monthly(source: &str) -> Shop {
    let (shop, _executors) = Shop::with(["a"]).await;
    // Paused, or the turn of a real month would add a run.
    let settings = json!({"schedule": {"cron": "0 0 0 1 * ?"}, "max_waiting": 1, "paused": true});
    shop.save_script("monthly", source, settings).await;
    shop
}

#[tokio::test]
async fn a_named_tick_runs_once_under_its_own_key_unless_forced() {
    let shop = monthly("mark ran").await;
    let command = format!("job run shop/monthly --scheduled-at {MARCH} --wait");
    let (mine, theirs) = tokio::join!(shop.jetjob(&command), shop.jetjob(&command));
    let (won, lost) = if mine.code == Some(0) { (mine, theirs) } else { (theirs, mine) };
    won.success();
    assert_refused(&lost, 4, &["already has a run", "force"]);
    let [mark] = &shop.marks("monthly")[..] else { panic!("{:#?}", shop.marks("monthly")) };
    assert_eq!((mark.due, &mark.key), (MARCH.parse().ok(), &format!("shop/monthly/{MARCH}/0")));

    shop.jetjob(&format!("{command} --force")).await.success();
    let forced = shop.marks("monthly").remove(1);
    assert_eq!((forced.due, forced.key), (mark.due, format!("{}/0", forced.run)));

    let named = async |time: &str| shop.jetjob(&format!("job run shop/monthly --scheduled-at {time}")).await;
    assert_refused(&named("2024-03-02T00:00:00Z").await, 2, &["is not a due time", "2024-04-01T00:00:00Z"]);
    assert_refused(&named("2099-01-01T00:00:00Z").await, 4, &["has not fired yet"]);
    assert_eq!(shop.marks("monthly").len(), 2);
}

#[tokio::test]
async fn a_tick_that_failed_may_be_run_again_under_the_same_key() {
    let shop = monthly("mark ran; [ -e mended.gate ]").await;
    let command = format!("job run shop/monthly --scheduled-at {MARCH} --wait");
    assert_refused(&shop.jetjob(&command).await, 7, &["did not succeed"]);
    shop.open_gate("mended");
    shop.jetjob(&command).await.success();
    let [failed, mended] = &shop.marks("monthly")[..] else { panic!("{:#?}", shop.marks("monthly")) };
    assert_eq!(failed.key, mended.key);
    assert_ne!(failed.run, mended.run);
}

#[tokio::test]
async fn a_backfill_runs_in_order_the_ticks_that_have_no_run() {
    let shop = monthly("mark ran").await;
    shop.jetjob(&format!("job run shop/monthly --scheduled-at {MARCH} --wait")).await.success();
    let command = "job backfill shop/monthly --from 2024-01-01T00:00:00Z --to 2024-06-01T00:00:00Z";
    assert_says(&shop.jetjob(command).await.success().stdout, &["0 to run", "6 from before the job existed"]);
    let command = &format!("{command} --before-created");
    assert_says(&shop.jetjob(command).await.success().stdout, &["5 to run, 1 left out"]);
    let again: Backfilled = shop.jetjob(&format!("{command} --json")).await.success().json();
    assert_eq!((again.queued, again.left_out, again.succeeded + again.under_way), (0, 6, 6));
    assert_says(&shop.jetjob(&command.replace("2024", "2094")).await.success().stdout, &["no tick in that range"]);

    shop.idle("monthly").await;
    let keys: Vec<_> = shop.marks("monthly").into_iter().map(|mark| mark.key).collect();
    assert_eq!(keys, [3, 1, 2, 4, 5, 6].map(|month| format!("shop/monthly/2024-0{month}-01T00:00:00Z/0")));
    let runs = shop.runs("monthly", |runs| runs.len() == 6).await;
    assert!(runs[1..].iter().all(|run| run.cause == Cause::Backfill && run.by_hand.is_some()), "{runs:#?}");

    shop.save_script("busy", "mark ran", json!({"schedule": {"every": "1m"}})).await;
    let too_many = shop.jetjob(&command.replace("monthly", "busy")).await;
    assert_refused(&too_many, 2, &["room for 10000", "split it"]);
}

#[tokio::test]
async fn one_command_reruns_with_other_params_on_a_chosen_executor_and_records_who_and_why() {
    let (shop, _executors) = Shop::with(["a", "b"]).await;
    let settings = json!({"route": "first", "params": "branch=all"});
    shop.save_script("report", r#"echo "$JETJOB_EXECUTOR $1" >> ran"#, settings).await;
    let note = "west was left out";
    let command = ["job", "run", "shop/report", "--params", "branch=west", "--executor", "b", "--note", note];
    let run: Run = shop.cli(&[&command[..], &["--wait", "--json"]].concat()).await.success().json();
    shop.run_until("report", Status::Succeeded).await;
    assert_eq!(shop.lines("ran"), ["b branch=west", "a branch=all"]);

    assert_eq!((run.cause, run.by_hand.unwrap().by.as_str()), (Cause::ByHand, "root"));
    let shown = shop.jetjob(&format!("run show {}", run.id)).await.success().stdout;
    assert_says(&shown, &["root", note, "branch=west", "chosen by hand"]);
}

#[tokio::test]
async fn a_run_for_a_chosen_executor_waits_for_it_and_goes_nowhere_else() {
    let (shop, _executors) = Shop::with(["a", "b"]).await;
    shop.save_script("work", "mark ran", json!({})).await;
    shop.jetjob("executor drain shop/b").await.success();
    let id = shop.api().run_now_with("shop/work", json!({"executor": "b"})).await;
    assert_says(why(&shop.until_reason(&id, Status::Waiting, Code::NoExecutor).await), &["executor b"]);
    shop.jetjob("executor undrain shop/b").await.success();
    shop.until(&id, Status::Succeeded).await;
    assert_eq!(shop.places("work"), "b");
}

#[tokio::test]
async fn a_command_repeated_with_its_idempotency_key_gives_the_same_run() {
    let shop = monthly("mark ran").await;
    let run = async |key: &str| {
        let command = format!("job run shop/monthly --idempotency-key {key} --wait --json");
        shop.jetjob(&command).await.success().json::<Run>().id.to_string()
    };
    let ids = [run("deploy-1").await, run("deploy-1").await, run("deploy-2").await];
    assert_eq!(ids[0], ids[1]);
    assert_eq!(shop.marks("monthly").into_iter().map(|mark| mark.run).collect::<Vec<_>>(), ids[1..]);
}
