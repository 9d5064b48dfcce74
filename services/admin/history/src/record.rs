//! What a row of run history holds, and the columns by which it is found.

use jetjob_api as shown;
use jetjob_api::{SkippedTicks, Status};
use jetjob_engine::Work;
use jetjob_engine::fact::Skip;
use jetjob_engine::state::{Digest, Run};
use jetjob_messages::Code;
use jetjob_protocol::{JobKey, Timestamp};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// The bits of a key below its time, which the partitions share out.
const SLOT_BITS: u32 = 20;
/// A run's number starts from its time in these units. Only the order within a millisecond rests on this.
const NUMBERS_PER_MS: u64 = 1000;
const STATUS_BITS: u32 = 3;
pub const SHORT_RUN_MS: i64 = 5000;

/// Its job is an identity while it is stored, and a present name once the index has handed it out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Record {
    Run(Run),
    Skip(Box<Skip>),
    Digest(JobKey, Digest),
}

/// What all kinds of record have.
#[derive(Clone, Copy)]
pub struct Head<'a> {
    pub id: Uuid,
    pub job: &'a JobKey,
    pub number: u64,
    pub created_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub status: Status,
}

impl Record {
    pub fn head(&self) -> Head<'_> {
        let (id, job, number, created_at, ended_at, status) = match self {
            Self::Run(run) => {
                (run.id, &run.job, run.number, run.created_at, run.end.as_ref().map(|end| end.at), run.status())
            }
            Self::Skip(skip) => {
                (skip.id, &skip.job, skip.number, skip.created_at, Some(skip.ended_at()), Status::Skipped)
            }
            Self::Digest(job, digest) => {
                (digest.id, job, digest.number, digest.created_at, Some(digest.end.at), digest.end.status)
            }
        };
        Head { id, job, number, created_at, ended_at, status }
    }

    pub fn work(&self) -> Work<'_> {
        match self {
            Self::Run(run) => run.work(),
            Self::Skip(skip) => skip.work(),
            Self::Digest(_, digest) => Work { id: digest.id, due: digest.due, origin: None },
        }
    }

    /// Of the reason for its end.
    pub fn code(&self) -> Option<Code> {
        match self {
            Self::Run(run) => Some(run.end.as_ref()?.reason.as_ref()?.code),
            Self::Skip(skip) => Some(skip.reason.code),
            Self::Digest(_, digest) => Some(digest.end.reason.as_ref()?.code),
        }
    }

    pub fn skipped(&self) -> Option<SkippedTicks> {
        if let Self::Skip(skip) = self { skip.ticks } else { None }
    }

    pub(crate) fn job_mut(&mut self) -> &mut JobKey {
        match self {
            Self::Run(run) => &mut run.job,
            Self::Skip(skip) => &mut skip.job,
            Self::Digest(job, _) => job,
        }
    }

    pub fn view(&self) -> shown::Run {
        match self {
            Self::Run(run) => run.view(),
            Self::Skip(skip) => skip.view(),
            Self::Digest(job, digest) => digest.view(job),
        }
    }

    pub fn run(&self) -> Option<&Run> {
        if let Self::Run(run) = self { Some(run) } else { None }
    }

    /// Whether a late result may correct it, or a resume reopen it.
    pub fn is_unsettled(&self) -> bool {
        self.run().is_some_and(|run| run.workflow.is_some() || run.attempts().any(|attempt| attempt.lost_at.is_some()))
    }

    /// Of two records of one run, the later has the higher.
    pub fn version(&self) -> usize {
        self.run().map_or(0, Run::version)
    }

    /// Whether it may take the place of an earlier record of the same run.
    pub fn improves_on(&self, stored: &Self) -> bool {
        match (self, stored) {
            (Self::Digest(_, digest), Self::Run(run)) => run.end.as_ref().is_some_and(|end| end.at < digest.end.at),
            (Self::Run(run), Self::Digest(_, digest)) => run.end.as_ref().is_some_and(|end| end.at >= digest.end.at),
            _ => self.version() >= stored.version(),
        }
    }
}

impl Head<'_> {
    /// Rises with the time of creation, and is the same on every admin, so that any takes another's cursor.
    pub fn key(&self, partition: u16, partitions: u16) -> i64 {
        let slots = (1 << SLOT_BITS) / u64::from(partitions);
        let ordinal = self.number.wrapping_sub((self.created_at.0 as u64).wrapping_mul(NUMBERS_PER_MS));
        first_key_at(self.created_at) + (u64::from(partition) * slots + ordinal % slots) as i64
    }

    /// It has ended within moments of its creation, so its key tells when.
    pub fn is_short(&self) -> bool {
        self.ended_at.is_some_and(|at| (0..=SHORT_RUN_MS).contains(&(at - self.created_at)))
    }

    pub fn name(&self) -> i64 {
        name_column(self.job.name())
    }

    pub fn lane(&self) -> i64 {
        lanes_of(self.job.app()).0 + status_code(self.status)
    }
}

pub fn first_key_at(time: Timestamp) -> i64 {
    time.0.clamp(0, (i64::MAX >> SLOT_BITS) - 1) << SLOT_BITS
}

pub fn time_of_key(key: i64) -> Timestamp {
    Timestamp(key >> SLOT_BITS)
}

/// The start of the ID, so that a short ID finds it too.
pub fn tag_column(id: Uuid) -> i64 {
    i64::from(id.as_fields().0)
}

pub fn number_column(partition: u16, number: u64) -> i64 {
    (number << 8 | u64::from(partition)) as i64
}

/// Names can share a hash, so a reader checks the record too.
pub fn name_column(name: &str) -> i64 {
    (hash(name) >> 17) as i64
}

/// The first and the last lane of an app, which has one for each status.
pub fn lanes_of(app: &str) -> (i64, i64) {
    let first = name_column(app) >> STATUS_BITS << STATUS_BITS;
    (first, first + (1 << STATUS_BITS) - 1)
}

pub fn status_in(lane: i64) -> Status {
    STATUSES[(lane & ((1 << STATUS_BITS) - 1)) as usize]
}

pub const STATUSES: [Status; 1 << STATUS_BITS] = [
    Status::Waiting,
    Status::Running,
    Status::Succeeded,
    Status::Failed,
    Status::TimedOut,
    Status::Cancelled,
    Status::Lost,
    Status::Skipped,
];

pub fn status_code(status: Status) -> i64 {
    STATUSES.iter().position(|listed| *listed == status).expect("every status is listed") as i64
}

/// FNV-1a, and a last round that spreads the final byte.
fn hash(text: &str) -> u64 {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    let hash = text.bytes().fold(0xcbf2_9ce4_8422_2325, step);
    (hash ^ hash >> 32).wrapping_mul(0xff51_afd7_ed55_8ccd)
}
