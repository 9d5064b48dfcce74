//! Records as bytes. Runs are packed by hand, since there are millions; what is rare stays JSON.

use std::sync::Arc;

use anyhow::{Context, bail};
use jetjob_api::{Routing, Status};
use jetjob_engine::fact::{Ending, Holder};
use jetjob_engine::state::{Attempt, End, Phase, Run, Shard};
use jetjob_protocol::{JobKey, SmolStr, Timestamp};
use serde::Serialize;
use serde::de::DeserializeOwned;
use uuid::Uuid;

use crate::record::{Record, STATUSES, status_code};

const RUN: u64 = 0;
const SKIP: u64 = 1;
const DIGEST: u64 = 2;
const CUT_SHORT: &str = "a row is cut short";

/// An executor's instance ID and name, and why it was chosen.
pub type Placement = (SmolStr, SmolStr, Option<Arc<Routing>>);

pub fn placement_of(attempt: &Attempt) -> Placement {
    (attempt.holder.instance.clone(), attempt.holder.name.clone(), attempt.routing.clone())
}

/// `share` gives the ID under which an attempt's placement is stored, or `None` to keep it in the row.
pub fn encode(
    record: &Record,
    bytes: &mut Vec<u8>,
    mut share: impl FnMut(&Attempt) -> anyhow::Result<Option<i64>>,
) -> anyhow::Result<()> {
    bytes.clear();
    let out = &mut Writer { bytes, origin: record.head().created_at };
    let run = match record {
        Record::Run(run) => run,
        Record::Skip(skip) => return out.number(SKIP).json(Some(skip)),
        Record::Digest(job, digest) => return out.number(DIGEST).json(Some(&(job, digest))),
    };
    out.number(RUN).number(run.created_at.0 as u64).number(run.number).text(run.job.as_str().as_bytes());
    out.text(run.id.as_bytes()).time(run.due).time(run.covers_after).json(run.origin.as_ref())?;
    out.json(run.stop.as_ref())?;
    out.time(run.end.as_ref().map(|end| end.at));
    if let Some(end) = &run.end {
        out.status(end.status).json(end.reason.as_ref())?;
    }
    out.number(run.shards.len() as u64);
    for shard in &run.shards {
        out.number(shard.serial.into()).json(Some(&shard.phase).filter(|phase| **phase != Phase::Done))?;
        out.json(shard.target.as_ref())?;
        out.number(shard.attempts.len() as u64);
        for attempt in &shard.attempts {
            match share(attempt)? {
                Some(id) => drop(out.number(id as u64)),
                None => out.number(0).json(Some(&placement_of(attempt)))?,
            }
            out.attempt(attempt, run.number)?;
        }
    }
    Ok(())
}

pub fn decode(bytes: &[u8], mut shared: impl FnMut(i64) -> anyhow::Result<Placement>) -> anyhow::Result<Record> {
    let from = &mut Reader { bytes, origin: Timestamp(0) };
    match from.number()? {
        RUN => {}
        SKIP => return Ok(Record::Skip(from.json()?.context(CUT_SHORT)?)),
        DIGEST => return from.json()?.context(CUT_SHORT).map(|(job, digest)| Record::Digest(job, digest)),
        other => bail!("a row is of the unknown kind {other}"),
    }
    from.origin = Timestamp(from.number()? as i64);
    let mut run = Run {
        created_at: from.origin,
        number: from.number()?,
        job: str::from_utf8(from.text()?)?.parse()?,
        id: Uuid::from_slice(from.text()?)?,
        due: from.time()?,
        covers_after: from.time()?,
        origin: from.json()?,
        stop: from.json()?,
        end: match from.time()? {
            Some(at) => Some(End { at, status: from.status()?, reason: from.json()? }),
            None => None,
        },
        shards: Vec::new(),
    };
    for _ in 0..from.number()? {
        let (serial, phase) = (from.number()? as u32, from.json()?.unwrap_or(Phase::Done));
        let mut shard = Shard { serial, phase, target: from.json()?, attempts: Vec::new() };
        for _ in 0..from.number()? {
            let placement = match from.number()? {
                0 => from.json()?.context(CUT_SHORT)?,
                id => shared(id as i64)?,
            };
            shard.attempts.push(from.attempt(placement, run.number)?);
        }
        run.shards.push(shard);
    }
    Ok(Record::Run(run))
}

/// All that retention needs, which is read without the placements.
pub fn job_and_end(bytes: &[u8]) -> anyhow::Result<(JobKey, Option<Timestamp>)> {
    let record = decode(bytes, |_| Ok(Placement::default()))?;
    Ok((record.head().job.clone(), record.head().ended_at))
}

struct Writer<'a> {
    bytes: &'a mut Vec<u8>,
    /// Times are written as distances from this.
    origin: Timestamp,
}

impl Writer<'_> {
    fn number(&mut self, mut value: u64) -> &mut Self {
        while value >= 0x80 {
            self.bytes.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.bytes.push(value as u8);
        self
    }

    fn time(&mut self, time: Option<Timestamp>) -> &mut Self {
        let distance = time.map(|time| time - self.origin);
        self.number(distance.map_or(0, |distance| (distance << 1 ^ distance >> 63) as u64 + 1))
    }

    fn status(&mut self, status: Status) -> &mut Self {
        self.number(status_code(status) as u64)
    }

    fn text(&mut self, text: &[u8]) -> &mut Self {
        self.number(text.len() as u64).bytes.extend_from_slice(text);
        self
    }

    fn json(&mut self, value: Option<&impl Serialize>) -> anyhow::Result<()> {
        self.text(&value.map(serde_json::to_vec).transpose()?.unwrap_or_default());
        Ok(())
    }

    fn attempt(&mut self, attempt: &Attempt, run: u64) -> anyhow::Result<()> {
        self.number(attempt.holder.nonce).number(attempt.serial.into()).number(attempt.token.wrapping_sub(run));
        self.number(attempt.revision).time(Some(attempt.started_at)).number(attempt.overdue.into());
        self.time(attempt.lost_at).time(attempt.ended.as_ref().map(|(_, at)| *at));
        let Some(ending) = attempt.ending() else { return Ok(()) };
        self.status(ending.status).text(ending.message.as_bytes()).number(ending.shard_ignored.into());
        self.number(ending.late_success.into());
        self.json(ending.reason.as_ref())
    }
}

struct Reader<'a> {
    bytes: &'a [u8],
    origin: Timestamp,
}

impl<'a> Reader<'a> {
    fn number(&mut self) -> anyhow::Result<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = *self.bytes.split_off_first().context(CUT_SHORT)?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        bail!("a row has an endless number")
    }

    fn time(&mut self) -> anyhow::Result<Option<Timestamp>> {
        let folded = self.number()?.checked_sub(1);
        Ok(folded.map(|folded| self.origin + ((folded >> 1) as i64 ^ -((folded & 1) as i64))))
    }

    fn status(&mut self) -> anyhow::Result<Status> {
        STATUSES.get(self.number()? as usize).copied().context("a row has an unknown status")
    }

    fn text(&mut self) -> anyhow::Result<&'a [u8]> {
        let length = self.number()? as usize;
        self.bytes.split_off(..length).context(CUT_SHORT)
    }

    fn json<T: DeserializeOwned>(&mut self) -> anyhow::Result<Option<T>> {
        Ok(Some(self.text()?).filter(|text| !text.is_empty()).map(serde_json::from_slice).transpose()?)
    }

    fn attempt(&mut self, (instance, name, routing): Placement, run: u64) -> anyhow::Result<Attempt> {
        Ok(Attempt {
            routing,
            holder: Arc::new(Holder { instance, name, nonce: self.number()? }),
            serial: self.number()? as u32,
            token: self.number()?.wrapping_add(run),
            revision: self.number()?,
            started_at: self.time()?.context(CUT_SHORT)?,
            overdue: self.number()? != 0,
            lost_at: self.time()?,
            ended: match self.time()? {
                Some(at) => Some((self.ending()?, at)),
                None => None,
            },
        })
    }

    fn ending(&mut self) -> anyhow::Result<Ending> {
        Ok(Ending {
            status: self.status()?,
            message: str::from_utf8(self.text()?)?.into(),
            shard_ignored: self.number()? != 0,
            late_success: self.number()? != 0,
            reason: self.json()?,
        })
    }
}
