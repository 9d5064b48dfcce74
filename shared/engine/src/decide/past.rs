//! Runs ticks of the past: one by hand, or a range as a backfill.
//!
//! A job remembers only its latest gaps. The rest are in the journal, where the sender of a command has looked them up.

use jetjob_api::{Backfilled, Cause, SkippedTicks};
use jetjob_messages::Why;
use jetjob_protocol::limits::BACKLOG_TICKS;
use jetjob_protocol::{JobKey, SmolStr, Timestamp};

use super::ticks::record_id;
use super::{Engine, Task};
use crate::command::{Answer, Evidence};
use crate::fact::Fact;
use crate::state::Gaps;

impl Engine {
    /// Settles the job's past, so that its gaps say which ticks have no run.
    pub(super) fn catch_up(&mut self, key: &JobKey) -> Result<(), Why> {
        if self.state.is_active(self.existing(key)?) {
            self.fire(key);
        } else {
            self.record_idle(key, self.now.wall);
        }
        Ok(())
    }

    /// The job's schedule was not in effect up to here.
    pub(super) fn record_idle(&mut self, key: &JobKey, through: Timestamp) {
        let job = &self.state.jobs[key];
        if job.cursor < through {
            let after = (self.state.has_format_2() && job.rare().ahead.is_empty()).then_some(job.cursor);
            self.record(Fact::Idle { job: key.clone(), after, through });
        }
    }

    /// Refuses evidence from before the last command that ran a tick of this job.
    pub(super) fn check_evidence(&self, key: &JobKey, evidence: &Evidence) -> Result<(), Why> {
        let is_news =
            |command| self.state.commands_after(evidence.last_command).is_none_or(|mut it| it.any(|id| *id == command));
        let says_something = !evidence.gaps.is_empty() || evidence.parent.is_some();
        match self.state.jobs[key].rare().last_command {
            Some(command) if says_something && is_news(command) => Err(Why::IndexBehind),
            _ => Ok(()),
        }
    }

    fn all_gaps(&self, key: &JobKey, evidence: &Evidence) -> Result<Gaps, Why> {
        self.check_evidence(key, evidence)?;
        Ok(self.state.jobs[key].gaps.laid_over(evidence.gaps.clone()))
    }

    pub(super) fn check_tick(&self, key: &JobKey, due: Timestamp, evidence: &Evidence) -> Result<(), Why> {
        let (job, gaps) = (&self.state.jobs[key], self.all_gaps(key, evidence)?);
        let gap = gaps.at(due);
        let is_a_failed_tick = gap.is_some_and(|gap| gap.ran && gap.through == due);
        if let Some(ticks) = job.ticks.as_ref().filter(|_| !is_a_failed_tick)
            && let next = ticks.unbounded().next_after(due - 1)
            && next != Some(due)
        {
            return Err(Why::NotATick { job: key.clone(), due, next });
        }
        match gap {
            Some(_) => Ok(()),
            None if due > job.cursor => Err(Why::NotDueYet { due }),
            None if due > self.sure_after(key, evidence) => Err(Why::TickHasRun { due }),
            None => Err(Why::TickMayHaveRun { due }),
        }
    }

    /// A later tick that is in no gap has a run.
    fn sure_after(&self, key: &JobKey, evidence: &Evidence) -> Timestamp {
        let job = &self.state.jobs[key];
        // The index knows nothing of ticks from before their schedule was set.
        let by_index = evidence.complete_after.unwrap_or(Timestamp::MAX).max(job.set_at);
        self.state.remembers_after(job).min(by_index).max(self.state.doubt.ticks_through)
    }

    pub(super) fn backfill(
        &mut self,
        key: &JobKey,
        (from, to): (Timestamp, Timestamp),
        by: SmolStr,
        evidence: &Evidence,
    ) -> Result<Answer, Why> {
        self.catch_up(key)?;
        let (job, gaps) = (&self.state.jobs[key], self.all_gaps(key, evidence)?);
        let Some(ticks) = job.ticks.as_ref().map(|ticks| ticks.unbounded()) else {
            return Err(Why::NoDueTimes { job: key.clone() });
        };
        let (after, to) = (from - 1, to.min(self.now.wall));
        let count = |after, through| ticks.span(after, through).map_or(0, |span| span.count);
        let ranges = gaps.iter().filter(|gap| !gap.ran).map(|gap| (gap.after.max(after), gap.through.min(to)));
        let ranges = Vec::from_iter(ranges);
        let queued: u64 = ranges.iter().map(|(after, through)| count(*after, *through)).sum();
        let room = BACKLOG_TICKS.saturating_sub(job.rare().backlog.len());
        if queued > room as u64 {
            return Err(Why::TooManyTicks { ticks: queued, room });
        }
        let unknown = gaps.between(after, to.min(self.sure_after(key, evidence)));
        let unknown = unknown.filter_map(|(after, through)| ticks.span(after, through)).map(SkippedTicks::from);
        let unknown =
            unknown.reduce(|all, more| SkippedTicks { from: all.from, count: all.count + more.count, ..more });

        for (after, through) in ranges {
            let ticks = ticks.latest(after, through, room);
            if !ticks.is_empty() {
                let id = self.state.has_format_2().then(|| record_id(key, b'b', &self.next_number().to_be_bytes()));
                let by = Some(by.clone());
                self.record(Fact::Backlogged { job: key.clone(), cause: Cause::Backfill, by, id, after, ticks });
            }
        }
        self.tasks.push_back(Task::Job(key.clone()));
        Ok(Answer::Backfilled(Backfilled { queued, left_out: count(after, to) - queued, unknown }))
    }
}
