//! A run as the API shows it, with what the index has noted beside it.

use jetjob_api::{Run, Status};
use jetjob_engine::is_failure;
use jetjob_jetstream::subjects;
use jetjob_messages::{Reason, Why};
use jetjob_protocol::{JobKey, Timestamp};
use uuid::Uuid;

use crate::database::Database;
use crate::newest::KEPT_PER_JOB;
use crate::record::Record;
use crate::{definitions, failures, late_logs, reruns, table};

impl Database {
    pub fn view(&self, record: &Record) -> anyhow::Result<Run> {
        let (head, first, mut view) = (record.head(), record.work().first(), record.view());
        if let (Record::Run(run), None) = (record, &view.params) {
            view.params =
                definitions::of_run(&self.sql, &self.names.id_of(head.job), run)?.map(|definition| definition.params);
        }
        view.reruns = reruns::of(&self.sql, record)?;
        if is_failure(head.status, record.code())
            && let Some((_, resolution)) = failures::find(&self.sql, first)?
        {
            (view.unresolved, view.resolution) = (resolution.is_none(), resolution);
        }
        if let Some(came) = late_logs::misplaced(&self.sql, head.id)? {
            view.warnings.push(Reason::new(Why::LogMisplaced { came, belongs: subjects::log(head.job) }));
        }
        Ok(view)
    }

    pub fn latest_rerun(&self, record: &Record) -> anyhow::Result<Option<Uuid>> {
        reruns::latest(&self.sql, record.work().first())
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
            let rerun = self.latest_rerun(&failure)?.map(|id| self.run(id)).transpose()?.flatten();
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
