//! What handlers write down themselves. A line is in the kernel once written, so it survives SIGKILL.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use anyhow::Result;
use jetjob_protocol::Timestamp;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Started,
    Succeeded,
    Failed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    pub step: Step,
    pub at: Timestamp,
    pub job: String,
    pub due: Option<Timestamp>,
    pub run: Uuid,
    /// The workflow's step, if it has one.
    pub of: Option<String>,
    /// Or its item.
    pub shard: u16,
    pub attempt: u32,
    pub token: u64,
    pub executor: String,
}

impl Note {
    /// One write to a file opened for appending, so that lines of several processes stay whole.
    pub fn write(&self, mut file: &File) -> Result<()> {
        Ok(file.write_all(format!("{}\n", serde_json::to_string(self)?).as_bytes())?)
    }
}

/// Follows the file.
pub struct Notes {
    file: File,
    unfinished_line: Vec<u8>,
    pub all: Vec<Note>,
    /// For each job, when each tick first started.
    starts: FxHashMap<String, FxHashMap<Timestamp, Timestamp>>,
}

impl Notes {
    pub fn create(path: &Path) -> Result<Self> {
        File::create(path)?;
        Ok(Self { file: File::open(path)?, unfinished_line: Vec::new(), all: Vec::new(), starts: FxHashMap::default() })
    }

    pub fn read_on(&mut self) -> Result<()> {
        self.file.read_to_end(&mut self.unfinished_line)?;
        let whole = self.unfinished_line.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        for note in serde_json::Deserializer::from_slice(&self.unfinished_line[..whole]).into_iter::<Note>() {
            let note = note?;
            if let Some(due) = note.due.filter(|_| note.step == Step::Started) {
                self.starts.entry(note.job.clone()).or_default().entry(due).or_insert(note.at);
            }
            self.all.push(note);
        }
        self.unfinished_line.drain(..whole);
        Ok(())
    }

    pub fn start_of(&self, job: &str, due: Timestamp) -> Option<Timestamp> {
        self.starts.get(job)?.get(&due).copied()
    }
}

/// The most handlers that were at work together, and the start that made it so. One that noted no end works on.
pub fn most_at_once<'a>(notes: impl Iterator<Item = &'a Note>) -> (usize, Option<&'a Note>) {
    let mut notes = Vec::from_iter(notes);
    notes.sort_by_key(|note| note.at);
    let (mut at_work, mut most) = (FxHashSet::default(), (0, None));
    for instant in notes.chunk_by(|one, other| one.at == other.at) {
        let (starts, ends): (Vec<&Note>, _) = instant.iter().partition(|note| note.step == Step::Started);
        at_work.extend(starts.iter().map(|note| (note.run, note.token)));
        at_work.retain(|work| ends.iter().all(|end| (end.run, end.token) != *work));
        if at_work.len() > most.0 {
            most = (at_work.len(), starts.last().copied());
        }
    }
    most
}
