//! An owner says that a need is met only if the very tick has succeeded.

use jetjob_engine::command::Need;
use jetjob_protocol::Timestamp;

use super::books::Checker;
use super::rule::Rule;

/// No schedule that is drawn has ticks further apart.
const LONGEST_PERIOD_MS: i64 = 60_000;

impl Checker {
    /// Returns what stands for its reply subject. An edit or a clock that is set back may change the ticks before it is used.
    pub fn need_asked(&mut self, need: &Need, schedule: (u64, Timestamp)) -> String {
        self.needs.push((need.clone(), schedule));
        (self.needs.len() - 1).to_string()
    }

    pub fn need_met(&mut self, number: usize) {
        let (Need { job, at, .. }, schedule) = &self.needs[number];
        let book =
            self.jobs.get(job).filter(|book| (book.revision, book.set_at) == *schedule && !self.has_lost_history);
        let Some((book, ticks)) = book.and_then(|book| Some((book, book.ticks.as_ref()?))) else { return };
        let is_in_effect =
            book.schedule().is_some_and(|schedule| schedule.delay.is_none() && schedule.calendar.is_none());
        let latest = ticks.latest(book.set_at.max(*at - LONGEST_PERIOD_MS), *at, 1).pop();
        let Some(due) = latest.filter(|_| is_in_effect) else { return };
        let mut runs = self.runs.values().filter(|run| run.created.job == *job && run.created.due == Some(due));
        if !runs.any(|run| run.has_succeeded) {
            self.fail(Rule::NeedsAreMet, format!("{job} counts as done at {at}, and {due} has not succeeded"));
        }
        self.tally.add("need", "met");
    }
}
