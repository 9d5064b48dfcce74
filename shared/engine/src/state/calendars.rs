//! The calendars by which a partition reads its schedules. They are in the journal, so that every owner finds the same
//! ticks.

use std::collections::BTreeMap;
use std::sync::Arc;

use jetjob_job::Calendar;
use jetjob_protocol::SmolStr;
use jetjob_schedule::Workdays;
use serde::{Deserialize, Serialize};

use super::local::Local;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Calendars {
    pub by_name: BTreeMap<SmolStr, Arc<Calendar>>,
    #[serde(skip)]
    read: Local<BTreeMap<SmolStr, Arc<Workdays>>>,
}

impl Calendars {
    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    pub(super) fn set(&mut self, name: &SmolStr, calendar: Option<&Arc<Calendar>>) {
        self.by_name.remove(name);
        self.by_name.extend(calendar.map(|calendar| (name.clone(), calendar.clone())));
        self.read.0 = None;
    }

    /// One that is absent covers no day.
    pub(super) fn workdays(&mut self, name: &SmolStr) -> Arc<Workdays> {
        let read = || Arc::new(self.by_name.get(name).map(|calendar| calendar.workdays()).unwrap_or_default());
        self.read.0.get_or_insert_default().entry(name.clone()).or_insert_with(read).clone()
    }
}
