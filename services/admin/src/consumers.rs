//! Sees to it that each app has its consumer of triggers, also after one was deleted or lost.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jetjob_protocol::SmolStr;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};
use tracing::debug;

use crate::lock;
use crate::node::Node;
use crate::store::{StoreError, setup};

const LOOK_EVERY: Duration = Duration::from_millis(250);
const CHECK_EVERY: Duration = Duration::from_secs(2);
const MOST_APPS: usize = 10_000;

/// The apps of which this admin has seen a job or a heartbeat.
#[derive(Default)]
pub struct WantedApps {
    apps: Mutex<BTreeSet<SmolStr>>,
    grown: Notify,
}

impl WantedApps {
    pub fn add(&self, app: &str) {
        let mut apps = lock(&self.apps);
        if !apps.contains(app) && apps.len() < MOST_APPS {
            apps.insert(app.into());
            self.grown.notify_one();
        }
    }
}

pub async fn keep(node: Arc<Node>) {
    let mut checked: Option<(u64, Instant)> = None;
    loop {
        let has_grown = timeout(LOOK_EVERY, node.wanted_apps.grown.notified()).await.is_ok();
        // A consumer is held in memory, so a restart of NATS may have taken it.
        let connection = node.control.connection();
        if has_grown || checked.is_none_or(|(then, at)| then != connection || at.elapsed() > CHECK_EVERY) {
            let outcome = create_missing(&node).await.inspect_err(|cause| debug!("creating consumers: {cause}"));
            checked = outcome.ok().map(|()| (connection, Instant::now()));
        }
    }
}

async fn create_missing(node: &Node) -> Result<(), StoreError> {
    let mut missing = lock(&node.wanted_apps.apps).clone();
    // An executor's app comes first, and is never crowded out by those of jobs.
    let roster = node.roster();
    missing.extend(roster.apps.keys().cloned());
    if !missing.is_empty() {
        for app in setup::consumers(&node.control).await? {
            missing.remove(app.as_str());
        }
    }
    let (urgent, rest): (Vec<_>, Vec<_>) = missing.into_iter().partition(|app| roster.apps.contains_key(app));
    for app in urgent.into_iter().chain(rest) {
        setup::create_consumer(&node.control, &app).await?;
    }
    Ok(())
}
