//! The manual's examples are real.

use jetjob_protocol::ClusterInfo;
use jetjob_protocol::requests::{Request, Response};
use jetjob_protocol::wire::{Callback, Directive, Heartbeat, LogChunk, StartReply, StartRequest};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

fn blocks<'a>(page: &'a str, fence: &str) -> Vec<&'a str> {
    page.split(fence).skip(1).filter_map(|rest| rest.split("```").next()).collect()
}

fn is_exactly<T: Serialize + DeserializeOwned>(text: &str) -> bool {
    serde_json::from_str::<T>(text)
        .is_ok_and(|message| serde_json::to_value(message).unwrap() == serde_json::from_str::<Value>(text).unwrap())
}

#[test]
fn each_message_in_the_protocol_page_is_what_the_wire_carries() {
    let kinds = [
        is_exactly::<ClusterInfo>,
        is_exactly::<Heartbeat>,
        is_exactly::<Directive>,
        is_exactly::<StartRequest>,
        is_exactly::<StartReply>,
        is_exactly::<Callback>,
        is_exactly::<Vec<LogChunk>>,
        is_exactly::<Request>,
        is_exactly::<Response>,
    ];
    let messages = blocks(include_str!("../../../../../docs/protocol.md"), "```json");
    assert!(kinds.iter().all(|is_kind| messages.iter().any(|text| is_kind(text))));
    // A pull request is JetStream's own message, and a declared job is only a part of others.
    for text in messages.iter().filter(|text| !text.contains("\"batch\"") && !text.contains("\"schedule\"")) {
        assert!(kinds.iter().any(|is_kind| is_kind(text)), "{text}");
    }
}

#[test]
fn the_handlers_page_quotes_the_tested_example() {
    let words = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let example = words(include_str!("../../examples/safe_to_repeat/billing.rs"));
    let page = include_str!("../../../../../docs/handlers.md");
    let quotes = blocks(page.split_once("## Handlers that are safe to repeat").unwrap().1, "```rust");
    assert_eq!(quotes.len(), 2);
    assert!(quotes.iter().all(|quote| example.contains(&words(quote))));
}
