//! What each app uses, and where that is more than its share, as of a moment ago.

use std::collections::BTreeMap;
use std::sync::Arc;

use jetjob_api::Usage;
use jetjob_messages::Excess;
use parking_lot::Mutex;

#[derive(Clone, Debug, Default)]
pub struct Share {
    pub usage: Usage,
    pub excesses: Vec<Excess>,
}

/// By app.
#[derive(Default)]
pub struct Shares(pub(crate) Mutex<Option<Arc<BTreeMap<String, Share>>>>);

impl Shares {
    /// `None` until this admin has had a first look.
    pub fn known(&self) -> Option<Arc<BTreeMap<String, Share>>> {
        self.0.lock().clone()
    }

    pub fn of(&self, app: &str) -> Share {
        self.known().and_then(|shares| shares.get(app).cloned()).unwrap_or_default()
    }
}
