//! What really happened, for tests of what admins say about it.

use jetjob_api::Status;
use jetjob_engine::journal::Entry;
use jetjob_protocol::{JobKey, SmolStr, Timestamp};
use uuid::Uuid;

use super::books::{Checker, RunBook};

#[derive(Debug, PartialEq)]
pub struct Truth {
    pub partitions: u16,
    /// Each with its partition, as they were stored.
    pub journal: Vec<(u16, Entry)>,
    /// Those that have ended.
    pub runs: Vec<TrueRun>,
    pub skipped_ticks: u64,
}

#[derive(Debug, PartialEq)]
pub struct TrueRun {
    pub id: Uuid,
    pub job: JobKey,
    pub due: Option<Timestamp>,
    /// The same for all runs whose handlers are given the same work: by due time, or as reruns of one run.
    pub work: String,
    pub status: Status,
    pub ended_at: Timestamp,
    /// What its last attempt was given. `None` if it had none.
    pub params: Option<String>,
    /// The number and the executor of the last attempt of the first shard that did not succeed. `None` with steps.
    pub last_failure: Option<(usize, SmolStr)>,
}

impl Checker {
    /// `None` after a loss of history, when the books are no longer kept.
    pub fn truth(&mut self) -> Option<Truth> {
        let journal = self.entries.take().filter(|_| !self.has_lost_history)?;
        let mut runs = Vec::from_iter(self.runs.values().filter_map(|run| self.true_run(run)));
        runs.sort_by_key(|run| (run.ended_at, run.id));
        let skipped_ticks = self.skips.values().sum();
        Some(Truth { partitions: self.journals.len() as u16, journal, runs, skipped_ticks })
    }

    fn true_run(&self, run: &RunBook) -> Option<TrueRun> {
        let (created, origin) = (&run.created, run.created.origin.as_deref());
        let chain = origin.and_then(|origin| Some(&origin.parent.as_ref()?.chain.as_ref()?.path));
        let own = origin.and_then(|origin| origin.by_hand.as_ref()?.params.clone());
        let attempts = run.shards.iter().flat_map(|shard| &shard.attempts).map(|attempt| &self.attempts[attempt]);
        let mut failed = run.shards.iter().filter(|shard| run.flow.is_none() && !self.did_the_work(shard));
        let failed = failed.find_map(|shard| shard.attempts.last());
        Some(TrueRun {
            id: created.id,
            job: created.job.clone(),
            due: created.due,
            work: match created.due {
                Some(due) => format!("{} {due} {chain:?}", created.job),
                None => self.original(run).created.id.to_string(),
            },
            status: run.end?,
            ended_at: run.ended_at?,
            params: attempts
                .max_by_key(|attempt| attempt.token)
                .map(|last| own.unwrap_or_else(|| last.spec.params.clone())),
            last_failure: failed
                .map(|it| &self.attempts[it])
                .map(|it| (it.number, self.executors[&it.holder].config.name.clone())),
        })
    }
}
