//! A job as it is stored: its definition, and the state that is kept with it.

use jetjob_format::Stored;
use jetjob_protocol::{JobKey, Timestamp, is_default};
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use utoipa::ToSchema;

use crate::Job;

/// A value of the jobs bucket.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredJob {
    /// The oldest that can hold it, so that a job which uses nothing new can be saved at any level.
    pub format: u32,
    /// Its `paused` is true also under a pause by hand. Its `children` and `needs` are identities.
    pub job: Job,
    /// Its identity, which is its first name and its key in the bucket. Absent while it has that name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<JobKey>,
    /// Who saved it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<SmolStr>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pause: Option<Pause>,
    /// Its `at` had passed when it was saved, so it does not fire.
    #[serde(default, skip_serializing_if = "is_default")]
    pub finished: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub managed_by: Option<ManagedBy>,
}

/// Where a job's present definition came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ManagedBy {
    /// Or any other request that saves one job.
    Console,
    Files,
    /// Executors declare it.
    Code,
    /// They did, and no longer do.
    WithdrawnCode,
}

jetjob_protocol::display_as_serialized!(ManagedBy);

/// A pause by hand. It lasts until the job is resumed, whatever is saved meanwhile.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Pause {
    pub by: String,
    pub at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// The definition says `paused: true` as well.
    #[serde(default, skip_serializing_if = "is_default")]
    pub also_in_definition: bool,
}

impl StoredJob {
    pub fn new(definition: Job, pause: Option<Pause>, by: Option<SmolStr>, finished: bool) -> Self {
        let format = if pause.is_some() || finished { 2 } else { definition.format() };
        let pause = pause.map(|pause| Pause { also_in_definition: definition.paused, ..pause });
        Self {
            format,
            job: Job { paused: definition.paused || pause.is_some(), ..definition },
            id: None,
            by,
            pause,
            finished,
            managed_by: None,
        }
    }

    pub fn managed_by(self, managed_by: Option<ManagedBy>) -> Self {
        Self { format: managed_by.map_or(self.format, |_| 2), managed_by, ..self }
    }

    /// To be stored under this key.
    pub fn under(self, id: &JobKey) -> Self {
        if self.job.name_for(id) == *id { self } else { Self { format: 2, id: Some(id.clone()), ..self } }
    }

    pub fn belongs_under(&self, key: &JobKey) -> bool {
        self.job.key().is_ok_and(|name| self.id.as_ref().unwrap_or(&name) == key)
    }
}

/// The other value of the jobs bucket. It holds a later name for a job, so that no other job can take it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Alias {
    pub format: u32,
    pub alias_of: JobKey,
}

impl Alias {
    /// The identity that the value leads to, if it is an alias.
    pub fn read(value: &[u8]) -> Option<JobKey> {
        // This spares a job's value a second reading.
        const LONGEST: usize = 200;
        (value.len() <= LONGEST).then(|| serde_json::from_slice::<Self>(value).ok()).flatten().map(|it| it.alias_of)
    }
}

impl Stored for StoredJob {
    const MARK: &str = "job";

    fn format(&self) -> u32 {
        self.format
    }
}

impl Job {
    /// The oldest storage format that has all the fields which it uses.
    pub fn format(&self) -> u32 {
        let has_no_new_list =
            self.tags.is_empty() && self.needs.is_empty() && self.steps.is_empty() && self.secrets.is_empty();
        let is_placed = self.labels.is_some() || self.canary.is_some() || self.uses().next().is_some();
        let has_no_new_value =
            self.shadow.is_none() && is_default(&(self.exit_codes, self.make_up_within, self.priority));
        if has_no_new_list && has_no_new_value && !is_placed { 1 } else { 2 }
    }

    /// The definition alone, from a job as it is stored or shown.
    pub fn without_pause(self, pause: Option<&Pause>) -> Self {
        Self { paused: pause.map_or(self.paused, |pause| pause.also_in_definition), ..self }
    }
}

impl std::fmt::Display for Pause {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "paused by {} at {}", self.by, Timestamp(self.at.0 / 1000 * 1000))?;
        self.note.iter().try_for_each(|note| write!(f, " ({note:?})"))
    }
}
