//! Takes records into the file.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use jetjob_admin_sqlite::{Schema, read_meta, write_meta};
use jetjob_engine::task::{NUMBER_BITS, Record, Task};
use jetjob_protocol::requests::TaskStatus;
use jetjob_protocol::{JobKey, Timestamp};
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, params};
use uuid::Uuid;

use crate::known::{Known, OfJob};

pub(crate) const SCHEMA: Schema = Schema { name: "copy of the tasks", version: 1, tables: include_str!("schema.sql") };
pub(crate) const STATUSES: [TaskStatus; 3] = [TaskStatus::Pending, TaskStatus::Fired, TaskStatus::Cancelled];

pub(crate) fn row_id(partition: u16, number: u64) -> i64 {
    i64::from(partition) << NUMBER_BITS | number as i64
}

pub struct Copy {
    pub(crate) sql: Connection,
    pub known: Arc<Mutex<Known>>,
    /// The stream's incarnation, and the sequence up to which all partitions are read.
    pub(crate) read: (u64, u64),
    has_changed: bool,
}

impl Copy {
    pub fn open(path: &Path, cluster: Uuid, known: Arc<Mutex<Known>>) -> Result<Self> {
        let sql = jetjob_admin_sqlite::open(path, cluster, &SCHEMA)?;
        // Keys come in no order, so each change touches another page.
        sql.pragma_update(None, "cache_size", -65_536)?;
        let mut loaded = Known::default();
        loaded.ends = read_meta(&sql, "ends")?;
        for row in sql.prepare("SELECT key, id, partition, pending FROM jobs")?.query_map([], |row| row.try_into())? {
            let (key, id, partition, pending): (String, _, _, _) = row?;
            loaded.jobs.insert(key.parse()?, OfJob { id, partition, pending, soonest: Timestamp(0) });
        }
        loaded.bytes = read_meta(&sql, "bytes")?;
        *known.lock() = loaded;
        Ok(Self { read: read_meta(&sql, "read")?, sql, known, has_changed: false })
    }

    /// Until then a crash undoes what was taken in, and it is read again.
    pub fn commit(&mut self) -> Result<()> {
        if !std::mem::take(&mut self.has_changed) {
            return Ok(());
        }
        let known = self.known.lock();
        write_meta(&self.sql, "ends", &known.ends)?;
        write_meta(&self.sql, "bytes", &known.bytes)?;
        write_meta(&self.sql, "read", &self.read)?;
        drop(known);
        Ok(self.sql.execute_batch("COMMIT; BEGIN")?)
    }

    /// The stream has lost some of what was taken in.
    pub fn clear(&mut self) -> Result<()> {
        self.sql.execute_batch("DELETE FROM tasks; DELETE FROM jobs; DELETE FROM records")?;
        (*self.known.lock(), self.read.1, self.has_changed) = (Known::default(), 0, true);
        self.commit()
    }

    /// The partition's next message, which is `None` if it is foreign. One that is there already is ignored.
    pub fn take(&mut self, partition: u16, sequence: u64, record: Option<&Record>) -> Result<()> {
        let (end, mut last) = self.known.lock().end(partition);
        if sequence <= end {
            return Ok(());
        }
        self.has_changed = true;
        if let Some(record) = record {
            let mut number = record.number;
            let mut bytes = BTreeMap::from([("", 0)]);
            for (job, tasks) in &record.changes {
                self.change((partition, number), job, tasks)?;
                number += tasks.len() as u64;
                *bytes.entry(job.app()).or_default() += tasks.iter().map(Task::bytes).sum::<usize>() as i64;
            }
            for (app, bytes) in bytes {
                let row = (row_id(partition, record.number), app, sequence as i64, bytes);
                self.sql.prepare_cached("REPLACE INTO records VALUES (?, ?, ?, ?)")?.execute(row)?;
                *self.known.lock().bytes.entry(app.into()).or_default() += bytes;
            }
            if record.floor > 0 {
                self.forget(partition, record.floor)?;
            }
            record.requests.iter().for_each(|request| self.known.lock().remember(*request, record.number));
            last = number;
        }
        self.known.lock().ends.insert(partition, (sequence, last));
        Ok(())
    }

    fn change(&mut self, (partition, after): (u16, u64), key: &JobKey, tasks: &[Task]) -> Result<()> {
        let job = {
            let mut known = self.known.lock();
            let new = OfJob { id: known.jobs.len() as i64, partition, pending: 0, soonest: Timestamp::MAX };
            known.jobs.entry(key.clone()).or_insert(new).id
        };
        let mut delete = self.sql.prepare_cached("DELETE FROM tasks WHERE id = ?")?;
        let mut find = self.sql.prepare_cached("SELECT id, status = 0 FROM tasks WHERE job = ? AND key = ?")?;
        let mut insert = self.sql.prepare_cached("INSERT INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        let (mut added, mut soonest) = (0, Timestamp::MAX);
        for (Task { key, status, at, since, by, params, pool_key }, number) in tasks.iter().zip(after + 1..) {
            let old: Option<(i64, i64)> = find.query_row((job, key.as_str()), |row| row.try_into()).optional()?;
            if let Some((id, was_pending)) = old {
                delete.execute([id])?;
                added -= was_pending;
            }
            if *status == TaskStatus::Pending {
                (added, soonest) = (added + 1, soonest.min(*at));
            }
            let (id, status) =
                (row_id(partition, number), STATUSES.iter().position(|it| it == status).map(|it| it as u8));
            insert.execute(params![id, job, key.as_str(), status, at.0, since.0, by.as_str(), params, pool_key])?;
        }
        self.count(key, added, soonest)
    }

    fn count(&self, key: &JobKey, added: i64, soonest: Timestamp) -> Result<()> {
        let mut known = self.known.lock();
        let Some(job) = known.jobs.get_mut(key) else { return Ok(()) };
        (job.pending, job.soonest) = (job.pending + added, job.soonest.min(soonest));
        let row = (job.id, key.as_str(), job.partition, job.pending);
        drop(known);
        Ok(self.sql.prepare_cached("REPLACE INTO jobs VALUES (?, ?, ?, ?)")?.execute(row).map(drop)?)
    }

    fn forget(&mut self, partition: u16, floor: u64) -> Result<()> {
        let range = (row_id(partition, 0), row_id(partition, floor));
        // A copy that was away has missed what became of these.
        let mut stale = self.sql.prepare_cached(
            "SELECT jobs.key, count(*) FROM tasks NOT INDEXED CROSS JOIN jobs ON jobs.id = job
             WHERE tasks.id >= ? AND tasks.id < ? AND status = 0 GROUP BY jobs.key",
        )?;
        for (job, count) in stale.query_map(range, |row| row.try_into())?.collect::<Result<Vec<(String, i64)>, _>>()? {
            self.count(&job.parse()?, -count, Timestamp::MAX)?;
        }
        self.sql.prepare_cached("DELETE FROM tasks WHERE id >= ? AND id < ?")?.execute(range)?;
        let mut passed = self.sql.prepare_cached(
            "DELETE FROM records WHERE id >= ?1 AND id < (SELECT max(id) FROM records WHERE id >= ?1 AND id <= ?2)
             RETURNING app, bytes",
        )?;
        for row in passed.query_map(range, |row| row.try_into())? {
            let (app, bytes): (String, i64) = row?;
            *self.known.lock().bytes.entry(app.into()).or_default() -= bytes;
        }
        Ok(())
    }
}
