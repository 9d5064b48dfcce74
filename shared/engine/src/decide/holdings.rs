//! The running attempts, by the executor that holds them.

use std::collections::BTreeMap;
use std::sync::Arc;

use jetjob_protocol::SmolStr;
use jetjob_protocol::wire::AttemptId;

#[derive(Debug)]
pub struct Held {
    pub nonce: u64,
    /// When it was last granted, or this owner took over.
    pub since: i64,
    pub lost_after_ms: i64,
    pub overdue_at: Option<i64>,
    /// Whether it is for a timeout, and when it was last sent.
    pub cancel: Option<(bool, i64)>,
    /// The first of its executor's beats to leave it out.
    pub left_out_by: Option<u64>,
    /// What was wrong with a result that came for it.
    pub unreadable: Option<Arc<str>>,
}

#[derive(Debug, Default)]
pub struct Holding {
    pub attempts: BTreeMap<AttemptId, Held>,
    /// By the roster's `listened_ms`. It stands in for an executor that the roster does not know.
    pub last_heard: Option<i64>,
}

/// Attempts that look lost. They are, unless the inbox holds their results.
#[derive(Debug)]
pub struct Barrier {
    pub number: u64,
    pub sent_at: i64,
    pub suspects: Vec<(Executor, AttemptId)>,
}

/// An app and an instance.
pub type Executor = (SmolStr, SmolStr);

#[derive(Debug, Default)]
pub struct Holders {
    pub by_executor: BTreeMap<Executor, Holding>,
    pub barrier: Option<Barrier>,
    pub barriers_sent: u64,
    /// For each app, the last result that could not be read and named no attempt, and when it came.
    pub unreadable: BTreeMap<SmolStr, (Arc<str>, i64)>,
}

impl Holders {
    pub fn is_empty(&self) -> bool {
        self.by_executor.is_empty()
    }
}
