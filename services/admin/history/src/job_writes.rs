//! Keeps the copy of the jobs bucket current.

use jetjob_format::DecodeError;
use jetjob_jetstream::StoreError;
use jetjob_job::Alias;
use jetjob_protocol::{JobKey, Timestamp};
use rusqlite::params;

use crate::database::Database;
use crate::job_keys::exists;
use crate::jobs::parse;
use crate::summary::JobSummary;
use crate::{definitions, uses};

impl Database {
    /// A value that is no job changes nothing here, as it changes nothing for the job's owner, who counts it.
    pub fn record_job(&mut self, id: &JobKey, revision: u64, at: Timestamp, value: &[u8]) -> anyhow::Result<()> {
        if let Some(of) = Alias::read(value) {
            // A job that had this name is deleted, and its key is no longer its own.
            self.sql.prepare_cached("DELETE FROM jobs WHERE key = ? AND handler IS NULL")?.execute([id.as_str()])?;
            return self.names.add_alias(&self.sql, id, &of);
        }
        let (job, managed_by) = match parse(id, value) {
            Ok(stored) => stored.map(|stored| (stored.job, stored.managed_by)).unzip(),
            Err(DecodeError::Foreign(_)) => return Ok(()),
            Err(cause) => {
                return Err(StoreError::Unreadable(format!("revision {revision} of {id} was {cause}")).into());
            }
        };
        // Its limits may have changed.
        self.runs.open.look_again(id, Timestamp(0));
        self.names.remove_alias(&self.sql, id)?;
        let (sql, before) = (&self.sql, self.names.name_of(id));
        let key = &job.as_ref().map_or_else(|| before.clone(), |job| job.name_for(id));
        let (name, existed) = (key.as_str(), exists(sql, &before)?);
        if existed {
            sql.prepare_cached("DELETE FROM links WHERE parent = ?")?.execute([id.as_str()])?;
            sql.prepare_cached("DELETE FROM job_tags WHERE job = ?")?.execute([before.as_str()])?;
            sql.prepare_cached("DELETE FROM job_uses WHERE job = ?")?.execute([before.as_str()])?;
            self.runs.signals.offsets.remove(id);
            definitions::expire(sql, id, self.horizon)?;
        }
        if *key != before {
            sql.prepare_cached("DELETE FROM jobs WHERE key = ?")?.execute([before.as_str()])?;
            self.names.rename(sql, id, key)?;
        }
        let changes = [existed.then_some((before.app(), -1)), job.is_some().then_some((key.app(), 1))];
        for change in changes.into_iter().flatten() {
            let count = "INSERT INTO apps VALUES (?1, ?2) ON CONFLICT DO UPDATE SET jobs = jobs + ?2";
            sql.prepare_cached(count)?.execute(change)?;
        }
        let Some(job) = job else {
            let mut bury = sql.prepare_cached("REPLACE INTO jobs (key, revision, saved_at) VALUES (?, ?, ?)")?;
            return Ok(bury.execute((name, revision as i64, at.0)).map(drop)?);
        };
        for child in &job.children {
            sql.prepare_cached("REPLACE INTO links VALUES (?, ?)")?.execute((id.as_str(), child.as_str()))?;
        }
        for tag in &job.tags {
            sql.prepare_cached("REPLACE INTO job_tags VALUES (?, ?)")?.execute((name, tag.as_str()))?;
        }
        uses::add(sql, key, &job, managed_by.flatten())?;
        definitions::add(sql, id, revision, at, &job)?;
        let jitter = job.schedule.as_ref().map_or(0, |schedule| schedule.offset(id));
        self.runs.signals.offsets.extend((jitter > 0).then(|| (id.clone(), jitter)));
        let JobSummary { handlers, paused, fingerprint, shortest, longest, timeout, alerts, slip, .. } =
            self.summariser.summarise(key, &job);
        let success_every = job.expect.as_ref().and_then(|expect| expect.success_every);
        let [shortest, longest, timeout, success_every] =
            [shortest, longest, timeout, success_every].map(|period| period.map(|period| period.0));
        let own = job.handler.as_deref().filter(|_| handlers.is_empty()).unwrap_or(&handlers);
        let words = [name, own, &job.description, &job.owner, &job.tags.join(" ")].join("\n").to_lowercase();
        let (revision, handler, alerts) = (revision as i64, handlers.as_str(), alerts.as_str());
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
        self.sql.execute_batch(
            "DELETE FROM jobs; DELETE FROM apps; DELETE FROM links; DELETE FROM job_tags; DELETE FROM job_uses;
             DELETE FROM names;",
        )?;
        self.names.load(&self.sql)
    }
}
