//! Runs, skips and digests as the API shows them.

use jetjob_api as shown;
use jetjob_api::{Routing, Status};
use jetjob_job::Route;
use jetjob_messages::{Choice, Reason, Selection, Why};
use jetjob_protocol::{JobKey, Timestamp};

use super::{Attempt, Digest, Phase, Run};
use crate::fact::Skip;
use crate::reason::{StoredReason, StoredRouting};
use crate::work::Work;

impl Run {
    /// The journal says why a run waits only in part. Its owner knows the rest:
    /// see [`Engine::present_reason`](crate::Engine::present_reason).
    pub fn view(&self) -> shown::Run {
        let attempts = self.shards.iter().zip(0..).flat_map(|(shard, index)| {
            shard.attempts.iter().zip(1..).map(move |(attempt, number)| self.view_attempt(attempt, index, number))
        });
        let ignored = self.attempts().filter_map(Attempt::ending).any(|ending| ending.shard_ignored);
        let repeat = self.work().repeat();
        shown::Run {
            reason: self.reason(),
            ended_at: self.end.as_ref().map(|end| end.at),
            shards: self.shards.len() as u16,
            attempts: attempts.collect(),
            warnings: ignored.then(|| Reason::new(Why::ShardIgnored)).into_iter().collect(),
            rerun_of: repeat.map(|repeat| repeat.of),
            shards_done: repeat.into_iter().flat_map(|repeat| repeat.done.keys().copied()).collect(),
            ..view_of(self.work(), &self.job, self.status(), self.created_at)
        }
    }

    pub(crate) fn reason(&self) -> Option<Reason> {
        match &self.end {
            Some(end) => end.reason.as_ref().map(StoredReason::view),
            None if self.is_running() => self.attempts().find_map(|attempt| self.why_stopping(attempt)),
            None => Some(Reason::new(self.retry_at().map_or(Why::NotStarted, |at| Why::RetryDue { at }))),
        }
    }

    pub fn retry_at(&self) -> Option<Timestamp> {
        let retries = self.shards.iter().filter_map(|shard| match shard.phase {
            Phase::RetryAt(at) => Some(at),
            _ => None,
        });
        retries.min()
    }

    fn why_stopping(&self, attempt: &Attempt) -> Option<Reason> {
        let still_runs =
            |why| Reason::new(Why::StillRuns { executor: attempt.holder.name.clone(), why: Box::new(why) });
        match &self.stop {
            _ if attempt.ended.is_some() => None,
            Some(stop) if self.is_interrupted() => Some(still_runs(Why::clone(&stop.why))),
            _ => attempt.overdue.then(|| still_runs(Why::Overdue)),
        }
    }

    fn view_attempt(&self, attempt: &Attempt, shard: u16, number: u32) -> shown::Attempt {
        let unknown = || Routing::new(Route::Queue, Selection::new(Choice::NotOnRecord));
        shown::Attempt {
            number,
            shard,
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

impl Skip {
    /// A record that grows ends anew each time.
    pub fn ended_at(&self) -> Timestamp {
        self.ticks.map_or(self.created_at, |ticks| ticks.through.max(self.created_at))
    }

    pub fn view(&self) -> shown::Run {
        shown::Run {
            reason: Some(self.reason.view()),
            ended_at: Some(self.ended_at()),
            skipped: self.ticks,
            ..view_of(self.work(), &self.job, Status::Skipped, self.created_at)
        }
    }
}

impl Digest {
    pub fn view(&self, job: &JobKey) -> shown::Run {
        shown::Run {
            reason: self.end.reason.as_ref().map(StoredReason::view),
            cause: self.cause,
            scheduled_at: self.due,
            ended_at: Some(self.end.at),
            warnings: vec![Reason::new(Why::Trimmed { said: self.message.clone() })],
            ..shown::Run::new(self.id, job, self.end.status, self.created_at)
        }
    }
}

fn view_of(work: Work, job: &JobKey, status: Status, created_at: Timestamp) -> shown::Run {
    shown::Run {
        cause: work.cause(),
        scheduled_at: work.due,
        by_hand: work.by_hand().cloned(),
        params: work.by_hand().and_then(|by_hand| by_hand.params.clone()),
        parent: work.origin.and_then(|origin| origin.parent.as_deref().cloned()),
        ..shown::Run::new(work.id, job, status, created_at)
    }
}
