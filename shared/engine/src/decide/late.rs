//! Counts a success that came so late that the partition had forgotten the run. The journal still has it, so the
//! driver looks it up in the index.

use jetjob_api::Status;
use jetjob_protocol::limits::LIST_ITEMS;

use super::Engine;
use crate::fact::Fact;
use crate::state::Run;
use crate::{Effect, Now};

impl Engine {
    /// One list at a time.
    pub(super) fn ask_for_forgotten_runs(&mut self) {
        if self.looking_up.is_none() && !self.state.to_look_up.is_empty() {
            let numbers = Vec::from_iter(self.state.to_look_up.iter().take(LIST_ITEMS).copied());
            self.looking_up = Some(numbers.iter().copied().collect());
            self.emit(Effect::LookUp(numbers));
        }
    }

    /// Those runs of an [`Effect::LookUp`] that the index has, as of no earlier than that effect.
    pub fn handle_looked_up(&mut self, runs: &[Run], now: Now) {
        self.set_time(now);
        for number in self.looking_up.take().unwrap_or_default() {
            let has_succeeded = |run: &&Run| run.verdict().is_some_and(|(status, _)| status == Status::Succeeded);
            let run = runs.iter().find(|run| run.number == number).filter(has_succeeded);
            if let Some(run) = run.filter(|run| run.status() != Status::Succeeded) {
                let children = self.children_of(run).map(|children| self.number_orders(children));
                self.record(Fact::Ended { run: number, status: Status::Succeeded, reason: None, children });
                self.stop_needless_reruns(&run.job, run.work());
            }
            let tick = run.and_then(|run| Some((run.job.clone(), run.tick()?)));
            self.record(Fact::LookedUp { run: number, tick });
        }
        self.settle();
    }
}
