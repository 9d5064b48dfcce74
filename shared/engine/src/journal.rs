//! The format of a journal entry: a header and a list of facts, in one JSON object.

use jetjob_format::{Stored, whole};
use jetjob_protocol::{SmolStr, Timestamp, is_default};
use serde::{Deserialize, Serialize};

use crate::fact::Fact;
use crate::short::read_facts;

/// Names one entry of a partition. Later entries compare higher.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Position {
    pub epoch: u64,
    pub batch: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// The format's version. It also tells an entry from a foreign message.
    pub journal: u32,
    pub epoch: u64,
    /// From 0 in each epoch.
    pub batch: u64,
    /// How often the store is known to have lost entries.
    #[serde(default, skip_serializing_if = "is_default")]
    pub generation: u32,
    pub at: Timestamp,
    /// In the first entry of an epoch.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "whole")]
    pub takeover: Option<Takeover>,
    /// The partition's newest snapshot. Every entry repeats it, so the last is enough to recover from.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "whole")]
    pub snapshot: Option<SnapshotRef>,
    #[serde(deserialize_with = "read_facts")]
    pub facts: Vec<Fact>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Takeover {
    pub admin: SmolStr,
    /// The entry before this one.
    pub follows: Option<Position>,
}

/// The state as of one entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SnapshotRef {
    pub epoch: u64,
    pub batch: u64,
    /// Of that entry, in the journal's stream.
    pub sequence: u64,
}

impl SnapshotRef {
    pub fn name(&self, partition: u16) -> String {
        format!("{partition}.{}.{}", self.epoch, self.sequence)
    }

    pub fn position(&self) -> Position {
        Position { epoch: self.epoch, batch: self.batch }
    }
}

impl Stored for Entry {
    const MARK: &str = "journal";
    const FORMAT_FIELD: &str = "journal";

    fn format(&self) -> u32 {
        self.journal
    }

    /// Its types refuse an unknown field themselves: see [`crate::fact`].
    fn read(json: &str) -> Result<Self, serde_json::Error> {
        serde_json::from_str(json)
    }
}

impl Entry {
    pub fn position(&self) -> Position {
        Position { epoch: self.epoch, batch: self.batch }
    }

    /// Whether this entry comes straight after `previous`, with none missing between them.
    pub fn follows(&self, previous: Option<Position>) -> bool {
        match &self.takeover {
            Some(takeover) => takeover.follows == previous,
            None => previous == Some(Position { epoch: self.epoch, batch: self.batch.wrapping_sub(1) }),
        }
    }

    /// Each fact with its time.
    pub fn timed_facts(&self) -> impl Iterator<Item = (&Fact, Timestamp)> {
        self.facts.iter().scan(self.at, |at, fact| {
            if let Fact::Time(time) = fact {
                *at = *time;
            }
            Some((fact, *at))
        })
    }

    /// Encodes a header that has no facts, around facts that are already JSON, joined by commas.
    pub(crate) fn encode_with(&self, facts: &[u8]) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(facts.len() + 256);
        serde_json::to_writer(&mut bytes, self).expect("a header is plain data");
        bytes.truncate(bytes.len() - b"]}".len());
        bytes.extend_from_slice(facts);
        bytes.extend_from_slice(b"]}");
        bytes
    }
}
