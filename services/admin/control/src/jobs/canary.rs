//! Compares how attempts go on a job's canary with how they go elsewhere.

use jetjob_admin_history::{Record, Source};
use jetjob_api::{AttemptFigures, CanaryComparison, Role, Status};
use jetjob_engine::state::Attempt;
use jetjob_protocol::JobKey;

use crate::failure::Result;
use crate::operations::Operations;

const RUNS_COMPARED: usize = 1000;

fn figures(attempts: Vec<&Attempt>) -> AttemptFigures {
    let succeeded = attempts.iter().filter(|attempt| attempt.status() == Status::Succeeded);
    let mut took = Vec::from_iter(succeeded.filter_map(|it| Some(it.ended.as_ref()?.1 - it.started_at)));
    took.sort_unstable();
    let at = |percent: usize| took.get(took.len() * percent / 100).copied();
    let (attempts, failed) = (attempts.len() as u64, (attempts.len() - took.len()) as u64);
    AttemptFigures { attempts, failed, median_ms: at(50), p95_ms: at(95) }
}

impl Operations {
    /// One for the job, or for each step, that has a canary.
    pub async fn compare_canaries(&self, key: &JobKey) -> Result<Vec<CanaryComparison>> {
        self.caller.need(key.app(), Role::Viewer)?;
        let job = self.existing(key).await?.job.unwrap_or_default();
        self.index.catch_up(Source::Journal).await?;
        let records = self.index.latest_runs(std::slice::from_ref(key), RUNS_COMPARED, false).await?.concat();
        let steps = job.steps.iter().filter(|(_, step)| !step.approval).map(|(name, step)| (Some(name), Some(step)));
        let parts = steps.chain(job.steps.is_empty().then_some((None, None)));
        let compare = |(name, _)| {
            let shards = records.iter().filter_map(Record::run).flat_map(|run| {
                run.shards.iter().zip(0..).filter(move |(_, index)| run.step_at(*index).map(|it| &it.plan.name) == name)
            });
            let ended = shards.flat_map(|(shard, _)| &shard.attempts).filter(|it| it.status() != Status::Cancelled);
            let (canary, rest) = ended.partition(|it| it.routing.as_ref().is_some_and(|it| it.selection.is_canary));
            CanaryComparison { step: name.map(ToString::to_string), canary: figures(canary), rest: figures(rest) }
        };
        Ok(parts.filter(|(_, step)| job.settings(*step).canary().is_some()).map(compare).collect())
    }
}
