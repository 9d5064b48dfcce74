//! The messages between admins and executors.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use smol_str::SmolStr;
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};
use uuid::Uuid;

use crate::names::deserialize_parsed;
use crate::{JobKey, Labels, Parent, Script, Timestamp, is_default};

pub const HEARTBEAT_EVERY_MS: i64 = 2000;
/// An executor that is silent for this long gets no new work.
pub const OFFLINE_AFTER_MS: i64 = 6000;
pub const REPEAT_START_EVERY_MS: i64 = 250;
/// A grant that arrives later than this after the request it answers is handed back: the attempt
/// may have been declared lost meanwhile.
pub const GRANT_FRESH_FOR_MS: i64 = 3000;

/// Names one offer of an attempt. It is granted at most once, and once refused it is not offered
/// again under this name. Executors treat it as an opaque string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AttemptId {
    pub partition: u16,
    pub run: u64,
    pub shard: u16,
    pub serial: u32,
}

impl ToSchema for AttemptId {}

impl PartialSchema for AttemptId {
    fn schema() -> RefOr<Schema> {
        let text = ObjectBuilder::new().schema_type(Type::String).description(Some("Opaque to executors."));
        text.examples(["3-812-0-1"]).into()
    }
}

impl AttemptId {
    /// Each run's ID is written six times, and `write!` would be a large part of what a run costs.
    fn with_text<T>(&self, use_it: impl FnOnce(&str) -> T) -> T {
        let (mut text, mut length) = ([b'-'; 48], 0);
        for number in [self.partition.into(), self.run, self.shard.into(), self.serial.into()] {
            let mut digits = itoa::Buffer::new();
            let digits = digits.format::<u64>(number).as_bytes();
            text[length..length + digits.len()].copy_from_slice(digits);
            length += digits.len() + 1;
        }
        use_it(str::from_utf8(&text[..length - 1]).expect("digits and dashes are text"))
    }
}

impl fmt::Display for AttemptId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.with_text(|text| f.write_str(text))
    }
}

impl FromStr for AttemptId {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let digit =
            |number: u64, byte: &u8| number.checked_mul(10)?.checked_add(char::from(*byte).to_digit(10)?.into());
        let mut parts = text.as_bytes().split(|byte| *byte == b'-');
        let mut next = || parts.next().filter(|part| !part.is_empty())?.iter().try_fold(0, digit);
        let mut read = || {
            let (partition, run) = (next()?.try_into().ok()?, next()?);
            Some(Self { partition, run, shard: next()?.try_into().ok()?, serial: next()?.try_into().ok()? })
        };
        read().filter(|_| parts.next().is_none()).ok_or("not an attempt ID")
    }
}

impl Serialize for AttemptId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.with_text(|text| serializer.serialize_str(text))
    }
}

impl<'de> Deserialize<'de> for AttemptId {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserialize_parsed(deserializer, "an attempt ID")
    }
}

/// What an executor receives, from the trigger stream or on its own subject. An object with one
/// key, which says the kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Directive {
    Trigger(Trigger),
    /// Repeated until the attempts have ended.
    Cancel(Vec<Cancel>),
    /// Stop taking new work, or take it again.
    Drain(bool),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Trigger {
    /// The subject for a [`StartRequest`].
    #[schema(value_type = String)]
    pub start: SmolStr,
    /// The subject for a [`Callback`].
    #[schema(value_type = String)]
    pub callback: SmolStr,
    pub offers: Vec<Offer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Offer {
    pub attempt: AttemptId,
    /// A handler's name, or for a script `script:<language>`.
    #[schema(value_type = String)]
    pub handler: SmolStr,
    /// Of the offers that wait for a slot on one executor, the lowest goes first, and then the earliest. Absent is 0.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rank: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Cancel {
    pub attempt: AttemptId,
    /// The handler has used up its time, as opposed to being killed or covered by a later run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub timed_out: bool,
}

/// Asks to start attempts. Repeated with the same nonce until each is granted or refused.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StartRequest {
    /// The executor's instance ID.
    #[schema(value_type = String)]
    pub executor: SmolStr,
    #[schema(value_type = String)]
    pub name: SmolStr,
    /// From 1, and higher in each new request of this instance.
    pub nonce: u64,
    /// Slots that are free beside those set aside for this request.
    pub free: u32,
    #[serde(default)]
    pub start: Vec<AttemptId>,
    /// Pulled offers that the executor has no slot for, or does not take while draining.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hand_back: Vec<AttemptId>,
    /// The executor reads a reply's `wait`. Otherwise the reply itself waits for the due time.
    #[serde(default, skip_serializing_if = "is_default")]
    pub waits: bool,
}

/// Attempts in neither list did not fit: ask for them again, with the same nonce. A request that
/// only hands back gets no reply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StartReply {
    #[serde(default)]
    pub granted: Vec<Grant>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<AttemptId>,
    /// JSON objects, as text. The items of a step have the same inputs, so a reply has them once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<String>,
    /// Only for a request that has `waits`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wait: Option<Wait>,
}

/// The grants of a reply are for a moment that is yet to come.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Wait {
    pub until: Timestamp,
    /// How far off that was when the owner read the request.
    pub ms: i64,
}

/// Leave to run a handler, once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Grant {
    pub attempt: AttemptId,
    /// From 1, for each shard.
    pub number: u32,
    pub run_id: Uuid,
    pub job: JobKey,
    #[schema(value_type = String)]
    pub handler: SmolStr,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub script: Option<Box<Script>>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub params: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scheduled_at: Option<Timestamp>,
    /// `scheduled_at` in RFC 3339, with the offset that `tz` has at that time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scheduled_local: Option<String>,
    /// The IANA name of the schedule's zone, or else the cluster's. A child has that of the job that began its chain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub tz: Option<SmolStr>,
    pub shard_index: u16,
    pub shard_total: u16,
    pub idempotency_key: String,
    pub fencing_token: u64,
    /// Cancel the handler this long after it starts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout_ms: Option<i64>,
    /// The handler must have ended within this time of sending the last heartbeat that was stored,
    /// or the request that this grant answers, whichever is later.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lease_ms: Option<i64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<Box<Parent>>,
    /// Only for an executor whose heartbeat has [`Heartbeat::steps`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<Box<GrantedStep>>,
    /// The key of the task that the run is for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<Box<str>>,
    /// The last that an earlier attempt of this shard or item saved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<Box<str>>,
    /// The names of its secrets. Only for an executor whose heartbeat has [`Heartbeat::secrets`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<String>)]
    pub secrets: Vec<SmolStr>,
    /// The attempt's span, as W3C Trace Context writes it. Absent while tracing is off.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub traceparent: Option<Box<str>>,
}

/// The step of a workflow that an attempt belongs to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct GrantedStep {
    #[schema(value_type = String)]
    pub name: SmolStr,
    /// A position in the reply's `inputs`.
    pub inputs: usize,
    /// Under `for_each`: its element of the list, as JSON text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item: Option<String>,
    /// That element's position, from 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item_index: Option<u16>,
}

/// Results, published with a `Nats-Msg-Id` until JetStream has stored them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Callback {
    /// The instance that held the attempts, also when its successor sends this.
    #[schema(value_type = String)]
    pub executor: SmolStr,
    pub results: Vec<Report>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Report {
    pub attempt: AttemptId,
    /// Of the request that asked for the attempt.
    pub nonce: u64,
    pub outcome: Outcome,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// With [`Outcome::Later`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after_ms: Option<i64>,
    /// The run has several shards, and the handler never looked at its index.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shard_ignored: bool,
    /// Of a step that has succeeded: JSON, as text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// In place of an output that is over the limit: its size.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output_bytes: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// Also when the handler was asked to stop, but completed its work.
    Succeeded,
    /// A failure that no retry would cure.
    GaveUp,
    /// The handler asks to be tried later. That spends no retry.
    Later,
    TimedOut,
    Cancelled,
    /// Stopped because the executor shut down.
    Interrupted,
    /// Stopped because the grant's lease was running out.
    Disconnected,
    /// The handler did not start and never will under this nonce, whether or not a grant came.
    HandedBack,
    #[serde(other)]
    Failed,
}

/// The app and the instance ID are in the subject.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Heartbeat {
    pub format: u32,
    #[schema(value_type = String)]
    pub name: SmolStr,
    #[serde(default)]
    pub state: ExecutorState,
    #[schema(value_type = Vec<String>)]
    pub handlers: Vec<SmolStr>,
    /// It runs the steps of workflows: it reads a grant's `step`, and reports outputs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub steps: bool,
    /// It gives a handler the secrets that its grant names, or else fails the attempt.
    #[serde(default, skip_serializing_if = "is_default")]
    pub secrets: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub labels: Labels,
    /// It takes only work that names all of its labels, and so never pulls from its app's queue.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reserved: bool,
    /// The definitions of the jobs that its code declares, without their app.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<Object>)]
    pub jobs: Vec<serde_json::Value>,
    pub slots: u32,
    pub free: u32,
    /// The highest nonce used so far.
    #[serde(default)]
    pub nonce: u64,
    /// Every attempt from the moment it is asked for until it is refused or its result is stored.
    /// One that is left out, with a nonce up to the one above, is declared lost.
    #[serde(default)]
    pub holding: Vec<AttemptId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub progress: Vec<(AttemptId, Progress)>,
    /// Earlier instances on this data directory: dead, with all the results they left now stored.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<String>)]
    pub replaces: Vec<SmolStr>,
    /// Why an executor that is `draining` cannot work, if that is not by anyone's choice.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub problem: Option<SmolStr>,
    /// From the moment that it is told to shut down: how long its handlers were given to finish.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub grace_ms: Option<i64>,
    /// Such as `rust/0.1.0`.
    #[serde(default)]
    #[schema(value_type = String)]
    pub sdk: SmolStr,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExecutorState {
    #[default]
    Online,
    /// Finishing what it holds, and taking nothing new.
    Draining,
    /// Has exited in good order.
    Stopped,
    /// Silent. Admins conclude this; no executor sends it.
    Offline,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    pub percent: u8,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub message: String,
}

/// Consecutive lines of one attempt's log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LogChunk {
    pub run_id: Uuid,
    /// The `name` of the grant's `step`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub step: Option<SmolStr>,
    /// The `item_index` of the grant's `step`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub item: Option<u16>,
    pub shard: u16,
    /// The grant's `number`.
    pub attempt: u32,
    /// How many lines of this attempt came before, so that a reader can drop a repeat.
    pub offset: u64,
    pub lines: Vec<LogLine>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct LogLine {
    pub at: Timestamp,
    #[serde(default, skip_serializing_if = "is_default")]
    pub source: LogSource,
    /// Without its line ending.
    pub text: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum LogSource {
    Stderr,
    /// A remark by the executor, such as that the log was cut.
    Executor,
    #[default]
    #[serde(other)]
    Stdout,
}

crate::display_as_serialized!(ExecutorState);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn attempt_ids_come_back_as_written_and_others_are_refused() {
        let highest = AttemptId { partition: u16::MAX, run: u64::MAX, shard: u16::MAX, serial: u32::MAX };
        assert_eq!(highest.to_string().parse(), Ok(highest));
        assert_eq!(AttemptId { partition: 3, run: 120, shard: 0, serial: 7 }.to_string(), "3-120-0-7");
        for text in
            ["", "1-2-3", "1-2-3-4-5", "1-2-3-4-", "1--3-4", "65536-2-3-4", "1-18446744073709551616-3-4", "1-é-3-4"]
        {
            assert!(text.parse::<AttemptId>().is_err(), "{text}");
        }
    }
}
