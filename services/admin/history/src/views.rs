//! A run as the API shows it, with what the index has noted beside it.

use jetjob_api::{Resolution, Run, Status};
use jetjob_engine::is_failure;
use jetjob_jetstream::subjects;
use jetjob_messages::{Reason, Why};
use jetjob_protocol::{JobKey, Timestamp};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::database::Database;
use crate::newest::KEPT_PER_JOB;
use crate::record::Record;
use crate::{definitions, failures, late_logs, reruns, table};

/// What it takes to find the notes on a run, whose record may be too large to send.
#[derive(Serialize, Deserialize)]
pub struct Mention {
    pub job: JobKey,
    id: Uuid,
    number: u64,
    /// Of its series of reruns.
    first: Uuid,
    revision: Option<u64>,
    is_failure: bool,
}

impl Mention {
    pub fn of(record: &Record) -> Self {
        let (head, revision) = (record.head(), record.run().and_then(definitions::revision_of));
        let (first, is_failure) = (record.work().first(), is_failure(head.status, record.code()));
        Self { job: head.job.clone(), id: head.id, number: head.number, first, revision, is_failure }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Notes {
    params: Option<String>,
    reruns: Vec<Uuid>,
    is_failure: bool,
    resolution: Option<Resolution>,
    /// The subject on which lines of its log came.
    misplaced: Option<String>,
}

impl Notes {
    pub fn add_to(self, record: &Record) -> Run {
        let (Self { params, reruns, is_failure, resolution, misplaced }, mut view) = (self, record.view());
        let warn = |came| Reason::new(Why::LogMisplaced { came, belongs: subjects::log(record.head().job) });
        view.warnings.extend(misplaced.map(warn));
        let (params, unresolved) = (view.params.take().or(params), is_failure && resolution.is_none());
        Run { params, reruns, unresolved, resolution, ..view }
    }
}

impl Database {
    pub fn view(&self, record: &Record) -> anyhow::Result<Run> {
        Ok(self.notes_on(&Mention::of(record))?.add_to(record))
    }

    pub(crate) fn notes_on(&self, run: &Mention) -> anyhow::Result<Notes> {
        let definition = run.revision.map(|it| definitions::get(&self.sql, &self.names.id_of(&run.job), it));
        let failure = run.is_failure.then(|| failures::find(&self.sql, run.first)).transpose()?.flatten();
        Ok(Notes {
            params: definition.transpose()?.flatten().map(|definition| definition.params),
            reruns: reruns::of(&self.sql, run.first, run.id, run.number)?,
            is_failure: failure.is_some(),
            resolution: failure.and_then(|(_, resolution)| resolution),
            misplaced: late_logs::misplaced(&self.sql, run.id)?,
        })
    }

    /// Of the series that began with this run.
    pub fn latest_rerun(&self, first: Uuid) -> anyhow::Result<Option<Uuid>> {
        reruns::latest(&self.sql, first)
    }

    /// The jobs that may have an open failure.
    pub fn failing_jobs(&self) -> Vec<JobKey> {
        self.runs.failures.jobs().map(|id| self.names.name_of(id)).collect()
    }

    /// How many open failures the job has, and the newest.
    pub fn open_failures(&self, job: &JobKey) -> anyhow::Result<(u64, Option<Record>)> {
        let (count, newest) = failures::count_open(&self.sql, &self.names.id_of(job))?;
        Ok((count, newest.map(|key| table::read_row(&self.sql, key)).transpose()?.map(|it| self.named(it))))
    }

    /// Its last few runs that have ended, and its last few failures with their last reruns. These never give way.
    pub fn latest_of(&mut self, job: &JobKey) -> anyhow::Result<Vec<Record>> {
        let failures = failures::latest(&self.sql, &self.names.id_of(job))?;
        let failures = failures.into_iter().map(|key| Ok(self.named(table::read_row(&self.sql, key)?)));
        let mut records = failures.collect::<anyhow::Result<Vec<_>>>()?;
        for failure in records.clone() {
            let rerun = self.latest_rerun(failure.work().first())?.map(|id| self.run(id)).transpose()?.flatten();
            records.extend(rerun.filter(|rerun| rerun.head().status.has_ended() && !records.contains(rerun)));
        }
        let latest = self.ended_runs(&self.names.present(job), None, KEPT_PER_JOB)?;
        records.extend(Vec::from_iter(latest.into_iter().filter(|record| !records.contains(record))));
        Ok(records)
    }

    /// The run to repeat for a tick that did not succeed.
    pub fn failed_run(&mut self, job: &JobKey, due: Timestamp) -> anyhow::Result<Option<Record>> {
        let id = self.names.id_of(job);
        match failures::of_tick(&self.sql, &id, due)? {
            Some(key) => Ok(Some(self.named(table::read_row(&self.sql, key)?))),
            None => {
                let has_failed = |it: &Record| it.head().status.has_ended() && it.head().status != Status::Succeeded;
                Ok(self.run(jetjob_engine::tick_id(&id, due))?.filter(has_failed))
            }
        }
    }
}
