//! Finds tasks by key, by time and by number.

use anyhow::{Context, Result};
use jetjob_engine::task::{NUMBER_BITS, Numbered, Task};
use jetjob_protocol::limits::LIST_BYTES;
use jetjob_protocol::{JobKey, Timestamp};
use rusqlite::{Params, Row};

use crate::copy::{Copy, STATUSES, row_id};

fn read(row: &Row) -> Result<Numbered> {
    let text = |column| anyhow::Ok(row.get_ref(column)?.as_str()?);
    let task = Task {
        key: text(2)?.into(),
        status: *STATUSES.get(usize::from(row.get::<_, u8>(3)?)).context("a task has no status")?,
        at: Timestamp(row.get(4)?),
        since: Timestamp(row.get(5)?),
        by: text(6)?.into(),
        params: row.get(7)?,
        pool_key: row.get(8)?,
    };
    Ok(Numbered { number: row.get::<_, i64>(0)? as u64 % (1 << NUMBER_BITS), job: text(9)?.parse()?, task })
}

impl Copy {
    /// At most `most`, and no more than make one list.
    pub(crate) fn select(&self, rest: &str, params: impl Params, most: usize) -> Result<Vec<Numbered>> {
        let query = format!("SELECT tasks.*, (SELECT key FROM jobs WHERE id = job) FROM tasks {rest}");
        let (mut select, mut bytes) = (self.sql.prepare_cached(&query)?, 0);
        let fits = |found: &Result<Numbered>| {
            let before = bytes;
            bytes += found.as_ref().map_or(0, |found| found.task.bytes());
            before < LIST_BYTES
        };
        select.query_and_then(params, read)?.take(most).take_while(fits).collect()
    }

    fn id_of(&self, job: &JobKey) -> Option<i64> {
        self.known.lock().jobs.get(job).map(|job| job.id)
    }

    pub fn get(&self, job: &JobKey, key: &str) -> Result<Option<Numbered>> {
        Ok(self.select("WHERE job = ? AND key = ?", (self.id_of(job), key), 1)?.pop())
    }

    /// Soonest first, from the first after this time and number.
    pub fn pending(&self, job: &JobKey, (at, number): (Timestamp, u64), most: usize) -> Result<Vec<Numbered>> {
        let (id, partition) = self.known.lock().jobs.get(job).map(|job| (job.id, job.partition)).unzip();
        let rest = "INDEXED BY pending_tasks WHERE job = ? AND status = 0 AND (at, id) > (?, ?) ORDER BY at, id";
        self.select(rest, (id, at.0, row_id(partition.unwrap_or(0), number)), most)
    }

    /// Soonest first.
    pub fn due(&mut self, job: &JobKey, now: Timestamp, most: usize) -> Result<Vec<Numbered>> {
        let rest = "INDEXED BY pending_tasks WHERE job = ? AND status = 0 AND at <= ? ORDER BY at, id";
        self.select(rest, (self.id_of(job), now.0), most)
    }

    /// Taking in a record only ever lowers that time, so the partition's owner calls this after each.
    pub fn find_soonest(&mut self, job: &JobKey) -> Result<()> {
        let first = self.pending(job, (Timestamp(i64::MIN), 0), 1)?.pop();
        let soonest = first.map_or(Timestamp::MAX, |first| first.task.at);
        self.known.lock().jobs.get_mut(job).into_iter().for_each(|job| job.soonest = soonest);
        Ok(())
    }

    /// How many of the job's pending tasks are due, up to a million.
    pub fn count_due(&self, job: &JobKey, now: Timestamp) -> Result<u64> {
        let count = "SELECT count(*) FROM
            (SELECT 1 FROM tasks INDEXED BY pending_tasks WHERE job = ? AND status = 0 AND at <= ? LIMIT 1000000)";
        Ok(self.sql.prepare_cached(count)?.query_row((self.id_of(job), now.0), |row| row.get::<_, u32>(0))?.into())
    }

    /// The partition's next firings after this number.
    pub fn fired_after(&self, partition: u16, number: u64) -> Result<Vec<Numbered>> {
        let rest = "INDEXED BY fired_tasks WHERE id > ? AND id < ? AND status = 1 ORDER BY id";
        self.select(rest, (row_id(partition, number), row_id(partition + 1, 0)), usize::MAX)
    }
}
