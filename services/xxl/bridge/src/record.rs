//! What NATS keeps of an attempt, from before `run` is called until its result is reported.

use std::ops::Range;

use bytes::Bytes;
use jetjob_jetstream::StoreError;
use jetjob_jetstream::subjects::XXL_STREAM;
use jetjob_protocol::wire::{AttemptId, Outcome, Report};
use jetjob_protocol::{JobKey, SmolStr, Timestamp};
use serde::{Deserialize, Serialize};
use tokio::sync::Mutex;
use uuid::Uuid;

use crate::log_position::Position;
use crate::step::{Output, Step};
use crate::store::{Result, STEP_FORMAT, Store, in_format, versioned};
use crate::work::WorkId;

pub const SUCCESS: i64 = 200;
pub const FAILURE: i64 = 500;
const TIMEOUT: i64 = 502;
const IDS: &str = "jetjob.xxl.ids";
const IDS_AT_A_TIME: i64 = 1000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub log_id: i64,
    pub job_id: i32,
    /// Also the `logDateTime`, by which a Java executor finds the log.
    pub started_at: Timestamp,
    pub instance: SmolStr,
    pub attempt: AttemptId,
    pub nonce: u64,
    pub callback: SmolStr,
    pub job: JobKey,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<Step>,
    pub handler: SmolStr,
    pub run_id: Uuid,
    pub number: u32,
    pub timeout_ms: Option<i64>,
    pub lease_ms: Option<i64>,
    /// The Go executor reports success even for a handler that it has stopped.
    pub always_succeeds: bool,
    pub log: Position,
    /// Why the attempt is being stopped. Stored before any kill is sent, unless the attempt has a lease.
    pub stop: Option<Stop>,
    pub ending: Option<Ending>,
    /// Heartbeats no longer list the attempt. The record stays so that a late result can still be reported.
    pub lost: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    Killed,
    TimedOut,
    Disconnected,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// `at` is when the callback reached a bridge.
    Result {
        code: i64,
        message: String,
        at: Timestamp,
        /// What the message gave before it was cut, if it was.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        long_output: Option<Output>,
    },
    Refused(String),
    /// The attempt may be offered again, and that uses no retry.
    NotStarted,
}

/// Any part may be `*`.
pub fn subject(app: &str, instance: &str, log_id: &str) -> String {
    format!("jetjob.xxl.attempt.{app}.{instance}.{log_id}")
}

impl Record {
    pub fn subject(&self) -> String {
        subject(self.app(), &self.instance, &self.log_id.to_string())
    }

    /// The executor's.
    pub fn app(&self) -> &str {
        self.step.as_ref().map_or(self.job.app(), |step| &step.app)
    }

    pub fn work(&self) -> WorkId {
        (self.job.clone(), self.step.as_ref().map(|step| step.name.clone()))
    }

    pub fn to_bytes(&self) -> Bytes {
        if self.step.is_some() { in_format(STEP_FORMAT, self) } else { versioned(self) }
    }

    /// The first ending counts.
    pub fn end(&mut self, ending: &Ending) {
        if let Ending::Result { long_output, .. } = self.ending.get_or_insert_with(|| ending.clone()) {
            long_output.take_if(|_| self.step.is_none());
        }
    }

    /// Whether no kill for its `jobId` has been or will be sent, and no call of `run` is still on its way.
    pub fn leaves_job_id_clean(&self) -> bool {
        self.ending.is_some() && self.stop.is_none() && self.lease_ms.is_none() && !self.lost
    }

    pub fn report(&self, ending: &Ending) -> Report {
        let (outcome, message) = match ending {
            Ending::NotStarted => (Outcome::HandedBack, String::new()),
            Ending::Refused(why) => (Outcome::Failed, format!("the executor refused the run: {why}")),
            Ending::Result { code, message, at, .. } => (self.outcome(*code, message, *at), message.clone()),
        };
        let output = match ending {
            Ending::Result { long_output, .. } if self.step.is_some() && outcome == Outcome::Succeeded => {
                long_output.clone().or_else(|| Output::of(&message))
            }
            _ => None,
        };
        let (output, output_bytes) = match output {
            Some(Output::Json(json)) => (Some(json), None),
            Some(Output::TooLarge(bytes)) => (None, Some(bytes)),
            None => (None, None),
        };
        let Self { attempt, nonce, .. } = *self;
        Report { attempt, nonce, outcome, message, after_ms: None, shard_ignored: false, output, output_bytes }
    }

    fn outcome(&self, code: i64, message: &str, at: Timestamp) -> Outcome {
        // Only Java executors have a code for their own timeout.
        let is_late = self.timeout_ms.is_some_and(|timeout| at - self.started_at >= timeout);
        let timed_out = code == TIMEOUT || is_late && (self.always_succeeds || message == "TimeoutError");
        match self.stop.or(timed_out.then_some(Stop::TimedOut)) {
            stop if code == SUCCESS && (stop.is_none() || !self.always_succeeds) => Outcome::Succeeded,
            None => Outcome::Failed,
            Some(Stop::Killed) => Outcome::Cancelled,
            Some(Stop::TimedOut) => Outcome::TimedOut,
            Some(Stop::Disconnected) => Outcome::Disconnected,
        }
    }
}

/// Changes a record by compare-and-set. Returns it with its sequence, unless it is gone.
pub async fn update(store: &Store, subject: &str, change: impl Fn(&mut Record)) -> Result<Option<(Record, u64)>> {
    loop {
        let Some(entry) = store.last(XXL_STREAM, subject).await? else { return Ok(None) };
        let before: Record = crate::store::read(&entry)?;
        let mut record = before.clone();
        change(&mut record);
        if record == before {
            return Ok(Some((record, entry.sequence)));
        }
        match store.write(&entry.subject, Some(entry.sequence), record.to_bytes()).await {
            Err(StoreError::Conflict) => {}
            written => return Ok(Some((record, written?))),
        }
    }
}

/// Hands out each `logId` once among all bridges.
#[derive(Default)]
pub struct LogIds(Mutex<Range<i64>>);

#[derive(Serialize, Deserialize)]
struct Counter {
    next: i64,
}

impl LogIds {
    pub async fn take(&self, store: &Store) -> Result<i64> {
        let mut unused = self.0.lock().await;
        loop {
            if let Some(id) = unused.next() {
                return Ok(id);
            }
            let (first, after) = match store.last(XXL_STREAM, IDS).await? {
                Some(entry) => (crate::store::read::<Counter>(&entry)?.next, entry.sequence),
                // Executors may still hold logs and results under IDs from an XXL-JOB admin or an earlier stream. The
                // first ID is above both, and below 2^53 so that every JSON reader keeps it exact.
                None => (Timestamp::now().0 * 1000, 0),
            };
            let next = first + IDS_AT_A_TIME;
            match store.write(IDS, Some(after), versioned(&Counter { next })).await {
                Err(StoreError::Conflict) => {}
                written => *unused = written.map(|_| first..next)?,
            }
        }
    }
}

/// A `jobId` that none of the last billion attempts had, and above any that an XXL-JOB admin gave out.
pub fn fresh_job_id(log_id: i64) -> i32 {
    const FIRST: i64 = 1 << 30;
    (FIRST + log_id.rem_euclid(FIRST)) as i32
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::read_versioned;

    const FORMAT_1: &str = r#"{"format": 1, "log_id": 7, "job_id": 8, "started_at": "1970-01-01T00:00:00Z",
        "instance": "xxl-1", "attempt": "3-812-0-1", "nonce": 41, "callback": "jetjob.callback.billing.3",
        "job": "billing/send", "handler": "send", "run_id": "0b0e6f0c-52a1-5c3e-8d53-7f1f6f6a9d10", "number": 1,
        "timeout_ms": 1000, "lease_ms": null, "always_succeeds": false, "stop": "timed_out", "lost": false,
        "log": {"line": 2, "line_bytes": 5, "offset": 2, "spent": 32, "is_cut": false},
        "ending": {"result": {"code": 200, "message": "sent", "at": "1970-01-01T00:00:01Z"}}}"#;

    fn record() -> Record {
        read_versioned("a record", FORMAT_1.as_bytes()).unwrap()
    }

    #[test]
    fn format_1_stays_as_it_is_and_a_newer_one_is_refused_by_name() {
        let value = |bytes: &[u8]| serde_json::from_slice::<serde_json::Value>(bytes).unwrap();
        assert_eq!(value(&record().to_bytes()), value(FORMAT_1.as_bytes()));
        let refusal = read_versioned::<Record>("a record", br#"{"format": 3}"#).unwrap_err();
        assert!(refusal.to_string().contains("is in format 3"), "{refusal}");
    }

    #[test]
    fn only_a_step_that_succeeds_has_an_output() {
        let step = Step { name: "send".into(), item: None, shard: 0, app: "mail".into() };
        let step = Record { step: Some(step), stop: None, ending: None, ..record() };
        let plain = Record { step: None, ..step.clone() };
        let output = |record: &Record, code, message: &str, long_output: Option<Output>| {
            let mut record = record.clone();
            record.end(&Ending::Result { code, message: message.into(), at: Timestamp(0), long_output });
            let record: Record = read_versioned("a record", &record.to_bytes()).unwrap();
            let report = record.report(record.ending.as_ref().unwrap());
            (report.output, report.output_bytes)
        };
        assert_eq!(output(&step, 200, "[1]", None), (Some("[1]".into()), None));
        assert_eq!(output(&step, 200, "[1, …", Some(Output::Json("[1, 2]".into()))), (Some("[1, 2]".into()), None));
        assert_eq!(output(&step, 200, "[1, …", Some(Output::TooLarge(70_000))), (None, Some(70_000)));
        assert_eq!([output(&step, 500, "[1]", None), output(&plain, 200, "[1]", None)], [(None, None), (None, None)]);
        assert_eq!(step.subject(), "jetjob.xxl.attempt.mail.xxl-1.7");
    }

    #[test]
    fn each_executors_way_of_ending_has_its_outcome() {
        for (always_succeeds, stop, code, message, after_ms, outcome) in [
            (false, None, 200, "", 5000, Outcome::Succeeded),
            (false, Some(Stop::Killed), 200, "", 10, Outcome::Succeeded),
            (false, Some(Stop::Killed), 500, "", 10, Outcome::Cancelled),
            (false, None, 500, "", 5000, Outcome::Failed),
            (false, None, 502, "", 10, Outcome::TimedOut),
            (false, None, 500, "TimeoutError", 1000, Outcome::TimedOut),
            (false, None, 500, "TimeoutError", 10, Outcome::Failed),
            (true, None, 200, "", 999, Outcome::Succeeded),
            (true, None, 200, "", 1000, Outcome::TimedOut),
            (true, Some(Stop::Killed), 200, "", 10, Outcome::Cancelled),
        ] {
            let record = Record { always_succeeds, stop, ..record() };
            assert_eq!(record.outcome(code, message, Timestamp(after_ms)), outcome, "{code} {after_ms} {record:?}");
        }
    }
}
