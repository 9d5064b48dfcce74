//! Brings changes to jobs and apps into effect.

use std::sync::Arc;

use jetjob_job::Job;
use jetjob_messages::Why;
use jetjob_protocol::{JobKey, SmolStr, Timestamp};

use super::{Engine, Todo};
use crate::Now;
use crate::fact::Fact;

/// How far `at` may have slipped into the past between the API's check and the write.
const AT_SLACK_MS: i64 = 10_000;
/// A partition that no edit concerns still notes its progress now and then, to spare its next owner.
const NOTE_JOBS_READ_EVERY: u64 = 1000;

/// One revision of the jobs bucket.
#[derive(Clone, Debug)]
pub struct Edit {
    /// The job's identity.
    pub key: JobKey,
    /// `None` deletes it.
    pub job: Option<Arc<Job>>,
    pub revision: u64,
    /// When it was written, by this admin's clock.
    pub at: Timestamp,
    /// It was saved with an `at` that had passed.
    pub is_finished: bool,
}

impl Engine {
    /// Edits come in the order of their revisions. One that is applied already is ignored.
    pub fn handle_edit(&mut self, edit: Edit, now: Now) {
        self.set_time(now);
        if edit.revision > self.state.jobs_read {
            self.edit(edit);
        }
    }

    fn edit(&mut self, Edit { key, job: new, revision, at, is_finished }: Edit) {
        let known = self.state.jobs.get(&key);
        let old = known.and_then(|job| job.spec.clone());
        if old.is_none() && new.is_none() {
            return;
        }
        let mut since = at.min(self.now.wall);
        let is_in_paused_app = |job: &Arc<Job>| self.state.paused_apps.contains(&job.app);
        let [app_was_paused, app_is_paused] = [&old, &new].map(|job| job.as_ref().is_some_and(is_in_paused_app));
        let begins_anew = app_was_paused != app_is_paused
            || old.as_ref().map(|it| (&it.schedule, it.paused)) != new.as_ref().map(|it| (&it.schedule, it.paused));
        if let Some(old) = &old {
            if begins_anew || new.as_ref().is_some_and(|new| new.shadow != old.shadow) {
                self.account_for_ticks(&key, since);
            }
            match &new {
                None => self.drop_backlog(&key, &Why::JobDeleted, None),
                Some(new) if new.paused && !old.paused => self.drop_backlog(&key, &Why::JobPaused, None),
                Some(_) if app_is_paused && !app_was_paused => self.drop_backlog(&key, &Why::AppPaused, None),
                Some(_) => {}
            }
        }
        let old_schedule = old.as_ref().and_then(|old| old.schedule.as_ref());
        let rescheduled = new.as_ref().and_then(|new| new.schedule.as_ref()).filter(|new| Some(*new) != old_schedule);
        if let Some(at) =
            rescheduled.and_then(|schedule| schedule.at).filter(|at| !is_finished && since - *at < AT_SLACK_MS)
        {
            since = since.min(at - 1);
        }
        if begins_anew && self.state.jobs.get(&key).is_some_and(|job| !self.state.is_active(job)) {
            self.record_idle(&key, since);
        }
        let open: Vec<u64> = self.state.jobs.get(&key).into_iter().flat_map(|job| job.unended()).copied().collect();
        for number in &open {
            self.withdraw_offers(*number);
            self.needs.forget(*number);
            self.give_up_waiting(*number);
        }
        self.busy.remove(&key);
        new.iter().for_each(|job| self.note_zone_of(job));
        self.record(match new {
            Some(job) => Fact::JobSaved { id: (job.name_for(&key) != key).then(|| key.clone()), job, revision, since },
            None => Fact::JobDeleted { job: key.clone(), revision, since },
        });
        self.todo.extend(open.into_iter().map(Todo::Run));
        self.todo.push_back(Todo::Job(key));
        self.settle();
    }

    /// All edits up to this revision have been handed over.
    pub fn handle_jobs_read(&mut self, revision: u64, now: Now) {
        if revision >= self.state.jobs_read + NOTE_JOBS_READ_EVERY {
            self.set_time(now);
            self.record(Fact::JobsRead(revision));
        }
    }

    /// The jobs bucket ends at this revision, before what has been read: it has lost writes, or was
    /// replaced. Jobs that it cannot hold are deleted, and it must be read again from its start.
    pub fn handle_jobs_moved_back(&mut self, last: u64, now: Now) {
        self.set_time(now);
        let revision = self.state.jobs_read;
        let gone = self.state.jobs.iter().filter(|(_, job)| job.revision > last).map(|(key, _)| key.clone());
        for key in gone.collect::<Vec<_>>() {
            self.edit(Edit { key, job: None, revision, at: now.wall, is_finished: false });
        }
        self.record(Fact::JobsRead(0));
    }

    pub fn handle_app_paused(&mut self, app: &SmolStr, is_paused: bool, at: Timestamp, now: Now) {
        self.set_time(now);
        if self.state.paused_apps.contains(app) == is_paused {
            return;
        }
        let since = at.min(now.wall);
        let keys = Vec::from_iter(self.state.jobs.iter().filter(|(_, job)| job.is_of(app)).map(|(key, _)| key.clone()));
        for key in &keys {
            if is_paused {
                self.account_for_ticks(key, since);
                self.drop_backlog(key, &Why::AppPaused, None);
            }
            let job = &self.state.jobs[key];
            if job.schedule().is_some() && !self.state.is_active(job) {
                self.record_idle(key, since);
            }
        }
        self.record(Fact::AppPaused { app: app.clone(), paused: is_paused, since });
        self.todo.extend(keys.into_iter().map(Todo::Job));
        self.settle();
    }

    /// Answers once all that has been decided so far is in the journal.
    pub fn confirm(&mut self, to: String, now: Now) {
        self.set_time(now);
        self.emit_answer(to, crate::command::Answer::Done);
    }
}
