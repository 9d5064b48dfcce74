//! The zone rules by which a partition reads its cron schedules. They are in the journal, so that every owner
//! finds the same ticks, whatever rules it was built with.

use std::collections::BTreeMap;

use jetjob_protocol::SmolStr;
use jetjob_schedule::Tz;
use serde::{Deserialize, Serialize};

use super::local::Local;
use crate::fact::ZoneRules;
use crate::upgrade::rules_of_format_1;

/// By the zone's name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Zones {
    pub(crate) recorded: BTreeMap<SmolStr, ZoneRules>,
    #[serde(skip)]
    read: Local<BTreeMap<SmolStr, Tz>>,
}

impl Zones {
    pub fn is_empty(&self) -> bool {
        self.recorded.is_empty()
    }

    pub(crate) fn set(&mut self, zone: &SmolStr, rules: &ZoneRules) {
        self.recorded.insert(zone.clone(), rules.clone());
        self.read.0 = None;
    }

    /// The zone with the partition's rules in place of the built-in ones.
    pub(crate) fn apply_to(&mut self, zone: Tz) -> Tz {
        let read = || match self.recorded.get(zone.name()) {
            Some(rules) => zone.with_offsets(rules.offsets.iter().copied()),
            None => rules_of_format_1(zone),
        };
        *self.read.0.get_or_insert_default().entry(SmolStr::new_static(zone.name())).or_insert_with(read)
    }
}
