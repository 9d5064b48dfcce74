//! Spans and their IDs. An ID follows from the run, so a new owner goes on with the same trace.

use std::fmt;
use std::str::FromStr;

use jetjob_protocol::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

/// W3C Trace Context takes so many of a trace ID's last bits to be random.
const RANDOM_BITS: u32 = 56;

/// A span's place in a trace, written as the header `traceparent` of W3C Trace Context.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TraceParent {
    pub trace: u128,
    pub span: u64,
    pub is_sampled: bool,
}

/// Which runs are traced.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sampler {
    /// From 0 to 1.
    pub share: f64,
    /// A run with a parent does as that did, whatever the share.
    pub follows_parent: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Tracer {
    /// A tick's run has the same ID in every cluster that has its job, and they may share a collector.
    pub cluster: Uuid,
    pub sampler: Sampler,
}

/// One that has ended.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub id: TraceParent,
    pub parent: Option<u64>,
    /// It is a whole run.
    pub is_entry: bool,
    pub name: String,
    pub start: Timestamp,
    pub end: Timestamp,
    pub error: Option<String>,
    pub attributes: Vec<(&'static str, Attribute)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Attribute {
    Text(String),
    Number(i64),
}

/// What sets a span apart from the others of its run.
#[derive(Clone, Copy)]
pub(crate) enum Part {
    /// With the time at which it was reopened, if it was.
    Run(Option<Timestamp>),
    /// Its place, and when it began.
    Step(u16, Option<Timestamp>),
    /// This and the next by the attempt's fencing token.
    Wait(u64),
    Attempt(u64),
}

impl Tracer {
    pub(crate) fn id(&self, run: Uuid, parent: Option<TraceParent>, part: Part) -> TraceParent {
        let own = Uuid::new_v5(&self.cluster, run.as_bytes());
        let trace = parent.map_or(own.as_u128(), |parent| parent.trace);
        let is_in_share = (trace % (1 << RANDOM_BITS)) < (self.sampler.share * (1u64 << RANDOM_BITS) as f64) as u128;
        let is_sampled = parent.filter(|_| self.sampler.follows_parent).map_or(is_in_share, |it| it.is_sampled);
        let time = |at: Option<Timestamp>| at.map_or(0, |at| at.0 as u64);
        let distinction = match part {
            Part::Run(at) => [0, 0, time(at)],
            Part::Step(place, at) => [1, place.into(), time(at)],
            Part::Wait(token) => [2, 0, token],
            Part::Attempt(token) => [3, 0, token],
        };
        // This half of a UUID has a bit that is always set, and an ID must not be zero.
        let (_, span) = Uuid::new_v5(&own, distinction.map(u64::to_be_bytes).as_flattened()).as_u64_pair();
        TraceParent { trace, span, is_sampled }
    }
}

impl fmt::Display for TraceParent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "00-{:032x}-{:016x}-{:02x}", self.trace, self.span, u8::from(self.is_sampled))
    }
}

impl FromStr for TraceParent {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut parts = text.split('-');
        let mut next = |digits: usize| {
            let is_hex = |part: &&str| part.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
            u128::from_str_radix(parts.next().filter(|part| part.len() == digits).filter(is_hex)?, 16).ok()
        };
        match [2, 32, 16, 2].map(&mut next) {
            // A later version may have more parts.
            [Some(version @ ..0xff), Some(trace @ 1..), Some(span @ 1..), Some(flags)]
                if version > 0 || parts.next().is_none() =>
            {
                Ok(Self { trace, span: span as u64, is_sampled: flags & 1 == 1 })
            }
            _ => Err("not a traceparent"),
        }
    }
}

impl TryFrom<String> for TraceParent {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<TraceParent> for String {
    fn from(parent: TraceParent) -> Self {
        parent.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEADER: &str = "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01";

    #[test]
    fn a_header_is_read_as_the_standard_says() {
        let read = |text: &str| text.parse::<TraceParent>().map(String::from).ok();
        for same in [HEADER.into(), format!("01{}-more", &HEADER[2..]), HEADER.replace("-01", "-03")] {
            assert_eq!(read(&same).as_deref(), Some(HEADER), "{same}");
        }
        for (old, new) in [("00-", "ff-"), ("0af", "0AF"), ("0af", "+af"), ("-01", "-01-x"), ("-01", ""), ("b7", "b")] {
            assert_eq!(read(&HEADER.replace(old, new)), None, "{new}");
        }
        for part in [&HEADER[3..35], &HEADER[36..52]] {
            assert_eq!(read(&HEADER.replace(part, &"0".repeat(part.len()))), None);
        }
    }

    #[test]
    fn a_share_of_runs_is_sampled_unless_a_parent_decides() {
        let sampled = |share, follows_parent, parent: Option<TraceParent>| {
            let tracer = Tracer { cluster: Uuid::nil(), sampler: Sampler { share, follows_parent } };
            (0..1000).filter(|run| tracer.id(Uuid::from_u128(*run), parent, Part::Run(None)).is_sampled).count()
        };
        assert_eq!((sampled(0.0, true, None), sampled(1.0, true, None)), (0, 1000));
        assert!((200..300).contains(&sampled(0.25, true, None)));
        let (yes, no) = (HEADER.parse().ok(), HEADER.replace("-01", "-00").parse().ok());
        assert_eq!([sampled(0.0, true, yes), sampled(1.0, true, no), sampled(1.0, false, no)], [1000, 0, 1000]);
    }

    #[test]
    fn two_clusters_give_one_tick_different_traces() {
        let sampler = Sampler { share: 1.0, follows_parent: true };
        let trace = |cluster| Tracer { cluster, sampler }.id(Uuid::nil(), None, Part::Run(None)).trace;
        assert_ne!(trace(Uuid::nil()), trace(Uuid::max()));
    }
}
