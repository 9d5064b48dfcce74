//! Kills all the open runs that match a filter.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use futures_util::future::try_join_all;
use jetjob_admin_history::{Filter, Index, IndexError};
use jetjob_api::{Difference, KillAllRequest, Killed, KilledOfJob, Status};
use jetjob_engine::command::Command;
use jetjob_protocol::{JobKey, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::failure::{Failure, Result};
use crate::operations::Operations;

const JOBS_NAMED: usize = 100;
/// An owner does nothing else meanwhile.
const RUNS_PER_COMMAND: usize = 1000;

#[derive(Default, Serialize, Deserialize)]
pub struct Found {
    /// By identity, newest first, each with whether it is running.
    jobs: BTreeMap<JobKey, Vec<(u64, bool)>>,
    newest: Option<Timestamp>,
}

pub async fn runs_to_kill(index: Index, filter: Filter) -> Result<Found, IndexError> {
    let find = index.ask(move |database| {
        let mut found = Found::default();
        database.each_open(&filter, |record| {
            let head = record.head();
            found.jobs.entry(head.job.clone()).or_default().push((head.number, head.status == Status::Running));
            found.newest = found.newest.max(Some(head.created_at));
        })?;
        Ok(found)
    });
    find.await
}

impl Operations {
    /// Of one app, or of all in which the caller may kill runs.
    pub async fn kill_all(&self, app: Option<String>, filter: Filter, request: KillAllRequest) -> Result<Killed> {
        let KillAllRequest { all, force, dry_run } = request;
        let filter = Filter { apps: self.operated(app.as_ref())?, ..filter };
        if !all {
            return Err(Failure::field("all", "must be true, to kill every open run that matches"));
        } else if filter.status.is_some_and(|status| status.has_ended()) || filter.unresolved || filter.ended.is_some()
        {
            return Err(Failure::parameter("status", "only runs that are waiting or running can be killed"));
        }
        self.need_level(2, "killing several runs at once")?;
        self.catch_up().await?;
        let found = self.index.ask_each(runs_to_kill, filter).await?;
        let (newest, jobs) = (found.iter().filter_map(|it| it.newest).max(), found.into_iter().flat_map(|it| it.jobs));

        let (mut killed, mut apps) =
            (Killed { newest, ..Killed::default() }, BTreeMap::<_, BTreeMap<_, Vec<_>>>::new());
        for (id, runs) in jobs {
            let (job, running) =
                (self.index.names().name_of(&id), runs.iter().filter(|(_, is_running)| *is_running).count() as u64);
            let waiting = runs.len() as u64 - running;
            (killed.waiting, killed.running) = (killed.waiting + waiting, killed.running + running);
            apps.entry(job.app().to_owned())
                .or_default()
                .entry(self.cluster.partition_of(&id))
                .or_default()
                .extend(runs);
            killed.jobs.push(KilledOfJob { job, waiting, running });
        }
        killed.jobs.sort_by_key(|job| Reverse(job.waiting + job.running));
        for (app, partitions) in apps.into_iter().filter(|_| !dry_run) {
            let runs: usize = partitions.values().map(Vec::len).sum();
            let jobs =
                Vec::from_iter(killed.jobs.iter().map(|it| &it.job).filter(|job| job.app() == app).take(JOBS_NAMED));
            let asked = json!({"runs": runs, "jobs": jobs, "force": force.then_some(true)});
            let entry = self.entry("run.kill", Some(&app), &app, Difference::between(&(), &asked));
            let kills = partitions.into_iter().map(|(partition, runs)| self.kill_in(partition, runs, force));
            killed.is_pending |= self.on_record(entry, try_join_all(kills)).await?.contains(&false);
        }
        killed.more_jobs = killed.jobs.drain(killed.jobs.len().min(JOBS_NAMED)..).count() as u64;
        Ok(killed)
    }

    /// Returns whether the owner has answered.
    async fn kill_in(&self, partition: u16, mut runs: Vec<(u64, bool)>, force: bool) -> Result<bool> {
        // The end of a run would let one start that is about to be killed too.
        runs.sort_unstable_by_key(|(number, is_running)| (*is_running, Reverse(*number)));
        let mut has_answered = true;
        for runs in runs.chunks(RUNS_PER_COMMAND) {
            let runs = runs.iter().map(|(number, _)| *number).collect();
            let command = Command::KillAll { runs, force, by: self.caller.name.clone() };
            let answer = self.scheduler.owners.command(partition, command).await;
            has_answered &= answer
                .map_err(|cause| Failure::unavailable(format!("the request may not have been stored: {cause}")))?
                .is_some();
        }
        Ok(has_answered)
    }
}
