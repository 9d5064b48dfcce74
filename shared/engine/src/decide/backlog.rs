//! Feeds a job the work of the past, one piece at a time: the ticks of its backlog, and the reruns that are in line.

use jetjob_api::{ByHand, Cause, SkippedTicks};
use jetjob_job::Overlap;
use jetjob_messages::Why;
use jetjob_protocol::{JobKey, SmolStr};

use super::ticks::origin_of;
use super::{Engine, Todo};
use crate::command::Answer;
use crate::fact::{Fact, Skip, Source};
use crate::ids::tick_id;

impl Engine {
    pub(super) fn feed_backlog(&mut self, key: &JobKey) {
        let job = &self.state.jobs[key];
        let rerun = job.rare().line.iter().map(|number| &self.state.runs[number]).find(|run| run.stop.is_none());
        let tick = job.rare().backlog.front().cloned();
        if tick.is_none() && rerun.is_none() {
            return;
        } else if self.state.doubt.commands {
            return self.drop_backlog(key, &Why::RunInLostHistory, None);
        }
        let Some(spec) = &job.spec else { return };
        let queues = matches!(spec.overlap(), Overlap::Serial | Overlap::Parallel);
        // One more may wait, as long as that leaves a place for a tick.
        if !(job.open.is_empty()
            || queues && job.waiting() == 0 && (spec.overlap() == Overlap::Parallel || spec.max_waiting() > 1))
        {
            return;
        }
        let is_older = |due| tick.as_ref().is_none_or(|tick| due <= tick.due);
        if let Some(number) = rerun.filter(|run| is_older(run.due.unwrap_or(run.created_at))).map(|run| run.number) {
            self.record(Fact::Admitted(number));
            self.todo.push_back(Todo::Run(number));
        } else if let Some(tick) = tick {
            let mut origin = origin_of(tick.cause);
            if let (Some(origin), Some(by)) = (&mut origin, tick.by) {
                origin.by_hand = Some(ByHand { by: by.into(), ..ByHand::default() });
            }
            self.create_run(key, tick_id(key, tick.due), Some(tick.due), Source::Backlog, origin);
        }
    }

    /// Skips the backlog's ticks of one cause or of all, with one record for each unbroken range.
    pub(super) fn drop_backlog(&mut self, key: &JobKey, reason: &Why, only: Option<Cause>) {
        let is_meant = |cause| only.is_none_or(|only| only == cause);
        loop {
            let mut rest = self.state.jobs[key].rare().backlog.iter().skip_while(|tick| !is_meant(tick.cause));
            let Some(first) = rest.next().cloned() else { return };
            let mut ticks = SkippedTicks { from: first.due, through: first.due, count: 1 };
            while let Some(tick) = rest.next().filter(|tick| tick.after == ticks.through && is_meant(tick.cause)) {
                (ticks.through, ticks.count) = (tick.due, ticks.count + 1);
            }
            let skip = self.new_skip(key, reason.clone(), Source::Backlog);
            self.record(Fact::Skipped(Box::new(Skip { ticks: Some(ticks), origin: origin_of(first.cause), ..skip })));
        }
    }

    /// What has started is left to finish.
    pub(super) fn stop_backfill(&mut self, key: &JobKey, by: SmolStr) -> Result<Answer, Why> {
        let (job, reason) = (self.existing(key)?, Why::BackfillStopped { by });
        let ticks = job.rare().backlog.iter().filter(|tick| tick.cause == Cause::Backfill).count();
        let runs = job.unended().map(|number| &self.state.runs[number]);
        let runs = runs.filter(|run| run.work().is_fed());
        let numbers = Vec::from_iter(runs.filter(|run| run.attempts().next().is_none()).map(|run| run.number));
        self.drop_backlog(key, &reason, Some(Cause::Backfill));
        numbers.iter().for_each(|number| self.stop_run(*number, reason.clone()));
        Ok(Answer::Stopped((ticks + numbers.len()) as u64))
    }
}
