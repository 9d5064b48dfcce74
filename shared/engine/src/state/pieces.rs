//! A run that has ended, on its way back into the journal.

use serde::{Deserialize, Serialize};

use super::run::Run;
use crate::fact::Fact;

/// Escaped, it still leaves an entry far below one message.
const PIECE_BYTES: usize = 64 << 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pieces(String);

impl Pieces {
    pub(crate) fn of(run: &Run) -> Vec<Fact> {
        let (json, mut offset, mut facts) = (serde_json::to_string(run).expect("a run is plain data"), 0, Vec::new());
        while offset < json.len() {
            let end = json.floor_char_boundary(offset + PIECE_BYTES);
            facts.push(Fact::Piece { offset, text: json[offset..end].into() });
            offset = end;
        }
        facts
    }

    /// An owner may die half-way, and a reader may begin half-way.
    pub fn add(&mut self, offset: usize, text: &str) {
        if offset == 0 {
            self.0.clear();
        }
        if offset == self.0.len() {
            self.0.push_str(text);
        }
    }

    pub fn take(&mut self) -> Option<Run> {
        serde_json::from_str(&std::mem::take(&mut self.0)).ok()
    }
}
