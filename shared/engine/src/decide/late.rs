//! Has the driver look up in the index the runs that the partition has forgotten: for a success that came that late, or
//! for a request to reopen one.

use jetjob_api::Status;
use jetjob_protocol::limits::LIST_ITEMS;

use super::Engine;
use crate::fact::Fact;
use crate::state::Run;
use crate::{Effect, Now};

/// Each may be megabytes.
const REOPENED_AT_ONCE: usize = 4;

impl Engine {
    /// One list at a time.
    pub(super) fn ask_for_forgotten_runs(&mut self) {
        if self.looking_up.is_none() && !(self.state.to_look_up.is_empty() && self.state.asked.is_empty()) {
            let asked = self.state.asked.iter().map(|asked| &asked.act.run).take(REOPENED_AT_ONCE);
            let numbers = Vec::from_iter(asked.chain(&self.state.to_look_up).take(LIST_ITEMS).copied());
            self.looking_up = Some(numbers.iter().copied().collect());
            self.emit(Effect::LookUp(numbers));
        }
    }

    /// Those runs of an [`Effect::LookUp`] that the index has, as of no earlier than that effect.
    pub fn handle_looked_up(&mut self, runs: &[Run], now: Now) {
        self.set_time(now);
        for number in self.looking_up.take().unwrap_or_default() {
            let found = runs.iter().find(|run| run.number == number);
            if self.state.to_look_up.contains(&number) {
                self.count_late_success(number, found.filter(|_| !self.state.runs.contains_key(&number)));
            }
            self.answer_asked(number, found);
        }
        self.settle();
    }

    fn count_late_success(&mut self, number: u64, found: Option<&Run>) {
        let run = found.filter(|run| run.verdict().is_some_and(|(status, _)| status == Status::Succeeded));
        if let Some(run) = run.filter(|run| run.status() != Status::Succeeded) {
            let children = self.children_of(run).map(|children| self.number_orders(children));
            self.record(Fact::Ended { run: number, status: Status::Succeeded, reason: None, children });
            self.stop_needless_reruns(&run.job, run.work());
        }
        let tick = run.and_then(|run| Some((run.job.clone(), run.tick()?)));
        self.record(Fact::LookedUp { run: number, tick });
    }
}
