//! Writes an engine's decisions to the journal, one append at a time, and holds back their effects
//! until then.

use crate::clock::Now;
use crate::decide::Engine;
use crate::effect::Effect;
use crate::fact::InboxPosition;
use crate::journal::{Entry, Position, SnapshotRef};
use crate::output::Batch;
use crate::packing::pack;

/// A snapshot is taken when the journal since the last is this many times its size, which keeps
/// snapshots a small part of the work.
const TAIL_PER_SNAPSHOT: usize = 3;
/// A partition that is not that busy takes one this often if its tail is long, for a quick takeover.
const QUIET_SNAPSHOT_EVERY_MS: i64 = 30_000;

/// Bytes for the partition's subject, to be stored only if `expected` is that subject's last sequence.
#[derive(Clone, Debug, PartialEq)]
pub struct Append {
    pub expected: u64,
    pub bytes: Vec<u8>,
}

/// What the journal's last message says about an append that was refused or not answered.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    /// It was stored with this sequence.
    Accepted(u64),
    /// It has not been stored yet. Send the same bytes again.
    Repeat,
    /// Another owner has written. Stop.
    Deposed,
    /// There is no telling. Drop this owner, and recover under a new epoch.
    InDoubt,
}

impl Verdict {
    /// `last` is the sequence of the subject's last message, 0 if none, and `entry` its position
    /// if it is an entry.
    pub fn of(sent: Position, expected: u64, last: u64, entry: Option<Position>) -> Self {
        match entry {
            Some(entry) if entry.epoch > sent.epoch => Self::Deposed,
            Some(entry) if entry == sent => Self::Accepted(last),
            _ if last == expected => Self::Repeat,
            _ => Self::InDoubt,
        }
    }
}

#[derive(Debug)]
struct InFlight {
    batch: Batch,
    names: Option<SnapshotRef>,
    inbox: InboxPosition,
    tasks: u64,
}

#[derive(Debug)]
pub struct Owner {
    pub engine: Engine,
    written: Position,
    sequence: u64,
    inbox: InboxPosition,
    tasks: u64,
    in_flight: Option<InFlight>,
    snapshots: Snapshots,
}

#[derive(Debug, Default)]
pub(crate) struct Snapshots {
    /// The newest that is stored, and the newest that an accepted entry names.
    pub stored: Option<SnapshotRef>,
    pub named: Option<SnapshotRef>,
    pub size: usize,
    pub tail_bytes: usize,
    pub taken_at: i64,
    pub is_wanted: bool,
    pub is_under_way: bool,
}

impl Owner {
    pub(crate) fn new(engine: Engine, inbox: InboxPosition, sequence: u64, snapshots: Snapshots) -> Self {
        let written = Position { epoch: engine.epoch(), batch: 0 };
        Self { tasks: engine.state().tasks_read, engine, written, sequence, inbox, in_flight: None, snapshots }
    }

    /// The last entry that the journal accepted.
    pub fn written(&self) -> Position {
        self.written
    }

    /// How far the journal says that the inbox has been read.
    pub fn inbox_written(&self) -> InboxPosition {
        self.inbox
    }

    /// The journal has a run for every task that has fired up to this number.
    pub fn tasks_written(&self) -> u64 {
        self.tasks
    }

    /// The snapshot that the journal names.
    pub fn snapshot(&self) -> Option<SnapshotRef> {
        self.snapshots.named
    }

    /// Whether every decision is in the journal.
    pub fn is_settled(&self) -> bool {
        self.in_flight.is_none() && self.engine.output.is_empty()
    }

    /// Takes a snapshot soon, and writes an entry for it, so that the journal can be trimmed.
    pub fn request_snapshot(&mut self) {
        self.snapshots.is_wanted = true;
    }

    /// The next append, unless one is in flight. Send it until its outcome is known.
    pub fn poll_append(&mut self, now: Now) -> Option<Append> {
        if self.in_flight.is_some() {
            return None;
        }
        self.engine.flush(now);
        self.take_snapshot_if_due(now);
        if self.snapshots.stored != self.snapshots.named {
            self.engine.output.open(now.wall);
        }
        let mut batch = self.engine.output.pop()?;
        let header = Entry {
            journal: self.engine.state().format,
            epoch: self.written.epoch,
            batch: self.written.batch + 1,
            generation: self.engine.state().generation,
            at: batch.at,
            takeover: None,
            snapshot: self.snapshots.stored,
            facts: Vec::new(),
        };
        let bytes = header.encode_with(&std::mem::take(&mut batch.facts));
        self.snapshots.tail_bytes += bytes.len();
        let inbox = batch.inbox.unwrap_or(self.inbox);
        let tasks = if self.engine.output.is_empty() { self.engine.state().tasks_read } else { self.tasks };
        self.in_flight = Some(InFlight { batch, names: header.snapshot, inbox, tasks });
        Some(Append { expected: self.sequence, bytes })
    }

    /// Effects that may be carried out now. Call it before [`poll_append`](Self::poll_append).
    pub fn poll_reminders(&mut self, now: Now) -> Vec<Effect> {
        let reminders = self.engine.reminders(now);
        if self.is_settled() {
            return reminders;
        }
        // They must not overtake what waits for the journal.
        reminders.into_iter().for_each(|effect| self.engine.output.emit(effect, 0, now.wall));
        Vec::new()
    }

    /// The entry that is in flight, or will be next.
    pub fn next_position(&self) -> Position {
        Position { batch: self.written.batch + 1, ..self.written }
    }

    /// The append in flight is stored. Returns what may now be done, in order.
    pub fn handle_accepted(&mut self, sequence: u64) -> Vec<Effect> {
        let Some(InFlight { batch, names, inbox, tasks }) = self.in_flight.take() else { return Vec::new() };
        (self.written, self.sequence, self.inbox, self.tasks) = (self.next_position(), sequence, inbox, tasks);
        let mut effects = batch.effects;
        if let Some(bytes) = batch.snapshot {
            let snapshot = SnapshotRef { epoch: self.written.epoch, batch: self.written.batch, sequence };
            effects.push(Effect::StoreSnapshot { snapshot, bytes });
        }
        if std::mem::replace(&mut self.snapshots.named, names) != names {
            effects.extend(names.map(Effect::SnapshotNamed));
        }
        effects
    }

    /// `None` if storing it failed.
    pub fn handle_snapshot_stored(&mut self, snapshot: Option<SnapshotRef>) {
        self.snapshots.is_under_way = false;
        self.snapshots.stored = snapshot.or(self.snapshots.stored);
    }

    fn take_snapshot_if_due(&mut self, now: Now) {
        let snapshots = &mut self.snapshots;
        let least = self.engine.config().least_tail_bytes;
        let is_long = snapshots.tail_bytes > least.max(snapshots.size * TAIL_PER_SNAPSHOT);
        let is_stale = snapshots.tail_bytes > least.max(snapshots.size / 2)
            && now.mono - snapshots.taken_at > QUIET_SNAPSHOT_EVERY_MS;
        if !snapshots.is_under_way && (is_long || is_stale || snapshots.is_wanted) {
            let bytes = self.engine.state().encode();
            (snapshots.size, snapshots.tail_bytes, snapshots.taken_at) = (bytes.len(), 0, now.mono);
            (snapshots.is_wanted, snapshots.is_under_way) = (false, true);
            let stored = if self.engine.state().has_format_2() { pack(bytes) } else { bytes };
            self.engine.output.open(now.wall).snapshot = Some(stored);
        }
    }
}
