//! Checks beside the suite.

use std::collections::BTreeSet;

use jetjob_testkit::json;

use crate::case::Case;
use crate::evidence::Event;

pub async fn example(case: &Case<'_>) {
    let program = case.start(&[]).await;
    let run = case.submit(json!({"handler": "statements"}), json!(3)).await;
    assert_eq!(case.expect_success(&run).await.attempts[0].message, "wrote 3", "the result's message");
    case.wait_for_log("a line", &run, |lines| !lines.is_empty()).await;
    program.terminate();
    case.expect_orderly_exit(&program).await;
}

pub async fn broadcast(case: &Case<'_>) {
    let total = case.stage.commands.len();
    for (number, command) in case.stage.commands.iter().enumerate() {
        let name = format!("worker-{number}");
        let program =
            case.start_command(command, &[("JETJOB_NAME", &name), ("JETJOB_DATA_DIR", &case.path(&name))]).await;
        println!("{name} is {}", program.listed().sdk);
    }
    let run = case.submit(json!({"route": "sharding_broadcast"}), json!({"wait_for": case.path("go")})).await;
    case.until("a shard to run on every program", async || (case.starts(&run) >= total).then_some(())).await;
    case.release("go");
    case.expect_success(&run).await;

    let starts = case.evidence(Event::Start, &run);
    let executors: BTreeSet<_> = starts.iter().map(|start| &start.executor).collect();
    assert_eq!((starts.len(), executors.len()), (total, total), "how many shards started, and on how many programs");
    let shards: BTreeSet<_> = starts.iter().map(|start| start.shard_index.zip(start.shard_total)).collect();
    let all: BTreeSet<_> = (0..total as u16).map(|index| Some((index, total as u16))).collect();
    assert_eq!(shards, all, "the shards' indexes and totals");
}
