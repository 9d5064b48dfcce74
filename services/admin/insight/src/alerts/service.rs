use std::sync::Arc;

use jetjob_admin_control::Control;
use jetjob_jetstream::Collection;
use jetjob_jetstream::subjects::ALERTS_BUCKET;
use jetjob_protocol::Period;

use super::raised::{Cursor, Raised};

/// What the watcher, the deliveries and the list of open alerts share.
pub struct Alerts {
    /// Where people reach the console, with no slash at its end.
    pub public_url: String,
    pub(super) remind_after: Period,
    pub(super) control: Arc<Control>,
    pub(super) raised: Collection<Raised>,
    pub(super) cursor: Collection<Cursor>,
}

impl Alerts {
    pub fn new(control: Arc<Control>, public_url: String, remind_after: Period) -> Self {
        let raised = Collection::new(&control.store, ALERTS_BUCKET, "alert");
        let cursor = Collection::new(&control.store, ALERTS_BUCKET, "read");
        Self { public_url, remind_after, control, raised, cursor }
    }
}
