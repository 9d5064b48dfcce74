//! Runs, skips and digests as the API shows them.

use jetjob_api as shown;
use jetjob_api::{Cause, Routing, Status};
use jetjob_job::Route;
use jetjob_messages::{Choice, Reason, Selection, Why};
use jetjob_protocol::{JobKey, Timestamp};

use super::{Attempt, Digest, Phase, Run};
use crate::fact::Skip;
use crate::reason::{StoredReason, StoredRouting};

impl Run {
    /// The journal says why a run waits only in part. Its owner knows the rest:
    /// see [`Engine::waiting_reason`](crate::Engine::waiting_reason).
    pub fn view(&self) -> shown::Run {
        let attempts = self.shards.iter().zip(0..).flat_map(|(shard, index)| {
            shard.attempts.iter().zip(1..).map(move |(attempt, number)| self.view_attempt(attempt, index, number))
        });
        let ignored = self.attempts().filter_map(Attempt::ending).any(|ending| ending.shard_ignored);
        shown::Run {
            id: self.id,
            app: self.job.app().into(),
            job: self.job.name().into(),
            status: self.status(),
            reason: self.reason(),
            cause: self.cause(),
            scheduled_at: self.due,
            created_at: self.created_at,
            ended_at: self.end.as_ref().map(|end| end.at),
            shards: self.shards.len() as u16,
            attempts: attempts.collect(),
            skipped: None,
            by_hand: self.by_hand().cloned(),
            parent: self.parent().cloned(),
            warnings: ignored.then(|| Reason::new(Why::ShardIgnored)).into_iter().collect(),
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
    pub fn view(&self) -> shown::Run {
        let origin = self.origin.as_deref();
        shown::Run {
            id: self.id,
            app: self.job.app().into(),
            job: self.job.name().into(),
            status: Status::Skipped,
            reason: Some(self.reason.view()),
            cause: origin.map_or(Cause::Schedule, |origin| origin.cause),
            scheduled_at: self.ticks.map(|ticks| ticks.from).or_else(|| origin?.parent.as_ref()?.chain_due()),
            created_at: self.created_at,
            ended_at: Some(self.created_at),
            shards: 0,
            attempts: Vec::new(),
            skipped: self.ticks,
            by_hand: origin.and_then(|origin| origin.by_hand.clone()),
            parent: origin.and_then(|origin| origin.parent.as_deref().cloned()),
            warnings: Vec::new(),
        }
    }
}

impl Digest {
    pub fn view(&self, job: &JobKey) -> shown::Run {
        shown::Run {
            id: self.id,
            app: job.app().into(),
            job: job.name().into(),
            status: self.end.status,
            reason: self.end.reason.as_ref().map(StoredReason::view),
            cause: self.cause,
            scheduled_at: self.due,
            created_at: self.created_at,
            ended_at: Some(self.end.at),
            shards: 0,
            attempts: Vec::new(),
            skipped: None,
            by_hand: None,
            parent: None,
            warnings: vec![Reason::new(Why::Trimmed { said: self.message.clone() })],
        }
    }
}
