//! Sees to it that each app with executors has its consumer of triggers, also after one was deleted or lost.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use async_nats::jetstream::consumer::{self, AckPolicy, DeliverPolicy};
use jetjob_engine::presence::Member;
use jetjob_jetstream::subjects::{self, TRIGGERS_STREAM};
use jetjob_jetstream::{Store, StoreError};
use jetjob_protocol::wire::ExecutorState;
use jetjob_protocol::{SmolStr, Timestamp};
use serde::de::IgnoredAny;
use serde_json::json;
use tokio::time::{Instant, timeout};
use tracing::debug;

use crate::scheduler::Scheduler;

const LOOK_EVERY: Duration = Duration::from_millis(250);
/// A new consumer starts this far back, for triggers sent while it was being made.
const TRIGGERS_BACK: u64 = 256;
const CHECK_EVERY: Duration = Duration::from_secs(2);

pub async fn keep(scheduler: Arc<Scheduler>) {
    let (mut roster, mut checked) = (scheduler.heartbeats.watch_roster(), None::<(_, Instant)>);
    loop {
        let _ = timeout(LOOK_EVERY, roster.changed()).await;
        // A consumer is held in memory, so a restart of NATS may have taken it.
        let state = (scheduler.control.connection(), apps_with(&scheduler, is_there));
        if checked.as_ref().is_none_or(|(then, at)| *then != state || at.elapsed() > CHECK_EVERY) {
            let outcome = create_missing(&scheduler, state.1.clone()).await;
            let outcome = outcome.inspect_err(|cause| debug!("creating consumers: {cause}"));
            checked = outcome.ok().map(|()| (state, Instant::now()));
        }
    }
}

fn is_there(member: &Member) -> bool {
    !matches!(member.state(), ExecutorState::Offline | ExecutorState::Stopped)
}

fn apps_with(scheduler: &Scheduler, is_wanted: impl Fn(&Member) -> bool) -> BTreeSet<SmolStr> {
    let roster = scheduler.heartbeats.roster();
    roster.apps.iter().filter(|(_, members)| members.iter().any(&is_wanted)).map(|(app, _)| app.clone()).collect()
}

async fn create_missing(scheduler: &Scheduler, mut missing: BTreeSet<SmolStr>) -> Result<(), StoreError> {
    let mut refused = BTreeSet::new();
    if !missing.is_empty() {
        for app in consumers(&scheduler.control).await? {
            missing.remove(app.as_str());
        }
    }
    for app in missing {
        match create_consumer(&scheduler.control, &app).await {
            Err(cause @ StoreError::Refused { .. }) if !cause.is_passing() => drop(refused.insert(app)),
            outcome => outcome?,
        }
    }
    *scheduler.unqueued_apps.lock() = refused;
    Ok(())
}

/// Of the apps that have no jobs, and no executor that was heard since `horizon`.
pub async fn delete_unused_consumers(
    scheduler: &Scheduler,
    with_jobs: Vec<String>,
    horizon: Timestamp,
) -> Result<(), StoreError> {
    let consumers = consumers(&scheduler.bulk).await?;
    if scheduler.heartbeats.known_roster().is_none() {
        return Ok(());
    }
    let mut used =
        apps_with(scheduler, |member| is_there(member) || scheduler.clock.time_of(member.stored_at) >= horizon);
    used.extend(with_jobs.into_iter().map(SmolStr::from));
    for app in consumers.iter().filter(|app| !used.contains(app.as_str())) {
        scheduler.bulk.api::<IgnoredAny>(&format!("CONSUMER.DELETE.{TRIGGERS_STREAM}.{app}"), &json!({})).await?;
    }
    Ok(())
}

/// The apps that have a consumer of triggers.
async fn consumers(store: &Store) -> Result<Vec<String>, StoreError> {
    #[derive(serde::Deserialize)]
    struct Names {
        total: usize,
        consumers: Option<Vec<String>>,
    }
    let mut names = Vec::new();
    loop {
        let page: Names =
            store.api(&format!("CONSUMER.NAMES.{TRIGGERS_STREAM}"), &json!({"offset": names.len()})).await?;
        let Some(more) = page.consumers.filter(|more| !more.is_empty()) else { return Ok(names) };
        names.extend(more);
        if names.len() >= page.total {
            return Ok(names);
        }
    }
}

/// It takes no acknowledgements: an owner repeats what stays unstarted.
async fn create_consumer(store: &Store, app: &str) -> Result<(), StoreError> {
    let last = store.extent(TRIGGERS_STREAM).await?.last;
    let config = consumer::Config {
        durable_name: Some(app.into()),
        filter_subject: subjects::trigger(app),
        deliver_policy: DeliverPolicy::ByStartSequence { start_sequence: last.saturating_sub(TRIGGERS_BACK) + 1 },
        ack_policy: AckPolicy::None,
        max_deliver: -1,
        max_ack_pending: -1,
        max_waiting: 100_000,
        memory_storage: true,
        ..Default::default()
    };
    let request = json!({"stream_name": TRIGGERS_STREAM, "config": config, "action": "create"});
    store.api::<IgnoredAny>(&format!("CONSUMER.CREATE.{TRIGGERS_STREAM}.{app}"), &request).await.map(drop)
}
