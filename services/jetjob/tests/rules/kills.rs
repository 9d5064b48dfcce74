//! Kills and timeouts.

use std::fs;

use jetjob_api::Status;
use jetjob_messages::Code;
use jetjob_sdk::{CancellationToken, Context, Failure};
use jetjob_testkit::{Executor, eventually, json};
use tokio_util::sync::DropGuard;

use crate::shop::{Shop, assert_refused, assert_says, attempts, code, mark, serve, why};

/// A shell, its child, and a grandchild that ignores SIGTERM.
const TREE: &str = r#"
bash -c '(trap "" TERM; echo $BASHPID >> pids; exec sleep 600) & echo $$ >> pids; wait' &
echo $$ >> pids
wait
"#;

fn survivors(shop: &Shop) -> Vec<String> {
    let is_alive =
        |pid: &String| fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "));
    shop.lines("pids").into_iter().filter(is_alive).collect()
}

async fn grow_tree() -> (Shop, Executor, String) {
    let shop = Shop::open().await;
    let executor = shop.executor("shop", "a").args(&["--grace", "0s", "--kill-grace", "1s"]).start();
    shop.save_script("tree", TREE, json!({})).await;
    let id = shop.run("tree").await;
    shop.wait_for_lines("pids", 3).await;
    assert_eq!(survivors(&shop).len(), 3);
    (shop, executor, id)
}

#[tokio::test]
async fn a_killed_run_ends_only_when_its_whole_process_tree_has() {
    let (shop, _executor, id) = grow_tree().await;
    shop.jetjob(&format!("run kill {id}")).await.success();
    let run = shop.until(&id, Status::Cancelled).await;
    assert_eq!(survivors(&shop), [""; 0]);
    assert_eq!((code(&run), why(&run)), (Some(Code::Killed), "killed by root"));
    assert_refused(&shop.jetjob(&format!("run kill {id}")).await, 4, &["already ended"]);
}

#[tokio::test]
async fn a_timeout_ends_a_commands_whole_process_tree() {
    let shop = Shop::open().await;
    shop.configured("a", &format!("[commands.tree]\nrun = ['bash', '-c', '''{TREE}''']"));
    shop.save("tree", json!({"handler": "tree", "timeout": "4s"})).await;
    let run = shop.run_until("tree", Status::TimedOut).await;
    assert_eq!((shop.lines("pids").len(), survivors(&shop)), (3, vec![]));
    assert_eq!(code(&run), Some(Code::TimedOut));
}

#[tokio::test]
async fn a_shutdown_ends_the_whole_process_tree() {
    let (shop, executor, id) = grow_tree().await;
    executor.terminate();
    let run = shop.until(&id, Status::Failed).await;
    assert_eq!(survivors(&shop), [""; 0]);
    assert_eq!(code(&run), Some(Code::Interrupted));
}

#[tokio::test]
async fn a_script_does_not_outlive_its_killed_executor() {
    let (shop, executor, _) = grow_tree().await;
    executor.kill();
    eventually("the processes to end", async || survivors(&shop).is_empty().then_some(())).await;
}

#[tokio::test]
async fn each_kill_touches_only_its_own_run_and_is_not_retried() {
    let (shop, _executors) = Shop::with(["a"]).await;
    shop.save_script("work", "mark start; hold go", json!({"retries": 3, "retry_backoff": "0s"})).await;
    let [running, waiting, last] = [shop.run("work").await, shop.run("work").await, shop.run("work").await];
    shop.wait_for_marks("work", 1).await;

    shop.jetjob(&format!("run kill {waiting}")).await.success();
    assert_eq!(attempts(&shop.until_reason(&waiting, Status::Cancelled, Code::Killed).await), []);
    assert_eq!(code(&shop.until(&running, Status::Running).await), None);

    shop.jetjob(&format!("run kill {running}")).await.success();
    shop.wait_for_marks("work", 2).await;
    shop.open_gate("go");
    shop.until(&last, Status::Succeeded).await;
    shop.idle("work").await;
    assert_eq!(attempts(&shop.until(&running, Status::Cancelled).await), [(Status::Cancelled, Some(Code::Killed))]);
    assert_eq!(shop.marks("work").into_iter().map(|mark| mark.run).collect::<Vec<_>>(), [running, last]);
}

/// The handler `stubborn` holds the first attempt that it gets until released, whatever it is told.
fn stubborn(shop: &Shop) -> (DropGuard, CancellationToken) {
    let (dir, release) = (shop.path(""), CancellationToken::new());
    let released = release.clone();
    let executor = shop.embedded("a").handler("stubborn", move |context: Context| {
        let (dir, released) = (dir.clone(), released.clone());
        async move {
            mark(&dir, &context, "start");
            if fs::create_dir(dir.join("first")).is_err() {
                return Ok(());
            }
            context.cancelled().await;
            mark(&dir, &context, "told");
            released.cancelled().await;
            mark(&dir, &context, "end");
            Err(Failure::new("too late"))
        }
    });
    (serve(executor), release)
}

#[tokio::test]
async fn a_handler_that_ignores_its_timeout_is_not_retried_while_it_runs() {
    let shop = Shop::open().await;
    let (_executor, release) = stubborn(&shop);
    let settings =
        json!({"handler": "stubborn", "timeout": "1s", "retries": 1, "retry_backoff": "0s", "lost_after": "6s"});
    shop.save("work", settings).await;
    shop.save("clock", json!({"handler": "mark", "schedule": {"every": "1s"}})).await;
    let id = shop.run("work").await;
    let run = shop.until_reason(&id, Status::Running, Code::TimedOut).await;
    assert_says(why(&run), &["the timeout has passed", "still runs"]);

    // Past `lost_after`, and past any time that a handler is given to stop.
    shop.wait_for_tick_after("clock", run.attempts[0].started_at + 9000).await;
    assert_eq!(shop.story("work"), ["start a", "told a"]);
    release.cancel();
    let run = shop.until(&id, Status::Succeeded).await;
    assert_eq!(attempts(&run), [(Status::TimedOut, Some(Code::TimedOut)), (Status::Succeeded, None)]);
    assert_eq!(shop.story("work"), ["start a", "told a", "end a", "start a"]);
}

#[tokio::test]
async fn a_forced_kill_declares_lost_a_handler_that_will_not_stop() {
    let shop = Shop::open().await;
    let (_executor, release) = stubborn(&shop);
    shop.save("work", json!({"handler": "stubborn", "retries": 3, "retry_backoff": "0s"})).await;
    let (stuck, next) = (shop.run("work").await, shop.run("work").await);
    shop.wait_for_marks("work", 1).await;

    assert_says(&shop.jetjob(&format!("run kill {stuck}")).await.success().stdout, &["running", "still runs"]);
    shop.wait_for_marks("work", 2).await;
    shop.until_reason(&next, Status::Waiting, Code::EarlierRun).await;

    assert_says(&shop.jetjob(&format!("run kill {stuck} --force")).await.success().stdout, &["lost", "by force"]);
    shop.until(&next, Status::Succeeded).await;
    assert_eq!(shop.story("work"), ["start a", "told a", "start a"]);

    release.cancel();
    let run = shop.until(&stuck, Status::Cancelled).await;
    assert_eq!(attempts(&run), [(Status::Cancelled, Some(Code::Killed))]);
}
