//! Facts on their way to the journal, with the effects that wait for them.

use std::collections::VecDeque;

use jetjob_protocol::limits::LIST_BYTES;
use jetjob_protocol::{SmolStr, Timestamp};

use crate::fact::{Fact, InboxPosition};
use crate::short::Last;
use crate::{Effect, Measure};

/// With this many appends waiting, the engine takes no more input.
const MOST_BATCHES: usize = 8;
const MOST_EFFECTS: usize = 4096;

/// What goes into one append.
#[derive(Debug, Default)]
pub(crate) struct Batch {
    pub at: Timestamp,
    /// JSON, joined by commas.
    pub facts: Vec<u8>,
    pub effects: Vec<Effect>,
    /// The state at the end of this batch.
    pub snapshot: Option<Vec<u8>>,
    /// The last position in the inbox that the facts record.
    pub inbox: Option<InboxPosition>,
    measures: Vec<(SmolStr, Measure)>,
    latest: Timestamp,
    last: Last,
    /// Bytes that the effects hold.
    weight: usize,
}

#[derive(Debug, Default)]
pub(crate) struct Output {
    batches: VecDeque<Batch>,
}

impl Output {
    pub fn is_congested(&self) -> bool {
        self.batches.len() >= MOST_BATCHES
    }

    pub fn record(&mut self, fact: &Fact, at: Timestamp, may_be_short: bool) {
        let batch = self.open(at);
        if let Fact::InboxRead(position) = fact {
            batch.inbox = Some(*position);
        }
        let time = (std::mem::replace(&mut batch.latest, at) != at).then_some(Fact::Time(at));
        for fact in time.iter().chain([fact]) {
            if !batch.facts.is_empty() {
                batch.facts.push(b',');
            }
            let out = &mut batch.facts;
            if may_be_short { batch.last.write(fact, out) } else { serde_json::to_writer(out, fact) }
                .expect("a fact is plain data");
        }
    }

    pub fn emit(&mut self, effect: Effect, weight: usize, at: Timestamp) {
        let batch = self.open(at);
        batch.effects.push(effect);
        batch.weight += weight;
    }

    /// Of the fact that was recorded last.
    pub fn measure(&mut self, app: &str, measure: Measure) {
        self.batches.back_mut().into_iter().for_each(|batch| batch.measures.push((app.into(), measure)));
    }

    /// The batch that still takes facts.
    pub fn open(&mut self, at: Timestamp) -> &mut Batch {
        let is_full = |batch: &Batch| {
            let is_large = batch.facts.len() >= LIST_BYTES || batch.weight >= 4 * LIST_BYTES;
            is_large || batch.effects.len() >= MOST_EFFECTS || batch.snapshot.is_some()
        };
        if self.batches.back().is_none_or(is_full) {
            self.batches.push_back(Batch { at, latest: at, ..Batch::default() });
        }
        self.batches.back_mut().expect("there is one now")
    }

    pub fn pop(&mut self) -> Option<Batch> {
        let mut batch = self.batches.pop_front()?;
        let measures = std::mem::take(&mut batch.measures);
        batch.effects.extend((!measures.is_empty()).then_some(Effect::Measures(measures)));
        Some(batch)
    }

    pub fn is_empty(&self) -> bool {
        self.batches.is_empty()
    }
}
