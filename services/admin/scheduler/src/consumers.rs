//! Sees to it that each app with executors has its consumer of triggers, also after one was deleted or lost.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jetjob_engine::presence::Member;
use jetjob_protocol::subjects::TRIGGERS_STREAM;
use jetjob_protocol::wire::ExecutorState;
use jetjob_protocol::{SmolStr, Timestamp};
use serde::de::IgnoredAny;
use tokio::time::{Instant, timeout};
use tracing::debug;

use crate::node::Node;
use crate::store::{StoreError, setup};

const LOOK_EVERY: Duration = Duration::from_millis(250);
const CHECK_EVERY: Duration = Duration::from_secs(2);

pub async fn keep(node: Arc<Node>) {
    let (mut roster, mut checked) = (node.roster.subscribe(), None::<(_, Instant)>);
    loop {
        let _ = timeout(LOOK_EVERY, roster.changed()).await;
        // A consumer is held in memory, so a restart of NATS may have taken it.
        let state = (node.control.connection(), apps_with(&node, is_there));
        if checked.as_ref().is_none_or(|(then, at)| *then != state || at.elapsed() > CHECK_EVERY) {
            let outcome = create_missing(&node, state.1.clone()).await;
            let outcome = outcome.inspect_err(|cause| debug!("creating consumers: {cause}"));
            checked = outcome.ok().map(|()| (state, Instant::now()));
        }
    }
}

fn is_there(member: &Member) -> bool {
    !matches!(member.state(), ExecutorState::Offline | ExecutorState::Stopped)
}

fn apps_with(node: &Node, is_wanted: impl Fn(&Member) -> bool) -> BTreeSet<SmolStr> {
    let roster = node.roster();
    roster.apps.iter().filter(|(_, members)| members.iter().any(&is_wanted)).map(|(app, _)| app.clone()).collect()
}

async fn create_missing(node: &Node, mut missing: BTreeSet<SmolStr>) -> Result<(), StoreError> {
    if !missing.is_empty() {
        for app in setup::consumers(&node.control).await? {
            missing.remove(app.as_str());
        }
    }
    for app in missing {
        setup::create_consumer(&node.control, &app).await?;
    }
    Ok(())
}

/// Of the apps that have no jobs, and no executor that was heard since `horizon`.
pub async fn delete_unused(node: &Node, with_jobs: Vec<String>, horizon: Timestamp) -> Result<(), StoreError> {
    let consumers = setup::consumers(&node.bulk).await?;
    if node.roster.borrow().is_none() {
        return Ok(());
    }
    let mut used = apps_with(node, |member| is_there(member) || node.time_of(member.stored_at) >= horizon);
    used.extend(with_jobs.into_iter().map(SmolStr::from));
    for app in consumers.iter().filter(|app| !used.contains(app.as_str())) {
        node.bulk
            .api::<IgnoredAny>(&format!("CONSUMER.DELETE.{TRIGGERS_STREAM}.{app}"), &serde_json::json!({}))
            .await?;
    }
    Ok(())
}
