//! Short forms for the four facts that nearly every run has. They make the journal a quarter of the size.
//!
//! A short form is a JSON array, and any other fact is an object or a word. A run's number, a token and a due time are
//! written as the difference from the last one of their kind in the same entry.

use std::fmt;
use std::sync::Arc;

use jetjob_api::Status;
use jetjob_format::whole;
use jetjob_protocol::wire::AttemptId;
use jetjob_protocol::{JobKey, Timestamp};
use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeSeed, Error, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::fact::{Created, Ending, Fact, Holder, Source, Start};
use crate::ids::tick_id;
use crate::reason::StoredRouting;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Kind {
    /// A run for a tick: its number, job and due time.
    Tick,
    /// First attempts: their partition, holder and routing, and for each its run, token and revision.
    Start,
    /// A first attempt has succeeded: its partition, run and message.
    Done,
    /// The run has succeeded.
    Ok,
}

#[derive(Deserialize)]
struct Routing(#[serde(deserialize_with = "whole")] Option<Arc<StoredRouting>>);

/// What the differences count from.
#[derive(Debug, Default)]
pub(crate) struct Last {
    run: u64,
    token: u64,
    due: u64,
}

fn difference(last: &mut u64, next: u64) -> i64 {
    next.wrapping_sub(std::mem::replace(last, next)) as i64
}

fn add(last: &mut u64, difference: i64) -> u64 {
    *last = last.wrapping_add_signed(difference);
    *last
}

fn first_attempt(partition: u16, run: u64) -> AttemptId {
    AttemptId { partition, run, shard: 0, serial: 0 }
}

impl Last {
    pub fn write(&mut self, fact: &Fact, out: &mut Vec<u8>) -> serde_json::Result<()> {
        let Self { run: last_run, token: last_token, due: last_due } = self;
        match fact {
            Fact::Created(Created {
                run,
                id,
                job,
                due: Some(due),
                shards: 1,
                source: Source::Schedule,
                origin: None,
            }) => {
                debug_assert_eq!(*id, tick_id(job, *due));
                let (run, due) = (difference(last_run, *run), difference(last_due, due.0 as u64));
                serde_json::to_writer(out, &(Kind::Tick, run, job, due))
            }
            Fact::Started { holder, routing, attempts }
                if let Some(partition) = attempts.first().map(|start| start.attempt.partition)
                    && attempts.iter().all(|start| start.attempt == first_attempt(partition, start.attempt.run)) =>
            {
                let starts = Vec::from_iter(attempts.iter().map(|start| {
                    (difference(last_run, start.attempt.run), difference(last_token, start.token), start.revision)
                }));
                serde_json::to_writer(out, &(Kind::Start, partition, holder, routing, starts))
            }
            Fact::Finished {
                attempt: AttemptId { partition, run, shard: 0, serial: 0 },
                ending:
                    Ending {
                        status: Status::Succeeded,
                        reason: None,
                        message,
                        shard_ignored: false,
                        late_success: false,
                        output: None,
                    },
                retry_at: None,
            } => serde_json::to_writer(out, &(Kind::Done, partition, difference(last_run, *run), message)),
            Fact::Ended { run, status: Status::Succeeded, reason: None, children: None } => {
                serde_json::to_writer(out, &(Kind::Ok, difference(last_run, *run)))
            }
            _ => serde_json::to_writer(out, fact),
        }
    }
}

/// Reads a list of facts, each in either form.
pub(crate) fn read_facts<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Fact>, D::Error> {
    struct Facts;

    impl<'de> Visitor<'de> for Facts {
        type Value = Vec<Fact>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a list of facts")
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Vec<Fact>, A::Error> {
            let (mut last, mut facts) = (Last::default(), Vec::new());
            while let Some(fact) = list.next_element_seed(&mut last)? {
                facts.push(fact);
            }
            Ok(facts)
        }
    }
    from.deserialize_seq(Facts)
}

impl<'de> DeserializeSeed<'de> for &mut Last {
    type Value = Fact;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<Fact, D::Error> {
        from.deserialize_any(self)
    }
}

fn next<'de, T: Deserialize<'de>, A: SeqAccess<'de>>(parts: &mut A) -> Result<T, A::Error> {
    parts.next_element()?.ok_or_else(|| A::Error::custom("a short fact lacks a part"))
}

impl<'de> Visitor<'de> for &mut Last {
    type Value = Fact;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a fact")
    }

    fn visit_str<E: Error>(self, word: &str) -> Result<Fact, E> {
        Fact::deserialize(word.into_deserializer())
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Fact, A::Error> {
        Fact::deserialize(MapAccessDeserializer::new(fields))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut parts: A) -> Result<Fact, A::Error> {
        let parts = &mut parts;
        Ok(match next(parts)? {
            Kind::Tick => {
                let (run, job): (u64, JobKey) = (add(&mut self.run, next(parts)?), next(parts)?);
                let due = Timestamp(add(&mut self.due, next(parts)?) as i64);
                let id = tick_id(&job, due);
                Fact::Created(Created {
                    run,
                    id,
                    job,
                    due: Some(due),
                    shards: 1,
                    source: Source::Schedule,
                    origin: None,
                })
            }
            Kind::Start => {
                let (partition, holder, Routing(routing)): (u16, Arc<Holder>, _) =
                    (next(parts)?, next(parts)?, next(parts)?);
                let start = |(run, token, revision)| Start {
                    attempt: first_attempt(partition, add(&mut self.run, run)),
                    token: add(&mut self.token, token),
                    revision,
                };
                Fact::Started { holder, routing, attempts: next::<Vec<_>, _>(parts)?.into_iter().map(start).collect() }
            }
            Kind::Done => {
                let attempt = first_attempt(next(parts)?, add(&mut self.run, next(parts)?));
                let ending = Ending { message: next(parts)?, ..Ending::new(Status::Succeeded, None) };
                Fact::Finished { attempt, ending, retry_at: None }
            }
            Kind::Ok => {
                let run = add(&mut self.run, next(parts)?);
                Fact::Ended { run, status: Status::Succeeded, reason: None, children: None }
            }
        })
    }
}
