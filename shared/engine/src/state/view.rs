//! Runs, skips and digests as the API shows them.

use jetjob_api as shown;
use jetjob_api::Status;
use jetjob_messages::{Reason, StepWhy, Why};
use jetjob_protocol::{JobKey, Timestamp};

use super::{Attempt, Digest, Run, Shard};
use crate::fact::Skip;
use crate::reason::StoredReason;
use crate::work::Work;

impl Run {
    /// The journal says why a run waits only in part. Its owner knows the rest:
    /// see [`Engine::present_reason`](crate::Engine::present_reason).
    pub fn view(&self) -> shown::Run {
        let own =
            self.workflow.as_ref().map_or(self.shards.len() as u16, |it| it.rounds.first().map_or(0, |it| it.first));
        let ignored = self.attempts().filter_map(Attempt::ending).any(|ending| ending.shard_ignored);
        let repeat = self.work().repeat();
        shown::Run {
            reason: self.reason(),
            ended_at: self.end.as_ref().map(|end| end.at),
            shards: own,
            attempts: (0..own).flat_map(|shard| self.view_attempts(shard)).collect(),
            steps: self.steps().iter().map(|step| self.view_step(step)).collect(),
            actions: self.workflow.as_ref().map(|workflow| workflow.actions.clone()).unwrap_or_default(),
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
            None => Some(Reason::new(match self.steps().iter().find(|step| step.awaits_approval()) {
                Some(step) => Why::from(StepWhy::Approval { until: None }).in_step(&step.plan.name),
                None => self.retry_at().map_or(Why::NotStarted, |at| Why::RetryDue { at }),
            })),
        }
    }

    pub fn retry_at(&self) -> Option<Timestamp> {
        self.shards.iter().filter_map(Shard::retry_at).min()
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
        scheduled_at: work.scheduled_at(),
        task: work.task().map(|task| task.key.to_string()),
        by_hand: work.by_hand().cloned(),
        params: work.by_hand().and_then(|by_hand| by_hand.params.clone()),
        parent: work.origin.and_then(|origin| origin.parent.as_deref().cloned()),
        ..shown::Run::new(work.id, job, status, created_at)
    }
}
