//! Stores the results, heartbeats and logs of apps that have a NATS account of their own.
//!
//! A stream obeys any writer's headers, and has one table of dedup IDs for all. So `nats/apps.conf` leads apps here,
//! and only their payloads go on. Every admin stores every message, since a frozen one would swallow its share.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use async_nats::header::NATS_MESSAGE_ID;
use async_nats::{HeaderMap, Message};
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use jetjob_admin_clock::Clock;
use jetjob_engine::presence::Roster;
use jetjob_jetstream::{Store, StoreError, subjects};
use jetjob_protocol::wire::HEARTBEAT_EVERY_MS;
use jetjob_protocol::{SmolStr, check_name};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use sha2::{Digest, Sha256};
use tokio::sync::watch;
use tokio::time::sleep;
use tracing::debug;

const PREFIX: &str = "jetjob.relay.";
/// The real sequence would tell how much other apps write.
const ACKNOWLEDGEMENT: &str = r#"{"stream":"JETJOB","seq":1}"#;
/// What one app may have on its way to one stream. More is dropped, and sent again.
const SHARE_BYTES: usize = 16 << 20;
const MESSAGE_BYTES: usize = 2048;
const MARK_EVERY: Duration = Duration::from_millis(500);
/// Well within every dedup window, and within the silence that makes an executor offline.
const STALE_AFTER_MS: i64 = 3000;
pub const HEARTBEAT_EVERY: Duration = Duration::from_millis(HEARTBEAT_EVERY_MS as u64);
const SAMPLE_EVERY: Duration = Duration::from_secs(10);
/// NATS puts this on a message that crosses from one account into another.
const FROM_ANOTHER_ACCOUNT: &str = "Nats-Request-Info";

pub struct Relay {
    /// A connection of its own, so that an app's flood holds up no claim.
    pub store: Store,
    clock: Clock,
    /// A message bears no time, so the admin sends itself marks. What arrives after one was sent after it.
    marked_at: AtomicI64,
    /// Apps that have an account, and still write straight to the streams.
    pub bypassing: Mutex<BTreeSet<SmolStr>>,
}

impl Relay {
    pub fn new(store: Store, clock: Clock) -> Self {
        Self { store, clock, marked_at: AtomicI64::new(0), bypassing: Mutex::default() }
    }

    /// Whether what arrives now was sent a moment ago, and not before a freeze or a backlog.
    pub fn is_current(&self, mono: i64) -> bool {
        mono - self.marked_at.load(Ordering::Relaxed) < STALE_AFTER_MS
    }
}

pub async fn serve(relay: &Relay, admin: &str, roster: watch::Receiver<Option<Arc<Roster>>>) {
    let mark = format!("{PREFIX}mark.{admin}");
    let marking = async {
        loop {
            let _ = relay.store.publish(&mark, relay.clock.local_time().mono.to_string()).await;
            sleep(MARK_EVERY).await;
        }
    };
    tokio::select! {
        biased;
        _ = pass_on(relay, &mark) => {}
        _ = marking => {}
        _ = sample_bypassing(relay, roster) => {}
    }
}

async fn pass_on(relay: &Relay, mark: &str) -> Result<(), StoreError> {
    let mut arrivals = relay.store.subscribe(format!("{PREFIX}>")).await?;
    let (mut storing, mut shares) = (FuturesUnordered::new(), FxHashMap::<SmolStr, usize>::default());
    loop {
        tokio::select! {
            message = arrivals.next() => {
                let message = message.ok_or(StoreError::Disconnected)?;
                if &*message.subject == mark {
                    relay.marked_at.store(serde_json::from_slice(&message.payload).unwrap_or(0), Ordering::Relaxed);
                } else if let Some(share) = share_of(&message.subject)
                    && relay.is_current(relay.clock.local_time().mono)
                    && let used = shares.entry(share.clone()).or_default()
                    && *used < SHARE_BYTES
                {
                    let bytes = message.length + MESSAGE_BYTES;
                    *used += bytes;
                    // One that tokio made yield could be overtaken by the next.
                    storing.push(tokio::task::unconstrained(store(&relay.store, message)).map(move |()| (share, bytes)));
                }
            }
            Some((share, bytes)) = storing.next() => {
                if let Some(used) = shares.remove(&share).filter(|used| *used > bytes) {
                    shares.insert(share, used - bytes);
                }
            }
        }
    }
}

/// The kind and the app, if this is a subject that an app stores on.
fn share_of(subject: &str) -> Option<SmolStr> {
    let (share, last) = subject.strip_prefix(PREFIX)?.rsplit_once('.')?;
    let (kind, app) = share.split_once('.')?;
    (matches!(kind, "callback" | "heartbeat" | "log") && check_name(app).and(check_name(last)).is_ok())
        .then(|| share.into())
}

/// A failure gets no answer: only the first counts, and another admin may succeed.
async fn store(store: &Store, Message { subject, reply, headers, payload, .. }: Message) {
    let subject = format!("jetjob.{}", &subject[PREFIX.len()..]);
    // Every admin must arrive at the same ID, also for a message that has none.
    let given = headers.as_ref().and_then(|headers| headers.get(NATS_MESSAGE_ID));
    let id = given.map(|id| id.as_str()).or(reply.as_deref()).map_or(&payload[..], str::as_bytes);
    let id = hex::encode(&Sha256::new().chain_update(&subject).chain_update(" ").chain_update(id).finalize()[..16]);
    let mut headers = HeaderMap::new();
    headers.insert(NATS_MESSAGE_ID, id);
    match (store.store(subject, headers, payload).await, reply) {
        (Ok(_), Some(reply)) => drop(store.publish(reply.to_string(), ACKNOWLEDGEMENT).await),
        (Ok(_), None) => {}
        (Err(cause), _) => debug!("relaying: {cause}"),
    }
}

/// A stream drops the header that tells, so this listens in for a while, now and then.
async fn sample_bypassing(relay: &Relay, mut roster: watch::Receiver<Option<Arc<Roster>>>) -> Result<(), StoreError> {
    loop {
        let _ = roster.wait_for(|roster| roster.as_ref().is_some_and(|roster| !roster.apps.is_empty())).await;
        let beats = relay.store.subscribe(subjects::heartbeat("*", "*")).await?;
        let apps = beats.take_until(sleep(2 * HEARTBEAT_EVERY)).filter_map(|beat| {
            let is_foreign = beat.headers.is_some_and(|headers| headers.get(FROM_ANOTHER_ACCOUNT).is_some());
            std::future::ready(beat.subject.split('.').nth(2).filter(|_| is_foreign).map(SmolStr::from))
        });
        let apps = apps.collect().await;
        *relay.bypassing.lock() = apps;
        sleep(SAMPLE_EVERY).await;
    }
}
