//! Stops and starts jobs in XXL-JOB's database, between two of their ticks.
//!
//! Its admins take a job's next tick up to 5 s early, under one lock, and then move `trigger_next_time` on. So under that
//! lock, the column is the first tick that no admin has taken.

use anyhow::{Context, Result};
use jetjob_protocol::Timestamp;
use mysql::prelude::Queryable;
use mysql::{Conn, TxOpts};

use crate::database::{Database, plain};

/// A job as XXL-JOB's scheduler sees it.
#[derive(Clone, Copy)]
pub struct Ticking {
    pub id: i64,
    pub group: i64,
    pub is_running: bool,
    /// The last tick that an admin has taken.
    pub last: Timestamp,
    /// XXL-JOB's own stop sets it to 0. Ours leaves it, so that a cut-over that was interrupted can go on.
    pub next: Timestamp,
}

pub struct Handover(Conn);

impl Handover {
    pub fn new(database: &Database) -> Result<Self> {
        database.connect().map(Self)
    }

    /// Asks `decide` about each job, under the lock. It may give whether the job runs from now on, and its next tick.
    /// Returns all jobs as they then are.
    pub fn change(&mut self, decide: impl Fn(&Ticking) -> Option<(bool, Timestamp)>) -> Result<Vec<Ticking>> {
        const SELECT: &str =
            "SELECT id, job_group, trigger_status, trigger_last_time, trigger_next_time FROM xxl_job_info";
        const UPDATE: &str = "UPDATE xxl_job_info SET trigger_status = ?, trigger_next_time = ? WHERE id = ?";
        let mut change = || {
            let mut sql = self.0.start_transaction(TxOpts::default())?;
            sql.query_drop("SELECT * FROM xxl_job_lock FOR UPDATE")?;
            // Fails now, and not half-way, for a user who may only read.
            sql.query_drop("UPDATE xxl_job_info SET trigger_status = 0 WHERE id < 0")?;
            // An admin fires at the whole second.
            let second = |at: i64| Timestamp(at / 1000 * 1000);
            let mut jobs = sql.query_map(SELECT, |(id, group, status, last, next): (i64, i64, i64, i64, i64)| {
                Ticking { id, group, is_running: status == 1, last: second(last), next: second(next) }
            })?;
            for job in &mut jobs {
                if let Some((is_running, next)) = decide(job) {
                    sql.exec_drop(UPDATE, (is_running, next.0, job.id))?;
                    *job = Ticking { is_running, next, ..*job };
                }
            }
            sql.commit().map(|()| jobs)
        };
        change().map_err(plain).context("cannot change XXL-JOB's jobs")
    }
}
