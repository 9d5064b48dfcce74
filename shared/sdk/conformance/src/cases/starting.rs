//! Only a fresh grant starts a handler, and only once.

use std::time::Duration;

use jetjob_jetstream::subjects;
use jetjob_messages::Code;
use jetjob_protocol::wire::Heartbeat;
use jetjob_testkit::{Messages, Status, json};
use serde_json::Value;

use crate::case::Case;
use crate::wire::{DIRECTIVES, Message, STARTS, Said, TRIGGERS};

fn grants() -> Messages {
    Messages::replies_to(STARTS).containing("fencing_token")
}

pub async fn doubled(case: &Case<'_>) {
    let program = case.start(&[("JETJOB_CONCURRENCY", "4")]).await;
    for messages in [Messages::to_client(TRIGGERS), Messages::to_client(DIRECTIVES), grants()] {
        case.proxy.double_messages(messages);
    }
    let pulled = case.hold("go", json!({}), json!({})).await;
    let directed = case.hold("go", json!({"route": "first"}), json!({})).await;
    let trigger = case.wire.on_subject(0, TRIGGERS).remove(0);
    let grant = case.wire.pick(0, granting).remove(0);
    let replay = async || {
        case.publish(&trigger.subject, trigger.payload.clone()).await;
        case.publish(&program.directives(), trigger.payload.clone()).await;
        case.publish(&grant.0, grant.1.clone()).await;
        case.expect_working().await;
    };
    replay().await;
    case.release("go");
    case.expect_once(&directed).await;
    case.expect_once(&pulled).await;
    case.heartbeats(1, "a heartbeat that holds nothing", |beat| beat.holding.is_empty()).await;
    replay().await;
    let is_idle = |beat: &Heartbeat| beat.holding.is_empty() && beat.free == beat.slots;
    case.heartbeats(1, "the refused attempt to leave `holding` and free its slot", is_idle).await;
    case.expect_once(&pulled).await;
}

/// The subject and payload of an answer that grants something.
fn granting(Message { raw, said }: &Message) -> Option<(String, Vec<u8>)> {
    matches!(said, Said::Answer(reply) if !reply.granted.is_empty()).then(|| (raw.subject.clone(), raw.payload.clone()))
}

pub async fn lost_grant(case: &Case<'_>) {
    case.start(&[]).await;
    case.proxy.drop_messages(Messages::to_server(STARTS).first(1));
    case.proxy.drop_messages(grants().first(2));
    case.expect_working().await;
    let requests = case.wire.start_requests(0);
    assert_eq!((requests[0].nonce, requests[1].nonce), (1, 1), "the nonces of the first request and its repeat");
}

pub async fn late_grant(case: &Case<'_>) {
    case.start(&[]).await;
    case.proxy.delay_messages(grants(), Duration::from_millis(3500));
    let run = case.submit(json!({}), json!({})).await;
    let is_settled = async || (case.wire.has_handed_back() || case.starts(&run) > 0).then_some(());
    case.until("the outcome `handed_back`", is_settled).await;
    assert!(case.starts(&run) == 0, "a handler started on a grant that came 3.5 s after its request");
    case.proxy.heal();
    case.expect_once(&run).await;
}

pub async fn early_kill(case: &Case<'_>) {
    case.start(&[]).await;
    case.proxy.drop_messages(grants());
    let run = case.submit(json!({}), json!({})).await;
    case.until("a start request", async || case.wire.pick(0, granting).pop()).await;
    case.kill_run(&run).await;
    case.expect_end(&run, Status::Cancelled, Some(Code::Killed)).await;
    case.until("the outcome `handed_back`", async || case.wire.has_handed_back().then_some(())).await;
    case.proxy.heal();
    let (subject, grant) = case.wire.pick(0, granting).pop().expect("there was one");
    case.publish(&subject, grant).await;
    case.expect_working().await;
    assert!(case.starts(&run) == 0, "a handler started on a grant for an attempt that had been handed back");
}

pub async fn no_handler(case: &Case<'_>) {
    case.start(&[]).await;
    let rename = |payload: &[u8]| String::from_utf8_lossy(payload).replace("\"work\"", "\"absent\"").into_bytes();
    let offers = case.proxy.rewrite_messages(Messages::to_client(TRIGGERS), rename);
    let grants = case.proxy.rewrite_messages(grants(), rename);
    let run = case.submit(json!({}), json!({})).await;
    let handing_back = async || case.wire.start_requests(0).into_iter().find(|request| !request.hand_back.is_empty());
    case.until("the offer in a start request's `hand_back`", handing_back).await;
    offers.lift();
    case.until("the outcome `handed_back` for the grant", async || case.wire.has_handed_back().then_some(())).await;
    grants.lift();
    case.expect_once(&run).await;
}

pub async fn unknown_fields(case: &Case<'_>) {
    case.proxy.rewrite_messages(Messages::to_client(""), with_unknown_fields);
    let program = case.start(&[]).await;
    let offering = |start: &str, callback: &str| {
        let offers = json!([{"attempt": "0-999999-0-1", "handler": "work"}]);
        json!({"trigger": {"start": start, "callback": callback, "offers": offers}}).to_string()
    };
    let (start, callback) = (subjects::start(case.app, 0), subjects::callback(case.app, 0));
    let foreign = [offering(&subjects::start("other", 0), &callback), offering(&start, &subjects::journal(0))];
    let unreadable = ["", "账单", "null", "[]", r#"{"upgrade":{}}"#, r#"{"trigger":7}"#, r#"{"cancel":[null]}"#];
    for payload in foreign.iter().map(String::as_bytes).chain(unreadable.map(str::as_bytes)).chain([&b"\xff"[..]]) {
        case.publish(&program.directives(), payload).await;
        case.publish(&subjects::trigger(case.app), payload).await;
    }
    case.expect_working().await;
    let run = case.hold("never", json!({"route": "first"}), json!({})).await;
    case.kill_run(&run).await;
    case.expect_end(&run, Status::Cancelled, Some(Code::Killed)).await;
    let mut asked = case.wire.start_requests(0).into_iter().flat_map(|request| request.start);
    assert!(asked.all(|id| id.run != 999_999), "it asked for a trigger that names a foreign subject");
}

fn with_unknown_fields(payload: &[u8]) -> Vec<u8> {
    fn extend(value: &mut Value) {
        match value {
            Value::Array(items) => items.iter_mut().for_each(extend),
            Value::Object(fields) => {
                fields.values_mut().for_each(extend);
                // A directive has exactly one key.
                if !["trigger", "cancel", "drain"].iter().any(|kind| fields.contains_key(*kind)) {
                    fields.insert("added_later".into(), json!({"list": [1.5, null, "文"]}));
                }
            }
            _ => {}
        }
    }
    let Ok(mut value) = serde_json::from_slice(payload) else { return payload.into() };
    extend(&mut value);
    value.to_string().into_bytes()
}
