//! What the NATS server holds: its buckets and streams.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

use bytes::Bytes;
use jetjob_engine::Claim;
use jetjob_engine::command::Envelope;
use jetjob_engine::journal::Entry;
use jetjob_engine::ownership::Message;
use jetjob_engine::task::Numbered;
use jetjob_job::{Job, Rules};
use jetjob_protocol::wire::{Callback, Trigger};
use jetjob_protocol::{JobKey, SmolStr, Timestamp};
use jetjob_sdk::core::Ticket;
use rustc_hash::FxHashSet;

use crate::address::Address;
use crate::event::Beat;
use crate::plan::Plan;

pub enum Mail {
    Callback(SmolStr, Callback),
    Command(Envelope),
}

pub struct Journalled {
    pub message: Message,
    pub entry: Option<Rc<Entry>>,
}

#[derive(Default)]
pub struct Shelf {
    pub claim: Claim,
    pub revision: u64,
    pub journal: VecDeque<Journalled>,
    pub snapshots: BTreeMap<(u64, u64), Bytes>,
    /// A message's sequence is its index plus one.
    pub inbox: Vec<Mail>,
    pub inbox_trimmed: usize,
    /// The firings in its task log. A number is an index plus one.
    pub fired: Vec<Numbered>,
    /// Appends that were on their way then went down with the server.
    pub lost_at: Option<i64>,
}

#[derive(Default)]
pub struct Queue {
    pub triggers: VecDeque<Trigger>,
    pub pulls: VecDeque<(Address, Ticket)>,
}

#[derive(Default)]
pub struct Store {
    pub clock_ahead: i64,
    pub down_until: i64,
    pub shelves: Vec<Shelf>,
    journal_sequence: u64,
    /// A revision is an index plus one.
    pub edits: Vec<(JobKey, Option<Arc<Job>>, Timestamp)>,
    pub pauses: Vec<(SmolStr, bool, Timestamp)>,
    /// All of them, after each change.
    pub rules: Vec<Arc<Rules>>,
    pub beats: Vec<(Address, Beat, Timestamp)>,
    pub queues: BTreeMap<SmolStr, Queue>,
    pub message_ids: FxHashSet<String>,
    /// Where start requests want their answers, by the number that stands for the subject.
    pub reply_subjects: Vec<(Address, Ticket)>,
}

impl Store {
    pub fn new(plan: &Plan) -> Self {
        Self {
            shelves: (0..plan.partitions).map(|_| Shelf::default()).collect(),
            rules: vec![plan.rules.clone()],
            ..Self::default()
        }
    }

    pub fn shelf(&mut self, partition: u16) -> &mut Shelf {
        &mut self.shelves[usize::from(partition)]
    }

    pub fn add_to_journal(&mut self, partition: u16, bytes: &[u8], entry: Option<Rc<Entry>>) -> u64 {
        self.journal_sequence += 1;
        let sequence = self.journal_sequence;
        let message = Message { sequence, bytes: Bytes::copy_from_slice(bytes) };
        self.shelf(partition).journal.push_back(Journalled { message, entry });
        sequence
    }
}

impl Shelf {
    pub fn last_sequence(&self) -> u64 {
        self.journal.back().map_or(0, |last| last.message.sequence)
    }

    /// Removes all that may go.
    pub fn trim(&mut self) {
        let named = self.journal.back().and_then(|last| last.entry.as_ref()?.snapshot);
        while named.is_some_and(|snapshot| self.journal[0].message.sequence < snapshot.sequence) {
            self.journal.pop_front();
        }
        self.inbox_trimmed = self.inbox_trimmed.max(self.claim.inbox.sequence as usize);
    }
}
