//! The starts and results that a no-op executor notes in its memory.

use std::num::NonZeroU32;
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use crate::clock::now_us;

/// The most ticks that one load may have, which bounds the notes and the tally.
pub const MOST_TICKS: usize = 50_000_000;
pub const START_BYTES: usize = 16;
/// Each task's number, and how many microseconds late it started.
pub static TASKS: Mutex<Vec<(u32, i32)>> = Mutex::new(Vec::new());
pub static NOTES: Mutex<(Totals, Vec<u8>)> = Mutex::new((Totals { started: 0, steps: 0, reported: 0 }, Vec::new()));

#[derive(Clone, Copy)]
pub struct Start {
    pub job: u32,
    /// In Unix seconds, if the scheduler tells.
    pub due: Option<NonZeroU32>,
    pub at_us: i64,
}

impl Start {
    pub fn to_bytes(self) -> [u8; START_BYTES] {
        let due = self.due.map_or(0, NonZeroU32::get);
        (u128::from(self.job) << 96 | u128::from(due) << 64 | u128::from(self.at_us as u64)).to_le_bytes()
    }

    pub fn from_bytes(bytes: &[u8; START_BYTES]) -> Self {
        let bits = u128::from_le_bytes(*bytes);
        Self { job: (bits >> 96) as u32, due: NonZeroU32::new((bits >> 64) as u32), at_us: bits as i64 }
    }
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub started: u64,
    /// Starts that are only counted.
    pub steps: u64,
    /// Results that a peer has acknowledged.
    pub reported: u64,
}

pub fn note_start(job: Option<u32>, due_ms: Option<i64>) {
    let due = due_ms.and_then(|due| NonZeroU32::new((due / 1000) as u32));
    let start = Start { job: job.unwrap_or(u32::MAX), due, at_us: now_us() };
    let (totals, starts) = &mut *NOTES.lock().unwrap();
    totals.started += 1;
    if starts.len() < 2 * MOST_TICKS * START_BYTES {
        starts.extend(start.to_bytes());
    }
}

pub fn note_step() {
    NOTES.lock().unwrap().0.steps += 1;
}

pub fn note_reported(results: usize) {
    NOTES.lock().unwrap().0.reported += results as u64;
}
