//! Finds runs by their words: params, results, executors, notes and who asked.
//!
//! A word index would cost more than all else that a run does here. So the texts of some hundred runs are stored together,
//! each different one once, and a search reads those in place of the rows. A job's own params are not among them: a run
//! has its revision, and a search first finds the revisions that have the word.

use jetjob_api::{ByHand, Status};
use jetjob_engine::state::Attempt;
use rusqlite::Connection;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::lookup::PART_BITS;
use crate::record::{Head, Record, STATUSES, status_code};

const BATCH_RUNS: usize = 512;
const BATCH_BYTES: usize = 32 << 10;
const BETWEEN_TEXTS: char = '\0';

/// A run in a batch: how far its key is from the last, part of its name's hash, its status, its revision and its text.
type Item = (i64, u16, u8, u64, u32);

fn attempts(record: &Record) -> impl Iterator<Item = &Attempt> {
    record.run().into_iter().flat_map(|run| run.attempts())
}

fn write_text(record: &Record, text: &mut String) {
    text.clear();
    let mut add = |part: &str| text.extend([part, "\n"]);
    for attempt in attempts(record) {
        [&attempt.holder.name, &attempt.holder.instance].into_iter().for_each(|part| add(part));
        attempt.ending().inspect(|ending| add(&ending.message));
    }
    record.work().task().inspect(|task| add(&task.key));
    if let Some(ByHand { by, note, params, .. }) = record.work().by_hand() {
        [Some(by), note.as_ref(), params.as_ref()].into_iter().flatten().for_each(|part| add(part));
    }
    if let Record::Digest(_, digest) = record {
        add(&digest.message);
    }
}

/// Of the definition that gave it its params, or else 0.
fn revision_of(record: &Record) -> u64 {
    let has_own = record.work().by_hand().is_some_and(|by_hand| by_hand.params.is_some());
    attempts(record).filter(|_| !has_own).max_by_key(|attempt| attempt.token).map_or(0, |last| last.revision)
}

/// The texts of one app's latest runs. Its row is written again as it grows.
#[derive(Default)]
pub struct Batch {
    row: Option<i64>,
    places: FxHashMap<String, u32>,
    texts: String,
    runs: Vec<u8>,
    count: usize,
    /// The lowest, the highest and the latest.
    keys: (i64, i64, i64),
    is_stored: bool,
    scratch: String,
}

impl Batch {
    /// `write` is its number in the segment. Returns the bytes that it has added.
    pub fn add(
        &mut self,
        (segment, write): (i64, u32),
        key: i64,
        record: &Record,
        head: &Head,
    ) -> anyhow::Result<usize> {
        let before = self.texts.len() + self.runs.len();
        write_text(record, &mut self.scratch);
        let place = self.places.get(&self.scratch).copied().unwrap_or_else(|| {
            self.texts.push_str(&self.scratch.to_lowercase().replace(BETWEEN_TEXTS, "\n"));
            self.texts.push(BETWEEN_TEXTS);
            self.places.insert(self.scratch.clone(), self.places.len() as u32);
            self.places.len() as u32 - 1
        });
        let (lowest, highest, latest) = if self.row.is_some() { self.keys } else { (key, key, 0) };
        let item: Item = (key - latest, head.name() as u16, status_code(head.status) as u8, revision_of(record), place);
        self.runs = postcard::to_extend(&item, std::mem::take(&mut self.runs))?;
        self.row.get_or_insert(segment << PART_BITS | i64::from(write));
        (self.keys, self.count, self.is_stored) = ((lowest.min(key), highest.max(key), key), self.count + 1, false);
        Ok(self.texts.len() + self.runs.len() - before)
    }

    pub fn is_full(&self) -> bool {
        self.count >= BATCH_RUNS || self.texts.len() >= BATCH_BYTES
    }

    pub fn store(&mut self, sql: &Connection) -> anyhow::Result<()> {
        if let Some(row) = self.row.filter(|_| !self.is_stored) {
            let mut replace = sql.prepare_cached("REPLACE INTO texts VALUES (?, ?, ?, ?, ?)")?;
            replace.execute((row, self.keys.0, self.keys.1, &self.texts, &self.runs))?;
        }
        self.is_stored = true;
        Ok(())
    }
}

pub fn delete(sql: &Connection, segment: i64) -> anyhow::Result<()> {
    let mut delete = sql.prepare_cached("DELETE FROM texts WHERE id >= ? AND id < ?")?;
    Ok(delete.execute((segment << PART_BITS, (segment + 1) << PART_BITS)).map(drop)?)
}

/// Words in lower case, each with the revisions whose params have it.
pub struct Sought(Vec<(String, FxHashSet<u64>)>);

impl Sought {
    pub fn new(sql: &Connection, words: impl Iterator<Item = String>) -> anyhow::Result<Self> {
        let mut words = Vec::from_iter(words.map(|word| (word, FxHashSet::default())));
        if !words.is_empty() {
            let mut select = sql.prepare_cached("SELECT revision, params FROM definitions WHERE params != ''")?;
            let mut rows = select.query([])?;
            while let Some(row) = rows.next()? {
                let (revision, params) = (row.get::<_, i64>(0)? as u64, row.get_ref(1)?.as_str()?.to_lowercase());
                words
                    .iter_mut()
                    .filter(|(word, _)| params.contains(word))
                    .for_each(|(_, had_by)| _ = had_by.insert(revision));
            }
        }
        Ok(Self(words))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_in(&self, record: &Record) -> bool {
        self.is_empty() || {
            let mut text = String::new();
            write_text(record, &mut text);
            self.is_complete(self.found_in(&text.to_lowercase()), revision_of(record))
        }
    }

    /// A bit for each word.
    fn found_in(&self, text: &str) -> u32 {
        self.0.iter().zip(0..).filter(|((word, _), _)| text.contains(word)).map(|(_, bit)| 1 << bit).sum()
    }

    fn is_complete(&self, found: u32, revision: u64) -> bool {
        self.0.iter().zip(0..).all(|((_, had_by), bit)| found & 1 << bit != 0 || had_by.contains(&revision))
    }

    /// The keys of a segment's runs that may have all the words, highest first. `is_wanted` gets part of the hash of a
    /// job's name, and a status.
    pub fn keys(
        &self,
        sql: &Connection,
        segment: i64,
        (after, before): (i64, i64),
        is_wanted: impl Fn(u16, Status) -> bool,
    ) -> anyhow::Result<Vec<i64>> {
        let select = "SELECT texts, runs FROM texts WHERE id >= ? AND id < ? AND last_key > ? AND first_key < ?";
        let mut select = sql.prepare_cached(select)?;
        let (mut rows, mut keys) =
            (select.query((segment << PART_BITS, (segment + 1) << PART_BITS, after, before))?, Vec::new());
        while let Some(row) = rows.next()? {
            let texts = row.get_ref(0)?.as_str()?;
            if self.0.iter().any(|(word, had_by)| had_by.is_empty() && !texts.contains(word)) {
                continue;
            }
            let found = Vec::from_iter(texts.split(BETWEEN_TEXTS).map(|text| self.found_in(text)));
            let (mut rest, mut key) = (row.get_ref(1)?.as_blob()?, 0);
            while !rest.is_empty() {
                let ((step, name, status, revision, place), after_it): (Item, _) = postcard::take_from_bytes(rest)?;
                (key, rest) = (key + step, after_it);
                if key < before
                    && is_wanted(name, STATUSES[usize::from(status)])
                    && self.is_complete(found[place as usize], revision)
                {
                    keys.push(key);
                }
            }
        }
        keys.sort_unstable_by(|one, other| other.cmp(one));
        keys.dedup();
        Ok(keys)
    }
}

pub fn ran_on(record: &Record, executor: &str) -> bool {
    attempts(record).any(|attempt| attempt.holder.name == executor || attempt.holder.instance == executor)
}
