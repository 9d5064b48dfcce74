//! All that bears on one question, and the sentences that are made of it.

use std::sync::Arc;

use jetjob_api::{Gap, JobState, Role, Run, Sentence, Version};
use jetjob_job::{Job, Rules};
use jetjob_messages::Lang;
use jetjob_protocol::{JobKey, Period, Timestamp};
use jetjob_schedule::Tz;
use uuid::Uuid;

pub struct Case {
    pub key: JobKey,
    pub id: JobKey,
    /// The asker's, in the job's app.
    pub role: Role,
    pub now: Timestamp,
    pub zone: Tz,
    pub cluster_zone: Tz,
    /// As they are now.
    pub rules: Arc<Rules>,
    pub retention: Period,
    /// The app's runs from before this have gone, to make room.
    pub cut_through: Option<Timestamp>,
    /// The time asked about, if one was given.
    pub at: Option<Timestamp>,
    pub due: Option<Timestamp>,
    /// Oldest first, here and below.
    pub versions: Vec<Version>,
    pub gaps: Vec<Gap>,
    /// The runs and skips that stand for the tick, or else the run asked about.
    pub subjects: Vec<Run>,
    /// The one asked about.
    pub focus: Option<Uuid>,
    /// The job's other runs of about that time.
    pub neighbours: Vec<Run>,
    /// The runs of its parents, and theirs, that would have started it if they had succeeded.
    pub upstream: Vec<Run>,
    /// There are such runs in an app that the asker does not see.
    pub has_hidden_upstream: bool,
    /// Each admin that had the job, from when it took over.
    pub tenures: Vec<(Timestamp, String)>,
    /// `None` if no admin answers for the job.
    pub state: Option<JobState>,
    /// Jobs that do the same work at the same times, in words.
    pub duplicates: Option<String>,
    /// Why a run would have to wait now.
    pub hindrance: Option<String>,
    pub is_index_behind: bool,
}

impl Case {
    pub fn version_at(&self, at: Timestamp) -> Option<&Version> {
        self.versions.iter().rfind(|version| version.at <= at)
    }

    /// The definition in effect at that time, or else the nearest that is known.
    pub fn job_at(&self, at: Timestamp) -> Option<&Job> {
        let earlier = self.versions.iter().rev().filter(|version| version.at <= at);
        earlier.chain(&self.versions).find_map(|version| version.job.as_ref())
    }

    pub fn admin_at(&self, at: Timestamp) -> Option<&str> {
        self.tenures.iter().rfind(|(since, _)| *since <= at).map(|(_, admin)| admin.as_str())
    }
}

pub struct Teller<'a> {
    pub case: &'a Case,
    pub lang: Lang,
    pub story: Vec<Sentence>,
    pub advice: Vec<String>,
}

impl Teller<'_> {
    pub fn say(&mut self, at: impl Into<Option<Timestamp>>, run: Option<&Run>, text: String) {
        self.story.push(Sentence { at: at.into(), text, run_id: run.map(|run| run.id) });
    }

    pub fn time(&self, at: Timestamp) -> String {
        jetjob_messages::time(at, self.case.zone)
    }

    pub fn moment(&self, at: Timestamp) -> String {
        jetjob_messages::moment(at, self.case.zone)
    }
}
