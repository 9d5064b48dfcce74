//! What the handlers wrote down.

use jetjob_protocol::Timestamp;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::case::Case;

pub const EVIDENCE: &str = "evidence.jsonl";

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Start,
    Saved,
    Task,
    Stop,
    End,
}

#[derive(Debug, Deserialize)]
pub struct Evidence {
    pub event: Event,
    pub run_id: String,
    pub attempt: u32,
    pub executor: String,
    pub job: Option<String>,
    pub params: Option<String>,
    pub scheduled_at: Option<Timestamp>,
    pub scheduled_local: Option<String>,
    pub scheduled_date: Option<String>,
    pub tz: Option<String>,
    pub idempotency_key: Option<String>,
    pub fencing_token: Option<u64>,
    pub parent_result: Option<String>,
    pub step: Option<String>,
    pub inputs: Option<Map<String, Value>>,
    pub item: Option<Value>,
    pub item_index: Option<u16>,
    pub shard_index: Option<u16>,
    pub shard_total: Option<u16>,
    pub task: Option<String>,
    pub checkpoint: Option<String>,
    pub traceparent: Option<String>,
    pub answer: Option<String>,
    pub reason: Option<String>,
}

impl Case<'_> {
    /// The lines that are whole.
    pub fn evidence_lines(&self) -> Vec<String> {
        let bytes = std::fs::read(self.path(EVIDENCE)).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        text.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')).map(String::from).collect()
    }

    pub fn all_evidence(&self) -> Vec<Evidence> {
        let parse = |line: &String| {
            serde_json::from_str(line).unwrap_or_else(|cause| panic!("unreadable evidence ({cause}): {line}"))
        };
        self.evidence_lines().iter().map(parse).collect()
    }

    pub fn evidence(&self, event: Event, run: &str) -> Vec<Evidence> {
        self.all_evidence().into_iter().filter(|line| line.event == event && line.run_id == run).collect()
    }

    pub fn starts(&self, run: &str) -> usize {
        self.evidence(Event::Start, run).len()
    }

    pub async fn wait_for(&self, event: Event, run: &str) -> Evidence {
        let what = format!("the handler of run {run} to write `{}`", format!("{event:?}").to_lowercase());
        self.until(&what, async || self.evidence(event, run).pop()).await
    }

    pub async fn expect_stop(&self, run: &str, reason: &str) {
        let told = self.wait_for(Event::Stop, run).await.reason;
        assert_eq!(told.as_deref(), Some(reason), "the handler was given the wrong reason to stop");
    }
}
