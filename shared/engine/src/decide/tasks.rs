//! Gives each task that has fired one run. These runs pass by their job's overlap policy, and do not count in it.

use jetjob_api::{ByHand, Cause};
use jetjob_messages::Why;
use jetjob_protocol::{JobKey, SmolStr};
use uuid::Uuid;

use super::Engine;
use crate::Now;
use crate::command::Answer;
use crate::fact::{Fact, OfTask, Origin, Skip, Source};
use crate::task::{Numbered, Task};

/// Of one job. Its other tasks stay in the task log, however many are due.
pub(super) const MOST_OPEN: usize = 50_000;
/// Few, so that other jobs' runs do not wait long behind them.
const MOST_UNSTARTED: usize = 1000;
/// Many, so that the tasks of one key in a pool do not hold up those of others.
const MOST_UNSTARTED_IN_A_POOL: usize = 10_000;

impl Engine {
    /// How many of the job's tasks may fire now.
    pub fn room_for_tasks(&self, key: &JobKey) -> usize {
        let job = self.state.jobs.get(key);
        // Those of a deleted job get a record that says so.
        let Some((job, spec)) = job.and_then(|job| Some((job, job.spec.as_ref()?))) else { return MOST_UNSTARTED };
        if spec.paused || self.state.paused_apps.contains(&spec.app) {
            return 0;
        }
        let (open, has_pool) = (&job.rare().tasks, spec.all_settings().any(|it| it.pool().is_some()));
        let unstarted = open.iter().filter(|number| self.state.runs[number].attempts().next().is_none()).count();
        let most = if has_pool { MOST_UNSTARTED_IN_A_POOL } else { MOST_UNSTARTED };
        most.saturating_sub(unstarted).min(MOST_OPEN.saturating_sub(open.len()))
    }

    /// They come in the order of their numbers, once the task log has their firing. One that has its run is ignored.
    pub fn handle_fired(&mut self, fired: Vec<Numbered>, now: Now) {
        self.set_time(now);
        for fired in fired {
            if fired.number <= self.state.tasks_read {
                continue;
            }
            self.handle_level(2, now);
            let (id, source) = (fired.run_id(), Source::Task(fired.number));
            let Numbered { job, task: Task { key, at, since, by, params, pool_key, .. }, .. } = fired;
            let by_hand = Some(ByHand { by: by.into(), params, pool_key, ..ByHand::default() });
            let origin = Some(Box::new(Origin {
                cause: Cause::Task,
                by_hand,
                task: Some(OfTask { key, at }),
                ..Origin::default()
            }));
            let refusal = if at.max(since) <= self.state.doubt.ticks_through {
                Why::RequestInLostHistory
            } else if self.state.jobs.get(&job).is_none_or(|job| job.spec.is_none()) {
                Why::JobDeleted
            } else {
                self.create_run(&job, id, None, source, origin);
                continue;
            };
            let skip = Skip { id, origin, ..self.new_skip(&job, refusal, source) };
            self.record(Fact::Skipped(Box::new(skip)));
        }
        self.settle();
    }

    /// Cancels those of the runs that have had no attempt.
    pub(super) fn withdraw(&mut self, key: &JobKey, ids: &[Uuid], by: SmolStr) -> Result<Answer, Why> {
        let open = self.existing(key)?.rare().tasks.iter().map(|number| &self.state.runs[number]);
        let unstarted = open.filter(|run| run.attempts().next().is_none() && ids.contains(&run.id));
        for number in Vec::from_iter(unstarted.map(|run| run.number)) {
            self.stop_run(number, Why::Killed { by: by.clone() });
        }
        Ok(Answer::Done)
    }
}
