//! A run as the API shows it, with what the index has noted beside it.

use jetjob_api::{Run, Status};
use jetjob_engine::is_failure;
use jetjob_jetstream::subjects;
use jetjob_messages::{Reason, Why};
use jetjob_protocol::{JobKey, Timestamp};
use uuid::Uuid;

use crate::database::Database;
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

    /// The run to repeat for a tick that did not succeed.
    pub fn failed_run(&mut self, job: &JobKey, due: Timestamp) -> anyhow::Result<Option<Record>> {
        let id = self.names.id_of(job);
        match failures::of_tick(&self.sql, &id, due)? {
            Some(key) => Ok(Some(self.named(table::read_row(&self.sql, key)?))),
            None => {
                Ok(self.ended_run(jetjob_engine::tick_id(&id, due))?.filter(|it| it.head().status != Status::Succeeded))
            }
        }
    }
}
