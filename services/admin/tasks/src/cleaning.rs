//! Keeps a task log to about a day's changes and its pending tasks.

use anyhow::Result;
use jetjob_engine::task::{Draft, REMEMBERED_MS, number_at};
use jetjob_protocol::Timestamp;
use jetjob_protocol::requests::TaskStatus;

use crate::copy::{Copy, row_id};

impl Copy {
    /// Writes the oldest pending tasks again, so that the records before them can go. Returns whether there was anything
    /// to do. Firings after `written` must stay, since the journal lacks their runs.
    pub fn clean(&self, partition: u16, draft: &mut Draft, (now, written): (Timestamp, u64)) -> Result<bool> {
        let horizon = number_at(now - REMEMBERED_MS);
        let range = (row_id(partition, 0), row_id(partition, horizon));
        let mut old = self.select("WHERE id >= ? AND id < ? ORDER BY id", range, usize::MAX)?;
        let is_empty = old.is_empty();
        old.truncate(old.iter().take_while(|it| it.task.status != TaskStatus::Fired || it.number <= written).count());
        // The last old record may reach past the horizon, and stays.
        let mut records =
            self.sql.prepare_cached("SELECT 1 FROM records WHERE id >= ? AND id <= ? AND app = '' LIMIT 1 OFFSET 1")?;
        draft.record.floor = match old.last() {
            Some(last) => last.number + 1,
            None if is_empty && records.exists(range)? => horizon,
            None => return Ok(false),
        };
        old.retain(|it| it.task.status == TaskStatus::Pending);
        old.into_iter().for_each(|it| drop(draft.write(&it.job, it.task)));
        Ok(true)
    }

    /// No message of the partition before this sequence is needed.
    pub fn first_needed(&self, partition: u16) -> Result<u64> {
        let mut first = self.sql.prepare_cached("SELECT sequence FROM records WHERE id >= ? ORDER BY id LIMIT 1")?;
        Ok(first.query_row([row_id(partition, 0)], |row| row.get::<_, i64>(0))? as u64)
    }
}
