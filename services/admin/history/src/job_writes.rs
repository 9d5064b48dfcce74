//! Keeps the copy of the jobs bucket current.

use jetjob_format::DecodeError;
use jetjob_jetstream::StoreError;
use jetjob_protocol::{JobKey, Timestamp};
use rusqlite::params;

use crate::database::Database;
use crate::jobs::{exists, parse};
use crate::summary::JobSummary;

impl Database {
    /// A value that is no job changes nothing here, as it changes nothing for the job's owner, who counts it.
    pub fn record_job(&mut self, key: &JobKey, revision: u64, at: Timestamp, value: &[u8]) -> anyhow::Result<()> {
        let job = match parse(key, value) {
            Ok(stored) => stored.map(|stored| stored.job),
            Err(DecodeError::Foreign(_)) => return Ok(()),
            Err(cause) => {
                return Err(StoreError::Unreadable(format!("revision {revision} of {key} was {cause}")).into());
            }
        };
        let (sql, name, existed) = (&self.sql, key.as_str(), exists(&self.sql, key)?);
        if existed {
            sql.prepare_cached("DELETE FROM links WHERE parent = ?")?.execute([name])?;
            self.runs.signals.offsets.remove(key);
        }
        if existed != job.is_some() {
            let count = "INSERT INTO apps VALUES (?1, ?2) ON CONFLICT DO UPDATE SET jobs = jobs + ?2";
            sql.prepare_cached(count)?.execute((key.app(), if existed { -1 } else { 1 }))?;
        }
        let Some(job) = job else {
            let mut bury = sql.prepare_cached("REPLACE INTO jobs (key, revision, saved_at) VALUES (?, ?, ?)")?;
            return Ok(bury.execute((name, revision as i64, at.0)).map(drop)?);
        };
        for child in &job.children {
            sql.prepare_cached("REPLACE INTO links VALUES (?, ?)")?.execute((name, child.as_str()))?;
        }
        let jitter = job.schedule.as_ref().map_or(0, |schedule| schedule.offset(key));
        self.runs.signals.offsets.extend((jitter > 0).then(|| (key.clone(), jitter)));
        let JobSummary { handler, paused, fingerprint, shortest, longest, timeout, alerts, slip, .. } =
            self.summariser.summarise(key, &job);
        let success_every = job.expect.as_ref().and_then(|expect| expect.success_every);
        let [shortest, longest, timeout, success_every] =
            [shortest, longest, timeout, success_every].map(|period| period.map(|period| period.0));
        let words = [name, &handler, &job.description, &job.owner].join("\n").to_lowercase();
        let (revision, handler, alerts) = (revision as i64, handler.as_str(), alerts.as_str());
        sql.prepare_cached("REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?.execute(
            params![
                name,
                revision,
                at.0,
                handler,
                paused,
                fingerprint,
                shortest,
                longest,
                timeout,
                alerts,
                jitter,
                success_every,
                slip.as_deref(),
                words,
                value
            ],
        )?;
        Ok(())
    }

    pub fn clear_jobs(&mut self) -> anyhow::Result<()> {
        self.runs.signals.offsets.clear();
        Ok(self.sql.execute_batch("DELETE FROM jobs; DELETE FROM apps; DELETE FROM links;")?)
    }
}
