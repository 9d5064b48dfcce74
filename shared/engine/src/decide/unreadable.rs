//! Results that cannot be read. Their attempts end as lost, with a reason that says what came.

use std::sync::Arc;

use jetjob_protocol::limits::cut;
use jetjob_protocol::wire::{AttemptId, Callback};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::Engine;
use crate::Now;
use crate::fact::InboxPosition;

const PROBLEM_BYTES: usize = 300;

#[derive(Deserialize)]
struct LooseCallback<'a> {
    executor: String,
    #[serde(borrow)]
    results: Vec<&'a RawValue>,
}

impl Engine {
    /// The message is no [`Callback`] as a whole. Those of its results that can be read still count.
    pub fn handle_unreadable_callback(&mut self, app: &str, payload: &[u8], position: InboxPosition, now: Now) {
        self.set_time(now);
        let (text, mut callback) = (String::from_utf8_lossy(payload), Callback::default());
        match serde_json::from_str::<LooseCallback>(&text) {
            Ok(LooseCallback { executor, results }) => {
                callback.executor = executor.into();
                for result in results {
                    match serde_json::from_str(result.get()) {
                        Ok(report) => callback.results.push(report),
                        Err(cause) => self.note_unreadable(app, result.get(), &cause),
                    }
                }
            }
            Err(cause) => self.note_unreadable(app, &text, &cause),
        }
        self.handle_callback(app, &callback, position, now);
    }

    fn note_unreadable(&mut self, app: &str, text: &str, cause: &serde_json::Error) {
        let mut problem = format!("{cause}, in {}", &text[..text.floor_char_boundary(PROBLEM_BYTES)]);
        cut(&mut problem, PROBLEM_BYTES);
        let (problem, mut names_any) = (Arc::<str>::from(problem), false);
        let words = text.split(|c: char| !c.is_ascii_digit() && c != '-');
        for attempt in words.filter_map(|word| word.parse::<AttemptId>().ok()) {
            names_any = true;
            let executor = self.shard_of(app, &attempt).and_then(|_| self.executor_of(attempt));
            let holding = executor.and_then(|executor| self.holders.by_executor.get_mut(&executor));
            if let Some(held) = holding.and_then(|holding| holding.attempts.get_mut(&attempt)) {
                held.unreadable = Some(problem.clone());
            }
        }
        if !names_any && !self.holders.is_empty() {
            self.holders.unreadable.insert(app.into(), (problem, self.now.mono));
        }
    }
}
