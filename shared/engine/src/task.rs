//! The task log: what has become of each task. A partition has one, apart from its journal, and its owner writes it.
//!
//! Each record is stored only if none has come since the one that its writer last saw. So of a cancel and a firing, one
//! comes first. A record states whole tasks, so reading one needs no other, and old ones can go once their pending tasks
//! are written again.

use std::collections::BTreeMap;

use jetjob_format::Stored;
use jetjob_protocol::requests::{self, TaskStatus};
use jetjob_protocol::{JobKey, SmolStr, Timestamp, is_default};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::ids::record_id;

/// A task that has fired or was cancelled is known for at least this long.
pub const REMEMBERED_MS: i64 = 86_400_000;
/// Numbers follow the clock. So they tell a task's age, and still rise after the store has lost some.
const NUMBERS_PER_MS: u64 = 100;
pub const NUMBER_BITS: u32 = 52;
/// A task as JSON, without its texts.
const FIELD_BYTES: usize = 150;

pub fn number_at(time: Timestamp) -> u64 {
    (time.0.max(0) as u64).saturating_mul(NUMBERS_PER_MS).min(1 << (NUMBER_BITS - 1))
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Task {
    pub key: SmolStr,
    pub status: TaskStatus,
    pub at: Timestamp,
    /// When it was last set, and by whom.
    pub since: Timestamp,
    pub by: SmolStr,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub params: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pool_key: Option<String>,
}

impl Task {
    /// No less than it takes as JSON.
    pub fn bytes(&self) -> usize {
        let escaped = |text: &str| {
            text.bytes().map(|byte| if byte < 32 { 6 } else { 1 + usize::from(b"\"\\".contains(&byte)) }).sum::<usize>()
        };
        let texts = [Some(self.key.as_str()), Some(&self.by), self.params.as_deref(), self.pool_key.as_deref()];
        FIELD_BYTES + texts.into_iter().flatten().map(escaped).sum::<usize>()
    }
}

/// A task, with its job's identity and the number of its last change.
#[derive(Clone, Debug, PartialEq)]
pub struct Numbered {
    pub number: u64,
    pub job: JobKey,
    pub task: Task,
}

impl Numbered {
    /// Of one that has fired.
    pub fn run_id(&self) -> Uuid {
        record_id(&self.job, b'k', &self.number.to_be_bytes())
    }

    pub fn view(&self) -> requests::Task {
        let Task { key, status, at, params, pool_key, .. } = self.task.clone();
        let run_id = (status == TaskStatus::Fired).then(|| self.run_id());
        requests::Task { key: key.into(), status, at: Some(at), params, pool_key, run_id }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Record {
    /// The format's version. It also tells a record from a foreign message.
    pub tasks: u32,
    /// Its own number. Its changes have the next ones.
    pub number: u64,
    /// Every task whose last change has a lower number is forgotten.
    #[serde(default, skip_serializing_if = "is_default")]
    pub floor: u64,
    /// The IDs of the requests that it carries out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub requests: Vec<u64>,
    pub changes: Vec<(JobKey, Vec<Task>)>,
}

impl Stored for Record {
    const MARK: &str = "tasks";
    const FORMAT_FIELD: &str = "tasks";

    fn format(&self) -> u32 {
        self.tasks
    }

    fn read(json: &str) -> Result<Self, serde_json::Error> {
        serde_json::from_str(json)
    }
}

impl Record {
    pub fn numbered(&self) -> impl Iterator<Item = (u64, (&JobKey, &Task))> {
        (self.number + 1..).zip(self.changes.iter().flat_map(|(job, tasks)| tasks.iter().map(move |task| (job, task))))
    }
}

/// From any admin to the writer of a task log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    /// A repeat has the same.
    pub id: u64,
    pub job: JobKey,
    pub wishes: Vec<Wish>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wish {
    Set(Task),
    /// With the ID of its run, if that has been cancelled before it started.
    Cancel(SmolStr, Option<Uuid>),
}

impl Wish {
    pub fn key(&self) -> &SmolStr {
        let (Self::Set(Task { key, .. }) | Self::Cancel(key, _)) = self;
        key
    }

    /// No less than it adds to a record.
    pub fn bytes(&self) -> usize {
        if let Self::Set(task) = self { task.bytes() } else { FIELD_BYTES + 2 * self.key().len() }
    }
}

/// The task after a wish, without its params, and whether none was pending before.
pub type Outcome = (requests::Task, bool);

/// A record in the making.
pub struct Draft {
    pub record: Record,
    pub bytes: usize,
    latest: BTreeMap<(JobKey, SmolStr), Numbered>,
    next: u64,
}

impl Draft {
    pub fn new(number: u64) -> Self {
        Self {
            record: Record { tasks: 2, number, ..Record::default() },
            bytes: 0,
            latest: BTreeMap::new(),
            next: number + 1,
        }
    }

    pub fn write(&mut self, job: &JobKey, task: Task) -> Numbered {
        self.bytes += task.bytes();
        match self.record.changes.last_mut().filter(|(last, _)| last == job) {
            Some((_, tasks)) => tasks.push(task.clone()),
            None => self.record.changes.push((job.clone(), vec![task.clone()])),
        }
        self.next += 1;
        Numbered { number: self.next - 1, job: job.clone(), task }
    }

    /// `stored` is the task before this record. `taken_at` is the number of a record that has the request already.
    pub fn grant(&mut self, job: &JobKey, wish: Wish, stored: Option<Numbered>, taken_at: Option<u64>) -> Outcome {
        let place = (job.clone(), wish.key().clone());
        let old = self.latest.get(&place).cloned().or(stored);
        let (status, is_set) =
            (old.as_ref().map(|old| old.task.status).unwrap_or_default(), matches!(wish, Wish::Set(_)));
        let new = match (wish, &old) {
            _ if taken_at.is_some() => None,
            (Wish::Set(task), _) => Some(task).filter(|_| status != TaskStatus::Fired),
            (Wish::Cancel(_, run), Some(old)) if status == TaskStatus::Pending || run == Some(old.run_id()) => {
                // Without its texts, so that the record is not much larger than its requests.
                Some(Task {
                    status: TaskStatus::Cancelled,
                    by: SmolStr::default(),
                    params: None,
                    pool_key: None,
                    ..old.task.clone()
                })
            }
            (Wish::Cancel(..), _) => None,
        };
        let Some(new) = new else {
            let unknown = || requests::Task { key: place.1.to_string(), ..requests::Task::default() };
            let mut view = old.as_ref().map_or_else(unknown, Numbered::view);
            // The first answer was lost, and it was in time.
            if is_set && taken_at.is_some_and(|taken_at| old.is_some_and(|old| old.number > taken_at)) {
                (view.status, view.run_id) = (TaskStatus::Pending, None);
            }
            return (requests::Task { params: None, ..view }, false);
        };
        let new = self.write(job, new);
        let view = new.view();
        self.latest.insert(place, new);
        (requests::Task { params: None, ..view }, status != TaskStatus::Pending)
    }

    /// Fires a task that was due before this record, unless the record has changed it.
    pub fn fire(&mut self, Numbered { job, task, .. }: Numbered) -> Option<Numbered> {
        let is_changed = self.latest.contains_key(&(job.clone(), task.key.clone()));
        (!is_changed).then(|| self.write(&job, Task { status: TaskStatus::Fired, ..task }))
    }
}
