//! What NATS has refused lately. Callers mostly just try again, so this is the one place that tells the operator.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tracing::warn;

use crate::error::{StoreError, code};

/// A refusal is listed for this long after it last came, and logged once in this time.
const LASTS: Duration = Duration::from_secs(60);
const MOST_KEPT: usize = 64;
/// Answers to a question, and the losing side of a race.
const ROUTINE: [u64; 10] = [
    code::UNAVAILABLE,
    code::ONLY_IN_CLUSTER,
    code::NO_CONSUMER,
    code::NO_MESSAGE,
    code::STREAM_EXISTS,
    code::NO_STREAM,
    code::OTHER_STREAM,
    code::SUBJECTS_TAKEN,
    code::CONSUMER_EXISTS,
    code::DUPLICATE_IN_FLIGHT,
];

#[derive(Clone)]
pub struct Refusal {
    /// The start of the request's subject, which names no app or job.
    pub subject: String,
    pub error: StoreError,
    logged_at: Instant,
    came_at: Instant,
}

#[derive(Default)]
pub(crate) struct Refusals(Mutex<BTreeMap<(String, u64), Refusal>>);

impl Refusals {
    pub fn note(&self, subject: &str, error: &StoreError) {
        let code = match *error {
            // A reader then asks for the tier of its stream.
            StoreError::Refused { code: code::NO_TIER, .. } if subject.contains(".reader-") => return,
            StoreError::Refused { code, .. } if !ROUTINE.contains(&code) => code,
            StoreError::TooLarge { .. } => 0,
            _ => return,
        };
        let tokens = if subject.starts_with("$JS.") { 5 } else { 2 };
        let (subject, now) = (Vec::from_iter(subject.split('.').take(tokens)).join("."), Instant::now());
        let (mut kept, key) = (self.0.lock(), (subject.clone(), code));
        kept.retain(|_, refusal| now - refusal.came_at < LASTS);
        if let Some(known) = kept.get_mut(&key).filter(|known| now - known.logged_at < LASTS) {
            known.came_at = now;
        } else if kept.len() < MOST_KEPT || kept.contains_key(&key) {
            warn!("on {subject}: {error}");
            kept.insert(key, Refusal { subject, error: error.clone(), logged_at: now, came_at: now });
        }
    }

    pub fn list(&self) -> Vec<Refusal> {
        self.0.lock().values().filter(|refusal| refusal.came_at.elapsed() < LASTS).cloned().collect()
    }
}
