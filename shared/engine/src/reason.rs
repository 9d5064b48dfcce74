//! Reasons as the journal and snapshots hold them: a code and arguments, and no text.

use std::sync::Arc;

use jetjob_api::Routing;
use jetjob_job::Route;
use jetjob_messages::{Code, Reason, Selection, Why};

/// Its JSON is defined in the upgrade module, since it differs between formats.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredReason {
    pub code: Code,
    pub why: Arc<Why>,
}

impl From<Why> for StoredReason {
    fn from(why: Why) -> Self {
        Self { code: why.code(), why: Arc::new(why) }
    }
}

impl StoredReason {
    pub fn view(&self) -> Reason {
        Reason::new(Why::clone(&self.why))
    }
}

/// Why an attempt went where it did. Its JSON is defined in the upgrade module too.
#[derive(Clone, Debug, PartialEq)]
pub struct StoredRouting {
    pub route: Route,
    pub selection: Selection,
}

impl StoredRouting {
    pub fn view(&self) -> Routing {
        Routing::new(self.route, self.selection.clone())
    }
}
