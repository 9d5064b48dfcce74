//! Keeps what a handler wants its next attempt to know.

use jetjob_messages::Why;
use jetjob_protocol::wire::AttemptId;

use super::Engine;
use crate::command::Answer;
use crate::fact::{Checkpoint, Fact};

impl Engine {
    /// Only the attempt's holder may, so one that was declared lost cannot overwrite its successor's.
    pub(super) fn save_checkpoint(
        &mut self,
        (app, executor): (&str, &str),
        attempt: AttemptId,
        checkpoint: Checkpoint,
    ) -> Result<Answer, Why> {
        let shard = self.shard_of(app, &attempt).map(|(_, shard)| shard).filter(|shard| shard.serial == attempt.serial);
        let held = shard.filter(|shard| shard.running().is_some_and(|running| running.holder.instance == executor));
        let saved = held.ok_or(Why::AlreadyEnded)?.checkpoint.as_ref();
        // A request may come again after a later one.
        if saved.is_none_or(|saved| (saved.serial, saved.number) < (checkpoint.serial, checkpoint.number)) {
            self.record(Fact::Checkpoint { attempt, checkpoint: Box::new(checkpoint) });
        }
        Ok(Answer::Done)
    }
}
