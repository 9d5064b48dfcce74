//! Records as bytes. Runs are packed with postcard, since there are millions.
//!
//! The engine's types leave out empty fields, which postcard cannot read back. So a run is copied into the rows below,
//! and its rare parts stay JSON. A change to a row needs a new version of `SCHEMA`.

use std::sync::Arc;

use anyhow::Result;
use jetjob_api::Status;
use jetjob_engine::fact::{Ending, Holder, Origin, Skip, Target};
use jetjob_engine::reason::{StoredReason, StoredRouting};
use jetjob_engine::state::{Attempt, Digest, End, Phase, Run, Shard, Workflow};
use jetjob_protocol::{JobKey, SmolStr, Timestamp};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use uuid::Uuid;

use crate::record::Record;

/// An executor's instance ID and name, and why it was chosen.
pub type Placement = (SmolStr, SmolStr, Option<Arc<StoredRouting>>);

/// Milliseconds after the run's creation. A small number takes fewer bytes than a whole time.
type Offset = i64;

#[derive(Serialize, Deserialize)]
enum Row<'a> {
    Run(#[serde(borrow)] RunRow<'a>),
    Skip(Json<Box<Skip>>),
    Digest(Json<(JobKey, Digest)>),
}

#[derive(Serialize, Deserialize)]
struct RunRow<'a> {
    created_at: i64,
    number: u64,
    job: &'a str,
    id: [u8; 16],
    due: Option<Offset>,
    covers_after: Option<Offset>,
    origin: Option<Json<Box<Origin>>>,
    stop: Option<Json<StoredReason>>,
    end: Option<(Offset, Status, Option<Json<StoredReason>>)>,
    shards: Vec<ShardRow<'a>>,
    workflow: Option<Json<Box<Workflow>>>,
}

#[derive(Serialize, Deserialize)]
struct ShardRow<'a> {
    serial: u32,
    /// `None` once it is done.
    phase: Option<Json<Phase>>,
    target: Option<Json<Box<Target>>>,
    before_resume: u32,
    #[serde(borrow)]
    attempts: Vec<AttemptRow<'a>>,
}

#[derive(Serialize, Deserialize)]
struct AttemptRow<'a> {
    placement: PlacementRow,
    nonce: u64,
    serial: u32,
    /// Less the run's number, which is close to it.
    token: u64,
    revision: u64,
    started_at: Offset,
    overdue: bool,
    lost_at: Option<Offset>,
    #[serde(borrow)]
    ended: Option<EndingRow<'a>>,
}

#[derive(Serialize, Deserialize)]
enum PlacementRow {
    Shared(i64),
    Own(Json<Placement>),
}

#[derive(Serialize, Deserialize)]
struct EndingRow<'a> {
    at: Offset,
    status: Status,
    reason: Option<Json<StoredReason>>,
    message: &'a str,
    shard_ignored: bool,
    late_success: bool,
    output: Option<&'a str>,
}

pub fn placement_of(attempt: &Attempt) -> Placement {
    (attempt.holder.instance.clone(), attempt.holder.name.clone(), attempt.routing.clone())
}

/// `share` gives the ID under which an attempt's placement is stored, or `None` to keep it in the row.
pub fn encode(record: &Record, bytes: &mut Vec<u8>, share: impl FnMut(&Attempt) -> Result<Option<i64>>) -> Result<()> {
    let row = match record {
        Record::Run(run) => Row::Run(RunRow::new(run, share)?),
        Record::Skip(skip) => Row::Skip(Json(skip.clone())),
        Record::Digest(job, digest) => Row::Digest(Json((job.clone(), digest.clone()))),
    };
    bytes.clear();
    *bytes = postcard::to_extend(&row, std::mem::take(bytes))?;
    Ok(())
}

pub fn decode(bytes: &[u8], shared: impl FnMut(i64) -> Result<Placement>) -> Result<Record> {
    Ok(match postcard::from_bytes(bytes)? {
        Row::Run(run) => Record::Run(run.into_run(shared)?),
        Row::Skip(Json(skip)) => Record::Skip(skip),
        Row::Digest(Json((job, digest))) => Record::Digest(job, digest),
    })
}

/// All that retention needs, which is read without the placements.
pub fn decode_outline(bytes: &[u8]) -> Result<Record> {
    decode(bytes, |_| Ok(Placement::default()))
}

impl<'a> RunRow<'a> {
    fn new(run: &'a Run, mut share: impl FnMut(&Attempt) -> Result<Option<i64>>) -> Result<Self> {
        let offset = |time: Timestamp| time - run.created_at;
        let mut attempt_row = |attempt: &'a Attempt| {
            let own = || PlacementRow::Own(Json(placement_of(attempt)));
            Ok(AttemptRow {
                placement: share(attempt)?.map_or_else(own, PlacementRow::Shared),
                nonce: attempt.holder.nonce,
                serial: attempt.serial,
                token: attempt.token.wrapping_sub(run.number),
                revision: attempt.revision,
                started_at: offset(attempt.started_at),
                overdue: attempt.overdue,
                lost_at: attempt.lost_at.map(offset),
                ended: attempt.ended.as_ref().map(|(ending, at)| EndingRow {
                    at: offset(*at),
                    status: ending.status,
                    reason: ending.reason.clone().map(Json),
                    message: &ending.message,
                    shard_ignored: ending.shard_ignored,
                    late_success: ending.late_success,
                    output: ending.output.as_deref(),
                }),
            })
        };
        let shard_row = |shard: &'a Shard| {
            Ok(ShardRow {
                serial: shard.serial,
                phase: (shard.phase != Phase::Done).then_some(Json(shard.phase)),
                target: shard.target.clone().map(Json),
                before_resume: shard.before_resume,
                attempts: shard.attempts.iter().map(&mut attempt_row).collect::<Result<_>>()?,
            })
        };
        Ok(Self {
            created_at: run.created_at.0,
            number: run.number,
            job: run.job.as_str(),
            id: run.id.into_bytes(),
            due: run.due.map(offset),
            covers_after: run.covers_after.map(offset),
            origin: run.origin.clone().map(Json),
            stop: run.stop.clone().map(Json),
            end: run.end.as_ref().map(|end| (offset(end.at), end.status, end.reason.clone().map(Json))),
            shards: run.shards.iter().map(shard_row).collect::<Result<_>>()?,
            workflow: run.workflow.clone().map(Json),
        })
    }

    fn into_run(self, mut shared: impl FnMut(i64) -> Result<Placement>) -> Result<Run> {
        let time = |offset: Offset| Timestamp(self.created_at) + offset;
        let mut attempt = |row: AttemptRow| {
            let (instance, name, routing) = match row.placement {
                PlacementRow::Shared(id) => shared(id)?,
                PlacementRow::Own(Json(placement)) => placement,
            };
            Ok(Attempt {
                serial: row.serial,
                holder: Arc::new(Holder { instance, name, nonce: row.nonce }),
                routing,
                token: row.token.wrapping_add(self.number),
                revision: row.revision,
                started_at: time(row.started_at),
                overdue: row.overdue,
                lost_at: row.lost_at.map(time),
                ended: row.ended.map(
                    |EndingRow { at, status, reason, message, shard_ignored, late_success, output }| {
                        let (reason, message, output) =
                            (reason.map(Json::value), message.into(), output.map(Arc::from));
                        (Ending { status, reason, message, shard_ignored, late_success, output }, time(at))
                    },
                ),
            })
        };
        let shard = |row: ShardRow| {
            Ok(Shard {
                checkpoint: None,
                serial: row.serial,
                phase: row.phase.map_or(Phase::Done, Json::value),
                target: row.target.map(Json::value),
                before_resume: row.before_resume,
                attempts: row.attempts.into_iter().map(&mut attempt).collect::<Result<_>>()?,
            })
        };
        Ok(Run {
            number: self.number,
            id: Uuid::from_bytes(self.id),
            job: self.job.parse()?,
            due: self.due.map(time),
            created_at: time(0),
            origin: self.origin.map(Json::value),
            covers_after: self.covers_after.map(time),
            shards: self.shards.into_iter().map(shard).collect::<Result<_>>()?,
            workflow: self.workflow.map(Json::value),
            stop: self.stop.map(Json::value),
            end: self.end.map(|(at, status, reason)| End { status, reason: reason.map(Json::value), at: time(at) }),
        })
    }
}

/// A value that a row holds as JSON.
struct Json<T>(T);

impl<T> Json<T> {
    fn value(self) -> T {
        self.0
    }
}

impl<T: Serialize> Serialize for Json<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&serde_json::to_vec(&self.0).map_err(ser::Error::custom)?)
    }
}

impl<'de, T: DeserializeOwned> Deserialize<'de> for Json<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        serde_json::from_slice(<&[u8]>::deserialize(deserializer)?).map(Self).map_err(de::Error::custom)
    }
}
