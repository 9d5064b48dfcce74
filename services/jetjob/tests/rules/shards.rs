use jetjob_api::Status;
use jetjob_messages::Code;
use jetjob_sdk::Context;
use jetjob_testkit::json;

use crate::shop::{Shop, assert_says, serve, sorted, why};

/// Each mark with this word, as `INDEX/TOTAL EXECUTOR`.
fn shards(shop: &Shop, word: &str) -> Vec<String> {
    let marks = shop.marks("work").into_iter().filter(|mark| mark.word == word);
    sorted(marks.map(|mark| format!("{}/{} {}", mark.shard, mark.shards, mark.executor)))
}

#[tokio::test]
async fn a_broadcast_is_one_run_with_a_shard_on_each_executor() {
    let (shop, _executors) = Shop::with(["a", "b", "c"]).await;
    shop.save_script("work", "mark ran", json!({"route": "sharding_broadcast"})).await;
    let run = shop.run_until("work", Status::Succeeded).await;
    assert_eq!(shards(&shop, "ran"), ["0/3 a", "1/3 b", "2/3 c"]);
    assert!(shop.marks("work").iter().all(|mark| mark.key == format!("{}/{}", run.id, mark.shard)));
    assert_eq!((run.shards, run.warnings), (3, vec![]));
    assert_eq!(shop.runs("work", |_| true).await.len(), 1);
}

#[tokio::test]
async fn a_shard_whose_executor_dies_half_way_keeps_its_index_on_a_survivor() {
    let (shop, [_a, b, _c]) = Shop::with(["a", "b", "c"]).await;
    let settings = json!({"route": "sharding_broadcast", "retries": 1, "retry_backoff": "0s", "lost_after": "6s"});
    shop.save_script("work", "mark start; [ $2 = 1 ] && hold go; mark end", settings).await;
    let id = shop.run("work").await;
    shop.wait_for_marks("work", 5).await;
    b.kill();
    shop.wait_for_marks("work", 6).await;
    shop.api().wait_for_run(&id, |run| run.status == Status::Running && run.attempts.len() == 4).await;

    shop.open_gate("go");
    shop.until(&id, Status::Succeeded).await;
    assert_eq!(shards(&shop, "start"), ["0/3 a", "1/3 a", "1/3 b", "2/3 c"]);
    assert_eq!(shards(&shop, "end"), ["0/3 a", "1/3 a", "2/3 c"]);
}

#[tokio::test]
async fn every_index_is_done_when_an_executor_dies_just_before_the_run() {
    let (shop, [_a, b, _c]) = Shop::with(["a", "b", "c"]).await;
    shop.save_script("work", "mark ran", json!({"route": "sharding_broadcast"})).await;
    b.kill();
    let run = shop.run_until("work", Status::Succeeded).await;
    // There are two only if the machine stalled until the death was known.
    let done = sorted(shop.marks("work").iter().map(|mark| (mark.shard, mark.shards)));
    assert_eq!(done, (0..run.shards).map(|index| (index, run.shards)).collect::<Vec<_>>());
    assert!(run.shards >= 2 && run.attempts.len() == done.len(), "{run:#?}");
}

#[tokio::test]
async fn of_a_fixed_number_of_shards_only_the_failed_one_is_retried() {
    let (shop, _executors) = Shop::with(["a", "b"]).await;
    let settings = json!({"shards": 4, "route": "round", "retries": 1, "retry_backoff": "0s"});
    shop.save_script("work", "mark ran; [ $2$JETJOB_ATTEMPT != 21 ]", settings).await;
    shop.run_until("work", Status::Succeeded).await;
    let marks = shop.marks("work");
    let tries = sorted(marks.iter().map(|mark| (mark.shard, mark.shards, mark.attempt)));
    assert_eq!(tries, [(0, 4, 1), (1, 4, 1), (2, 4, 1), (2, 4, 2), (3, 4, 1)]);
    assert_eq!(marks.iter().filter(|mark| mark.attempt == 1 && mark.executor == "a").count(), 2);
}

#[tokio::test]
async fn a_child_starts_once_after_all_shards_and_not_if_one_fails() {
    let (shop, _executors) = Shop::with(["a"]).await;
    shop.save_script("child", r#"echo $JETJOB_PARENT_RUN_ID $JETJOB_PARENT_RESULT >> child"#, json!({})).await;
    let source = r#"[ $2 = 2 ] && hold go; [ "$1$2" = break1 ] && exit 1; echo part-$2"#;
    shop.save_script("work", source, json!({"shards": 3, "children": ["child"]})).await;

    let whole = shop.run("work").await;
    let done = |run: &jetjob_testkit::Run| run.attempts.iter().filter(|a| a.status == Status::Succeeded).count();
    shop.api().wait_for_run(&whole, |run| done(run) == 2).await;
    assert_eq!(shop.runs("child", |_| true).await, []);
    shop.open_gate("go");

    let broken = shop.api().run_now_with("shop/work", json!({"params": "break"})).await;
    let run = shop.until(&broken, Status::Failed).await;
    assert_says(why(&run), &["shard 1", "exit code 1"]);
    assert_eq!(done(&run), 2);

    // Children start in their parents' order, so one of the broken run would come before this one's.
    let last = shop.run("work").await;
    let children = shop.wait_for_lines("child", 2).await;
    assert_eq!(children, [whole, last].map(|parent| format!("{parent} part-0 part-1 part-2")));
}

#[tokio::test]
async fn a_handler_that_never_reads_its_shard_is_reported() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let config = "commands.blind.run = ['echo', '{params}']\ncommands.seeing.run = ['echo', '{shard_index}']";
    shop.configured("b", config);
    let _executor = serve(shop.embedded("c").handler("nothing", |_: Context| async { Ok(()) }));
    let script = |source: &str| json!({"script": {"language": "shell", "source": source}});
    for (mut settings, shards, is_reported) in [
        (script("echo $1"), 2, true),
        (script("echo $1"), 1, false),
        (script("echo $2"), 2, false),
        (script("echo $JETJOB_SHARD_INDEX"), 2, false),
        (json!({"handler": "blind"}), 2, true),
        (json!({"handler": "seeing"}), 2, false),
        (json!({"handler": "nothing"}), 2, true),
        (json!({"handler": "mark"}), 2, false),
    ] {
        settings["shards"] = json!(shards);
        shop.save("work", settings.clone()).await;
        let run = shop.run_until("work", Status::Succeeded).await;
        assert_eq!(run.warnings.iter().any(|warning| warning.code == Code::ShardIgnored), is_reported, "{settings}");
        let shown = shop.jetjob(&format!("run show {}", run.id)).await.success().stdout;
        assert_eq!(shown.contains("never read its shard"), is_reported, "{shown}");
    }
}
