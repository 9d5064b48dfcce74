//! Taking over a partition: fence the journal first, then rebuild the state from it.

use jetjob_format::{DecodeError, Stored};
use jetjob_protocol::{SmolStr, Timestamp};

use crate::Config;
use crate::clock::Now;
use crate::decide::Engine;
use crate::journal::{Entry, Position, SnapshotRef, Takeover};
use crate::lease::Claim;
use crate::owner::{Append, Owner, Snapshots};
use crate::packing::unpack;
use crate::state::State;

#[derive(Debug, thiserror::Error)]
pub enum RecoveryError {
    #[error("the journal is at epoch {0}, so the claim needs a higher one")]
    EpochTaken(u64),
    #[error("the partition was {0}")]
    Format(DecodeError),
}

/// 1. Claim the partition, read the journal's last entry, and call [`Recovery::begin`].
/// 2. Send the append until its [`Verdict`](crate::Verdict) is known. No earlier owner can write after it.
/// 3. Load the [`snapshot`](Recovery::snapshot), if there is one.
/// 4. [`replay`](Recovery::replay) every message after it, up to and including that append.
/// 5. [`finish`](Recovery::finish).
#[derive(Debug)]
pub struct Recovery {
    config: Config,
    epoch: u64,
    generation: u32,
    claimed_through: Timestamp,
    state: State,
    snapshots: Snapshots,
    replayed: Option<Position>,
    has_holes: bool,
}

impl Recovery {
    /// `last_sequence` is that of the subject's last message, and `last` the last that is an entry.
    /// `previous` is the claim that was replaced, its `written` raised to whatever this admin has seen.
    pub fn begin(
        mut config: Config,
        admin: &SmolStr,
        epoch: u64,
        previous: &Claim,
        (last_sequence, last): (u64, Option<&Entry>),
        now: Now,
    ) -> Result<(Self, Append), RecoveryError> {
        let position = last.map(Entry::position);
        if let Some(position) = position.filter(|position| position.epoch >= epoch) {
            return Err(RecoveryError::EpochTaken(position.epoch));
        }
        let moved_back = position.unwrap_or_default() < previous.written;
        config.level = config.level.max(last.map_or(0, |last| last.journal));
        let announcement = Entry {
            journal: config.level,
            epoch,
            batch: 0,
            generation: last.map_or(0, |last| last.generation) + u32::from(moved_back),
            at: now.wall,
            takeover: Some(Takeover { admin: admin.clone(), follows: position }),
            snapshot: last.and_then(|last| last.snapshot),
            facts: Vec::new(),
        };
        let snapshot = announcement.snapshot;
        let recovery = Self {
            config,
            epoch,
            generation: announcement.generation,
            claimed_through: previous.through,
            state: State::new(),
            snapshots: Snapshots { stored: snapshot, named: snapshot, taken_at: now.mono, ..Snapshots::default() },
            replayed: None,
            has_holes: false,
        };
        Ok((recovery, Append { expected: last_sequence, bytes: announcement.encode_with(&[]) }))
    }

    /// The position of the append that [`Recovery::begin`] returned.
    pub fn position(&self) -> Position {
        Position { epoch: self.epoch, batch: 0 }
    }

    pub fn snapshot(&self) -> Option<SnapshotRef> {
        self.snapshots.named
    }

    /// If the snapshot is gone or damaged, leave it out: what remains of the journal is replayed.
    pub fn load_snapshot(&mut self, bytes: &[u8]) -> Result<(), DecodeError> {
        let json = unpack(bytes)?;
        self.state = State::load(&json, &self.config)?;
        self.replayed = self.snapshot().map(|snapshot| snapshot.position());
        self.snapshots.size = json.len();
        Ok(())
    }

    /// Returns whether the message was an entry.
    pub fn replay(&mut self, bytes: &[u8]) -> Result<bool, RecoveryError> {
        let entry = match Entry::decode(bytes) {
            Ok(entry) => entry,
            Err(DecodeError::Foreign(_)) => return Ok(false),
            Err(unreadable) => return Err(RecoveryError::Format(unreadable)),
        };
        if Some(entry.position()) <= self.replayed {
            return Ok(false);
        }
        self.has_holes |= !entry.follows(self.replayed);
        self.replayed = Some(entry.position());
        self.snapshots.tail_bytes += bytes.len();
        for (fact, at) in entry.timed_facts() {
            self.state.apply(fact, at, &self.config);
        }
        Ok(true)
    }

    /// Whether the store has lost part of the journal, so that a new generation begins.
    pub fn has_lost_history(&self) -> bool {
        self.has_holes || self.generation > self.state.generation
    }

    /// `sequence` is that of the append that [`Recovery::begin`] returned.
    pub fn finish(mut self, sequence: u64, now: Now) -> Owner {
        let generation = self.has_lost_history().then(|| self.generation.max(self.state.generation + 1));
        // The hole would otherwise be found again by every later recovery.
        self.snapshots.is_wanted = self.has_holes;
        if self.has_holes {
            self.state.jobs_read = 0;
        }
        let inbox = self.state.inbox_read;
        let mut engine = Engine::new(self.config, self.epoch, self.state, now);
        if let Some(generation) = generation {
            engine.begin_generation(generation, self.claimed_through);
        }
        engine.resume();
        Owner::new(engine, inbox, sequence, self.snapshots)
    }
}
