use futures_util::{FutureExt, StreamExt};
use jetjob_api::{LogPage, Status};
use jetjob_protocol::Timestamp;
use jetjob_protocol::limits::LOG_BYTES;
use jetjob_protocol::wire::LogSource;
use jetjob_testkit::{Process, eventually, json};

use crate::shop::{Shop, assert_every_tick_is_on_record, assert_says};

const MIB: usize = 1 << 20;

#[tokio::test]
async fn a_log_is_followed_through_a_retry_until_the_run_ends() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let source = "echo begun $JETJOB_ATTEMPT; hold go; echo done $JETJOB_ATTEMPT; [ $JETJOB_ATTEMPT = 2 ]";
    shop.save_script("work", source, json!({"retries": 1, "retry_backoff": "1s"})).await;
    let id = shop.run("work").await;
    let follower = Process::spawn("run logs -f", shop.command(&["run", "logs", "-f", &id]));
    follower.wait_for_output("begun 1").await;
    assert_eq!(shop.jetjob(&format!("run logs {id}")).await.success().stdout, "begun 1\n");

    shop.open_gate("go");
    assert!(follower.wait_for_exit().await.success());
    assert_eq!(follower.output(), "begun 1\ndone 1\n[jetjob] shard 0, attempt 2:\nbegun 2\ndone 2\n");
}

#[tokio::test]
async fn progress_shows_while_the_attempt_runs_and_stays_out_of_the_log() {
    let (shop, _executors) = Shop::with(["a"]).await;
    shop.save_script("work", "echo ::progress 40 east is done; hold go; echo all done", json!({})).await;
    let id = shop.run("work").await;
    shop.api().wait_for_run(&id, |run| run.attempts.iter().any(|attempt| attempt.progress.is_some())).await;
    for command in [&format!("run show {id}"), "run list"] {
        assert_says(&shop.jetjob(command).await.success().stdout, &["40% east is done"]);
    }
    shop.open_gate("go");
    assert_eq!(shop.jetjob(&format!("run logs -f {id}")).await.success().stdout, "all done\n");
}

#[tokio::test]
async fn a_progress_bar_shows_while_it_runs_in_few_lines_and_leaves_a_clean_result() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let source = r"printf '\r%s of 50000' $(seq 49999); hold go; printf '\r\033[Kall done\r\n'";
    shop.save_script("work", source, json!({})).await;
    let id = shop.run("work").await;
    let follower = Process::spawn("run logs -f", shop.command(&["run", "logs", "-f", &id]));
    follower.wait_for_output("49999 of 50000\n").await;
    shop.open_gate("go");
    assert_eq!(shop.until(&id, Status::Succeeded).await.attempts[0].message, "all done");
    assert!(follower.wait_for_exit().await.success());
    let log = follower.output();
    assert!(log.starts_with("1 of 50000\n") && log.ends_with("\n49999 of 50000\nall done\n"), "{log}");
    assert!(log.lines().count() < 60 && log.matches("49999").count() == 1, "{log}");
}

#[tokio::test]
async fn odd_bytes_spoil_neither_the_result_nor_the_rest_of_the_log() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let source = r"
        printf 'gbk \xd6\xd0\xce\xc4 after\n'
        printf 'nul \0 after\n'
        printf 'split \xe4\xb8'; sleep 0.3; printf '\xad\xe6\x96\x87\n'
        printf 'no newline'
        exit $1";
    for (exit_code, status) in [("0", Status::Succeeded), ("1", Status::Failed)] {
        shop.save_script("work", source, json!({"params": exit_code})).await;
        let run = shop.run_until("work", status).await;
        assert!(run.attempts[0].message.ends_with("no newline"));
        let printed = shop.jetjob(&format!("run logs -f {}", run.id)).await.success().stdout;
        assert_eq!(printed, "gbk ���� after\nnul \\u0000 after\nsplit 中文\nno newline\n");
        assert_eq!(shop.api().logs(run.id).await[1].text, "nul \0 after");
    }
}

#[tokio::test]
async fn a_flood_of_output_is_capped_in_bounded_memory_and_outlives_its_executor() {
    let (shop, [executor]) = Shop::with(["a"]).await;
    shop.save_script("tick", "mark ran", json!({"schedule": {"every": "1s"}, "max_waiting": 1000})).await;
    let source = format!(
        "echo begun; hold go; head -c {} /dev/zero | tr '\\0' x; echo; yes {} | head -c {}; echo; echo finished",
        10 * MIB,
        "y".repeat(999),
        190 * MIB
    );
    shop.save_script("flood", &source, json!({})).await;
    let id = shop.run("flood").await;
    let follower = Process::spawn("run logs -f", shop.command(&["run", "logs", "-f", &id]));
    follower.wait_for_output("begun").await;
    follower.kill();
    let before = executor.peak_rss();
    shop.open_gate("go");

    assert_eq!(shop.until(&id, Status::Succeeded).await.attempts[0].message, "finished");
    let grown = (executor.peak_rss() - before) as usize;
    assert!(grown < 100 * MIB, "the executor grew by {} MiB", grown / MIB);
    shop.wait_for_tick_after("tick", Timestamp::now()).await;
    let ticks = shop.runs("tick", |_| true).await;
    assert_every_tick_is_on_record(&ticks, 1000);
    assert!(ticks.iter().all(|run| run.status == Status::Succeeded || !run.status.has_ended()), "{ticks:#?}");

    executor.stop().await;
    executor.wipe();
    let first_page = shop.api().get(&format!("/api/v1/runs/{id}/logs")).await.success();
    assert!(first_page.text.len() < 4 * MIB && first_page.parse::<LogPage>().next_cursor.is_some());
    let mut log = shop.api().logs(&id).await;
    let note = log.pop().unwrap();
    assert_eq!(note.source, LogSource::Executor);
    assert_eq!(note.text, format!("[log cut: the attempt reached its limit of {LOG_BYTES} bytes]"));
    let bytes =
        |letter: char| log.iter().filter(|line| line.text.starts_with(letter)).map(|line| line.text.len()).sum();
    assert_eq!(10 * MIB, bytes('x'));
    assert!((5 * MIB..6 * MIB).contains(&bytes('y')));
}

#[tokio::test]
async fn lines_that_come_long_after_the_result_are_shown_without_a_walk_through_later_runs() {
    let (shop, _executors) = Shop::with(["a"]).await;
    shop.save_script("work", "echo on time", json!({})).await;
    let (run, client) = (shop.run_until("work", Status::Succeeded).await, shop.nats().client().await);
    let chunk = |run_id: &str, offset: u64| {
        let lines = json!([{"at": Timestamp::now(), "text": format!("late {offset}")}]);
        json!([{"run_id": run_id, "shard": 0, "attempt": 1, "offset": offset, "lines": lines}]).to_string().into()
    };
    eventually("the run to be old", async || (Timestamp::now() - run.ended_at? > 17_000).then_some(())).await;
    let (id, other) = (run.id.to_string(), shop.run_until("work", Status::Succeeded).await.id.to_string());
    for offset in 1..=2 {
        client.request("jetjob.log.shop.work", chunk(&id, offset)).await.unwrap();
        for _ in 0..100 {
            client.request("jetjob.log.shop.work", chunk(&other, 0)).await.unwrap();
        }
    }

    let mut reads = client.subscribe("$JS.API.STREAM.MSG.GET.JETJOB_LOGS").await.unwrap();
    for is_wiped in [false, true] {
        if is_wiped {
            shop.admin.wipe();
            shop.admin.restart().await;
            shop.until(&id, Status::Succeeded).await;
        }
        eventually("the log to be read in few steps", async || {
            assert_eq!(shop.jetjob(&format!("run logs {id}")).await.success().stdout, "on time\nlate 1\nlate 2\n");
            let count = std::iter::from_fn(|| reads.next().now_or_never()?).count();
            (1..30).contains(&count).then_some(())
        })
        .await;
    }
}
