//! Explains a tick or a run, in sentences, from the record.

mod advice;
mod gather;
mod run;
mod tick;

use jetjob_api::{JobState, Run};
use jetjob_job::Job;
use jetjob_protocol::{JobKey, Period, Timestamp};
use jetjob_schedule::Tz;
use uuid::Uuid;

pub use self::gather::{Asked, gather};
use jetjob_api::{Gap, Sentence, Version, Why};
use jetjob_messages::Lang;

/// All that bears on one question.
pub struct Case {
    key: JobKey,
    now: Timestamp,
    zone: Tz,
    cluster_zone: Tz,
    retention: Period,
    /// The time asked about, if one was given.
    at: Option<Timestamp>,
    due: Option<Timestamp>,
    /// Oldest first, here and below.
    versions: Vec<Version>,
    gaps: Vec<Gap>,
    /// The runs and skips that stand for the tick, or else the run asked about.
    subjects: Vec<Run>,
    /// The one asked about.
    focus: Option<Uuid>,
    /// The job's other runs of about that time.
    neighbours: Vec<Run>,
    /// Each admin that had the job, from when it took over.
    tenures: Vec<(Timestamp, String)>,
    /// `None` if no admin answers for the job.
    state: Option<JobState>,
    /// Jobs that do the same work at the same times, in words.
    twins: Option<String>,
    /// Why a run would have to wait now.
    hindrance: Option<String>,
    is_index_behind: bool,
}

impl Case {
    fn version_at(&self, at: Timestamp) -> Option<&Version> {
        self.versions.iter().rfind(|version| version.at <= at)
    }

    /// The definition in effect at that time, or else the nearest that is known.
    fn job_at(&self, at: Timestamp) -> Option<&Job> {
        let earlier = self.versions.iter().rev().filter(|version| version.at <= at);
        earlier.chain(&self.versions).find_map(|version| version.job.as_ref())
    }

    fn admin_at(&self, at: Timestamp) -> Option<&str> {
        self.tenures.iter().rfind(|(since, _)| *since <= at).map(|(_, admin)| admin.as_str())
    }

    pub fn explain(&self, lang: Lang) -> Why {
        let mut teller = Teller { case: self, lang, story: Vec::new(), advice: Vec::new() };
        let summary = teller.tell();
        let Teller { mut story, mut advice, .. } = teller;
        // Those with no time are conclusions, and come last.
        story.sort_by_key(|sentence| sentence.at.unwrap_or(Timestamp::MAX));
        advice.dedup();
        Why { job: self.key.clone(), zone: self.zone.name().into(), due: self.due, summary, story, advice }
    }
}

struct Teller<'a> {
    case: &'a Case,
    lang: Lang,
    story: Vec<Sentence>,
    advice: Vec<String>,
}

impl Teller<'_> {
    fn say(&mut self, at: impl Into<Option<Timestamp>>, run: Option<&Run>, text: String) {
        self.story.push(Sentence { at: at.into(), text, run_id: run.map(|run| run.id) });
    }

    fn time(&self, at: Timestamp) -> String {
        jetjob_messages::time(at, self.case.zone)
    }

    fn moment(&self, at: Timestamp) -> String {
        jetjob_messages::moment(at, self.case.zone)
    }
}
