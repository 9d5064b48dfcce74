//! Runs ticks of the past: one by hand, or a range as a backfill.
//!
//! A job remembers only its latest gaps. The rest are in the journal, where the sender of a command has looked them up.

use jetjob_api::{Backfilled, Cause, SkippedTicks};
use jetjob_messages::Why;
use jetjob_protocol::limits::{BACKLOG_TICKS, RERUNS};
use jetjob_protocol::{JobKey, SmolStr, Timestamp};
use jetjob_schedule::Part;

use super::{Engine, Todo};
use crate::command::{Answer, Evidence};
use crate::fact::Fact;
use crate::ids::record_id;
use crate::state::Gaps;

/// The ticks of a range, by what has become of them.
pub(super) struct Counted {
    counts: Backfilled,
    /// Each unbroken series that has no run, with the time after which it begins.
    missing: Vec<(Timestamp, Vec<Timestamp>)>,
    failed: Vec<Timestamp>,
}

impl Counted {
    pub fn into_answer(self) -> Answer {
        Answer::Counted(self.counts, self.failed)
    }
}

impl Engine {
    /// Settles the job's past, so that its gaps say which ticks have no run.
    pub(super) fn catch_up(&mut self, key: &JobKey) -> Result<(), Why> {
        if self.state.is_active(self.existing(key)?) {
            self.fire(key.clone());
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

    pub(super) fn all_gaps(&self, key: &JobKey, evidence: &Evidence) -> Result<Gaps, Why> {
        self.check_evidence(key, evidence)?;
        Ok(self.state.jobs[key].gaps.laid_over(evidence.gaps.clone()))
    }

    pub(super) fn check_tick(&self, key: &JobKey, due: Timestamp, evidence: &Evidence) -> Result<(), Why> {
        let (job, gaps) = (&self.state.jobs[key], self.all_gaps(key, evidence)?);
        let is_a_failed_tick = gaps.at(due).is_some_and(|gap| gap.ran && gap.through == due);
        if let Some(ticks) = job.ticks_of(Part::Nameable).filter(|_| !is_a_failed_tick)
            && let next = ticks.unbounded().next_after(due - 1)
            && next != Some(due)
        {
            return Err(Why::NotATick { job: self.state.name_of(key), due, next });
        }
        self.check_gap(key, due, evidence)
    }

    /// Refuses a tick that has succeeded, is under way or is still to come.
    pub(super) fn check_gap(&self, key: &JobKey, due: Timestamp, evidence: &Evidence) -> Result<(), Why> {
        match self.all_gaps(key, evidence)?.at(due) {
            Some(_) => Ok(()),
            None if due > self.state.jobs[key].cursor => Err(Why::NotDueYet { due }),
            None if due > self.sure_after(key, evidence) => Err(Why::TickHasRun { due }),
            None => Err(Why::TickMayHaveRun { due }),
        }
    }

    /// A later tick that is in no gap has a run.
    pub(super) fn sure_after(&self, key: &JobKey, evidence: &Evidence) -> Timestamp {
        let job = &self.state.jobs[key];
        // The index knows nothing of ticks from before their schedule was set.
        let by_index = evidence.complete_after.unwrap_or(Timestamp::MAX).max(job.set_at);
        self.state
            .remembers_after(job)
            .min(by_index)
            .max(self.state.doubt.ticks_through)
            .max(job.rare().unfired_through)
    }

    pub(super) fn count_ticks(
        &mut self,
        key: &JobKey,
        (from, to): (Timestamp, Timestamp),
        since_created: bool,
        evidence: &Evidence,
    ) -> Result<Counted, Why> {
        self.catch_up(key)?;
        let (job, gaps) = (&self.state.jobs[key], self.all_gaps(key, evidence)?);
        let Some(ticks) = job.ticks_of(Part::Nameable).map(|ticks| ticks.unbounded()) else {
            return Err(Why::NoDueTimes { job: self.state.name_of(key) });
        };
        let count = |(after, through)| ticks.span(after, through).map_or(0, |span| span.count);
        let to = to.min(self.now.wall);
        let after = (from - 1).max(if since_created { job.created_at().min(to) } else { Timestamp(0) });
        let ranges = |ran| {
            let gaps = gaps.iter().filter(move |gap| gap.ran == ran);
            gaps.map(|gap| (gap.after.max(after), gap.through.min(to)))
        };
        let [queued, failed] = [false, true].map(|ran| ranges(ran).map(count).sum::<u64>());
        let room = BACKLOG_TICKS.saturating_sub(job.rare().backlog.len());
        if queued > room as u64 {
            return Err(Why::TooManyTicks { ticks: queued, room });
        }
        let unknown = gaps.between(after, to.min(self.sure_after(key, evidence)));
        let unknown = unknown.filter_map(|(after, through)| ticks.span(after, through)).map(SkippedTicks::from);
        let unknown =
            unknown.reduce(|all, more| SkippedTicks { from: all.from, count: all.count + more.count, ..more });
        let open =
            job.unended().filter_map(|number| self.state.runs[number].covers_after.and(self.state.runs[number].due));
        let open = open.chain(job.rare().backlog.iter().map(|tick| tick.due)).filter(|due| after < *due && *due <= to);
        let under_way = open.count() as u64 + count((job.cursor.max(after), to));

        let not_succeeded = queued + failed + under_way + unknown.map_or(0, |ticks| ticks.count);
        let counts = Backfilled {
            queued,
            left_out: count((from - 1, to)) - queued,
            succeeded: count((after, to)).saturating_sub(not_succeeded),
            failed,
            under_way,
            before_created: count((from - 1, after)),
            unknown,
        };
        let listed = |(after, through)| (after, ticks.latest(after, through, BACKLOG_TICKS));
        let failed = ranges(true).filter(|_| failed <= RERUNS as u64).flat_map(|range| listed(range).1).collect();
        Ok(Counted {
            counts,
            missing: ranges(false).map(listed).filter(|(_, ticks)| !ticks.is_empty()).collect(),
            failed,
        })
    }

    pub(super) fn backfill(&mut self, key: &JobKey, Counted { counts, missing, .. }: Counted, by: SmolStr) -> Answer {
        for (after, ticks) in missing {
            let id = self.state.has_format_2().then(|| record_id(key, b'b', &self.next_number().to_be_bytes()));
            let by = Some(by.clone());
            self.record(Fact::Backlogged { job: key.clone(), cause: Cause::Backfill, by, id, after, ticks });
        }
        self.todo.push_back(Todo::Job(key.clone()));
        Answer::Backfilled(counts)
    }
}
