//! What one attempt leaves for the next.

use jetjob_protocol::subjects;
use jetjob_testkit::{Messages, json};

use crate::case::Case;
use crate::evidence::Event;
use crate::wire::{Message, Said};

const TEXT: &str = "第 4000 行\n{\"done\": false}";

fn expect_handed_on(case: &Case, run: &str) {
    let given = Vec::from_iter(case.evidence(Event::Start, run).into_iter().map(|start| start.checkpoint));
    assert_eq!(given, [None, Some(TEXT.into())], "the checkpoints that the two attempts were given");
}

pub async fn checkpoints(case: &Case<'_>) {
    let first = case.start(&[]).await;
    let failing = case.submit(json!({"retries": 1}), json!({"checkpoint": TEXT, "end": "fail"})).await;
    case.wait_for_run("a result", &failing, |run| run.status.has_ended()).await;
    expect_handed_on(case, &failing);

    let mark = case.wire.mark();
    case.proxy.drop_messages(Messages::to_server(&subjects::request(case.app)).first(1));
    let crashed = case.hold("go", json!({"retries": 1}), json!({"checkpoint": TEXT})).await;
    case.wait_for(Event::Saved, &crashed).await;
    first.kill();
    let stored = |message: &Message| matches!(&message.said, Said::Response(it) if it.error.is_none()).then_some(());
    assert!(!case.wire.pick(mark, stored).is_empty(), "saving returned before the checkpoint was stored");
    case.release("go");
    case.start(&[]).await;
    case.expect_success(&crashed).await;
    expect_handed_on(case, &crashed);
}
