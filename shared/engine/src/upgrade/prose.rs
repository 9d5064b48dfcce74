//! Format 1 stores reasons as English prose. Format 2 stores their arguments.
//!
//! Prose is read into the `Prose` variants, and those are written as format 1 wrote them. So a partition at level 1
//! only has to turn each new fact into prose, and its snapshots follow.

use std::sync::Arc;

use jetjob_job::Route;
use jetjob_messages::{Choice, Code, Lang, PassedOver, Selection, Why};
use jetjob_protocol::SmolStr;
use serde::de::Error;
use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::fact::Fact;
use crate::reason::{StoredReason, StoredRouting};

/// Makes the fact one that an admin of format 1 reads.
pub(crate) fn turn_into_prose(fact: &mut Fact) {
    let reason = |reason: &mut StoredReason| *reason = as_prose(&reason.why).into();
    match fact {
        Fact::Skipped(skip) => reason(&mut skip.reason),
        Fact::Stopping { reason: stop, .. } => reason(stop),
        Fact::Ended { reason: end, .. } => end.iter_mut().for_each(reason),
        Fact::Finished { ending, .. } | Fact::Corrected { ending, .. } => ending.reason.iter_mut().for_each(reason),
        Fact::Routed { target, .. } => routing_into_prose(&mut target.routing),
        Fact::Started { routing, .. } => routing.iter_mut().for_each(routing_into_prose),
        _ => {}
    }
}

fn as_prose(why: &Why) -> Why {
    Why::Prose { code: why.code(), message: why.text(Lang::En) }
}

fn routing_into_prose(routing: &mut Arc<StoredRouting>) {
    let selection = &mut Arc::make_mut(routing).selection;
    let (why, considered) = (selection.choice.text(Lang::En), selection.considered_text(Lang::En));
    *selection = selection_of_prose(why, considered, selection.passed_over_text(Lang::En));
}

fn selection_of_prose(why: String, considered: Vec<SmolStr>, passed_over: Vec<String>) -> Selection {
    let passed_over = passed_over.into_iter().map(PassedOver::Prose).collect();
    Selection { considered, passed_over, ..Selection::new(Choice::Prose(why)) }
}

/// A run's reason, from that of one of its shards. Prose stays prose: the run's end was stored in that form, and
/// would be recorded again if it seemed to differ.
pub(crate) fn reason_in_shard(shard: usize, reason: &StoredReason) -> StoredReason {
    let why = Why::InShard { shard, why: Box::new(Why::clone(&reason.why)) };
    if matches!(*reason.why, Why::Prose { .. }) { as_prose(&why) } else { why }.into()
}

impl Serialize for StoredReason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("code", &self.code)?;
        match &*self.why {
            Why::Prose { message, .. } => map.serialize_entry("message", message)?,
            why => map.serialize_entry("why", why)?,
        }
        map.end()
    }
}

impl Serialize for StoredRouting {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("route", &self.route)?;
        if let Choice::Prose(why) = &self.selection.choice {
            map.serialize_entry("why", why)?;
            map.serialize_entry("considered", &self.selection.considered)?;
            if !self.selection.passed_over.is_empty() {
                map.serialize_entry("passed_over", &self.selection.passed_over_text(Lang::En))?;
            }
        } else {
            map.serialize_entry("selection", &self.selection)?;
        }
        map.end()
    }
}

/// The fields of both formats. An `untagged` enum would hide an unknown field from the strict reader.
#[derive(Deserialize)]
struct ReasonFields {
    code: Code,
    why: Option<Arc<Why>>,
    message: Option<String>,
}

#[derive(Deserialize)]
struct RoutingFields {
    route: Route,
    selection: Option<Selection>,
    why: Option<String>,
    considered: Option<Vec<SmolStr>>,
    passed_over: Option<Vec<String>>,
}

impl<'de> Deserialize<'de> for StoredReason {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match ReasonFields::deserialize(deserializer)? {
            ReasonFields { code, why: Some(why), message: None } if why.code() == code => Ok(Self { code, why }),
            ReasonFields { code, why: None, message: Some(message) } => Ok(Why::Prose { code, message }.into()),
            _ => Err(D::Error::custom("a reason has either a message, or a `why` that fits its code")),
        }
    }
}

impl<'de> Deserialize<'de> for StoredRouting {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let fields = RoutingFields::deserialize(deserializer)?;
        let selection = match (fields.selection, fields.why, fields.considered, fields.passed_over) {
            (Some(selection), None, None, None) => selection,
            (None, Some(why), Some(considered), others) => {
                selection_of_prose(why, considered, others.unwrap_or_default())
            }
            _ => return Err(D::Error::custom("a routing has either a selection, or `why` and `considered`")),
        };
        Ok(Self { route: fields.route, selection })
    }
}
