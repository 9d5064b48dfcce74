//! Looks up for an owner what it may have forgotten.

use jetjob_api as shown;
use jetjob_engine::command::Evidence;
use jetjob_engine::state::Run;
use jetjob_protocol::{JobKey, Timestamp};

use crate::database::Database;
use crate::filter::Filter;
use crate::record::Record;
use crate::table;

/// A job's latest runs, among which a child's run for a due time is looked for.
const MOST_SEARCHED: usize = 20_000;
const PAGE: usize = 500;

impl Database {
    /// `range` is the time, `(after, through]`, that the command is about.
    pub fn evidence(&self, id: &JobKey, range: Option<(Timestamp, Timestamp)>) -> anyhow::Result<Evidence> {
        let log = self.runs.gaps(id);
        match range {
            Some(range) => log.evidence(&self.sql, id, range, self.cut_of(id).map(|cut| cut.through)),
            None => Ok(Evidence { last_command: log.last_command, ..Evidence::default() }),
        }
    }

    /// The job's latest run for this due time, if a parent started it.
    pub fn child_run(&mut self, job: &JobKey, due: Timestamp) -> anyhow::Result<Option<shown::Run>> {
        let is_child =
            self.sql.prepare_cached("SELECT 1 FROM links WHERE child = ?")?.exists([self.names.id_of(job).as_str()])?;
        let mut filter = Filter::of(job, PAGE);
        for _ in (0..MOST_SEARCHED).step_by(PAGE).filter(|_| is_child) {
            let (records, next) = self.runs(&filter)?;
            match records.iter().map(Record::view).find(|run| run.tick() == Some(due)) {
                None if next.is_some() => filter.before = next,
                found => return Ok(found.filter(|run| run.parent.is_some())),
            }
        }
        Ok(None)
    }

    /// Those of these runs that have ended and may yet change: workflows, and those with an attempt that was lost.
    pub fn unsettled_runs(&self, partition: u16, numbers: &[u64]) -> anyhow::Result<Vec<Run>> {
        let mut runs = Vec::new();
        for number in numbers {
            if let Some(key) = table::find_unsettled(&self.sql, partition, *number)?
                && let Record::Run(run) = table::read_row(&self.sql, key)?
            {
                runs.push(run);
            }
        }
        Ok(runs)
    }
}
