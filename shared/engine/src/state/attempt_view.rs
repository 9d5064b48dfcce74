//! Attempts as the API shows them.

use jetjob_api as shown;
use jetjob_api::Routing;
use jetjob_job::Route;
use jetjob_messages::{Choice, Reason, Selection, Why};

use super::run::Run;
use super::shard::Attempt;
use crate::reason::{StoredReason, StoredRouting};

impl Run {
    pub(super) fn why_stopping(&self, attempt: &Attempt) -> Option<Reason> {
        let still_runs =
            |why| Reason::new(Why::StillRuns { executor: attempt.holder.name.clone(), why: Box::new(why) });
        match &self.stop {
            _ if attempt.ended.is_some() => None,
            Some(stop) if self.is_interrupted() => Some(still_runs(Why::clone(&stop.why))),
            _ => attempt.overdue.then(|| still_runs(Why::Overdue)),
        }
    }

    pub(super) fn view_attempts(&self, shard: u16) -> impl Iterator<Item = shown::Attempt> {
        let (_, place) = self.siblings(shard);
        let item = self.step_at(shard).and_then(|step| step.plan.for_each).map(|_| place);
        let attempts = self.shards[usize::from(shard)].attempts.iter().zip(self.attempts_before(shard) + 1..);
        attempts.map(move |(attempt, number)| {
            self.view_attempt(attempt, (if item.is_some() { 0 } else { place }, item), number)
        })
    }

    fn view_attempt(&self, attempt: &Attempt, (shard, item): (u16, Option<u16>), number: u32) -> shown::Attempt {
        let unknown = || Routing::new(Route::Queue, Selection::new(Choice::NotOnRecord));
        shown::Attempt {
            number,
            shard,
            item,
            status: attempt.status(),
            reason: attempt
                .ending()
                .map_or_else(|| self.why_stopping(attempt), |ending| ending.reason.as_ref().map(StoredReason::view)),
            message: attempt.ending().map(|ending| ending.message.clone()).unwrap_or_default(),
            executor: attempt.holder.name.to_string(),
            instance: attempt.holder.instance.to_string(),
            routing: attempt.routing.as_deref().map_or_else(unknown, StoredRouting::view),
            fencing_token: attempt.token,
            revision: attempt.revision,
            started_at: attempt.started_at,
            ended_at: attempt.ended.as_ref().map(|(_, at)| *at),
            lost_at: attempt.lost_at,
            progress: None,
        }
    }
}
