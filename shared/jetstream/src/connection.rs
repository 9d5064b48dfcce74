//! A connection that is used only while it leads to the right cluster.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_nats::{Client, HeaderMap, Message, StatusCode, Subscriber};
use bytes::Bytes;
use jetjob_connect::{Link, NatsOptions, Objections};
use jetjob_protocol::WIRE;
use jetjob_protocol::limits::LIST_BYTES;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::watch;
use tokio::time::{Instant, timeout};
use tracing::{error, info};
use uuid::Uuid;

use crate::error::{RETRY_PAUSE, StoreError, code, read_reply};
use crate::message::to_json;
use crate::refusals::{Refusal, Refusals};
use crate::requests::{Listener, Requests};
use crate::subjects::{CLUSTER_KEY, META_BUCKET, bucket_stream, bucket_subject};

/// A replicated bucket looks absent for a moment after a restart of its servers.
const ABSENT_FOR: Duration = Duration::from_secs(5);
const TRY_ELSEWHERE_EVERY: Duration = Duration::from_secs(2);
/// Room for a message's headers, or for what wraps it.
const ENVELOPE_BYTES: usize = 4 << 10;

#[derive(Clone)]
pub struct Store {
    inner: Arc<Inner>,
    pub(super) patience: Duration,
}

struct Inner {
    link: Link,
    requests: Requests,
    shared: Arc<Shared>,
    /// The number of the connection that is known to lead to the cluster.
    verified: AtomicU64,
    verifying: tokio::sync::Mutex<()>,
    doubt: Mutex<Option<Doubt>>,
}

/// What all the connections of one process know.
pub(crate) struct Shared {
    cluster: OnceLock<Uuid>,
    pub level: watch::Sender<u32>,
    pub malformed: AtomicU64,
    pub refusals: Refusals,
    objections: Mutex<Vec<Objections>>,
}

#[derive(Clone)]
struct Doubt {
    error: StoreError,
    since: Instant,
    checked_at: Instant,
    moved_at: Instant,
}

impl Store {
    /// `patience` is how long a request waits for its answer.
    pub async fn connect(nats: &NatsOptions, name: &str, patience: Duration) -> anyhow::Result<Self> {
        Self::over(nats.connect(name, None).await?, patience).await
    }

    pub async fn over(link: Link, patience: Duration) -> anyhow::Result<Self> {
        let (cluster, malformed, refusals, objections) = Default::default();
        let shared = Shared { cluster, level: watch::Sender::new(1), malformed, refusals, objections };
        Self::sharing(Arc::new(shared), link, patience).await
    }

    /// A further connection to the same cluster, so that one kind of traffic does not delay another.
    pub async fn another(&self, nats: &NatsOptions, name: &str, patience: Duration) -> anyhow::Result<Self> {
        Self::sharing(self.inner.shared.clone(), nats.connect(name, None).await?, patience).await
    }

    async fn sharing(shared: Arc<Shared>, link: Link, patience: Duration) -> anyhow::Result<Self> {
        shared.objections.lock().push(link.objections.clone());
        let (requests, (verified, verifying, doubt)) = (Requests::start(&link.client).await?, Default::default());
        Ok(Self { inner: Arc::new(Inner { link, requests, shared, verified, verifying, doubt }), patience })
    }

    /// From now on, any other store is refused.
    pub fn bind(&self, cluster: Uuid) {
        self.inner.shared.cluster.get_or_init(|| cluster);
    }

    pub(crate) fn shared(&self) -> &Shared {
        &self.inner.shared
    }

    pub fn link(&self) -> &Link {
        &self.inner.link
    }

    pub fn with_patience(&self, patience: Duration) -> Self {
        Self { inner: self.inner.clone(), patience }
    }

    pub(super) fn client(&self) -> &Client {
        &self.inner.link.client
    }

    pub fn server_info(&self) -> async_nats::ServerInfo {
        self.client().server_info()
    }

    /// For data that can be cut to any size. JetStream gives a message back in Base64, which a leaf node must let through.
    pub fn piece_bytes(&self) -> usize {
        (self.server_info().max_payload / 4 * 3).saturating_sub(ENVELOPE_BYTES).max(ENVELOPE_BYTES)
    }

    /// What JetStream has refused this process in the last minute.
    pub fn refusals(&self) -> Vec<Refusal> {
        self.shared().refusals.list()
    }

    /// What the server has refused on any of this process's connections.
    pub fn objections(&self) -> BTreeSet<String> {
        self.shared().objections.lock().iter().flat_map(Objections::list).collect()
    }

    /// The client knows only the server's limit, and NATS hangs up on a message over the account's.
    pub(super) fn check_size(&self, subject: &str, payload: &[u8]) -> Result<(), StoreError> {
        if payload.len() <= ENVELOPE_BYTES {
            return Ok(());
        }
        let mut most = self.server_info().max_payload.saturating_sub(ENVELOPE_BYTES);
        // An owner copies these into a journal entry, behind a list of other facts, and could not go on without that.
        if subject.starts_with("$KV.") || subject.starts_with("jetjob.command.") {
            most -= (LIST_BYTES + ENVELOPE_BYTES).min(most / 2);
        }
        if payload.len() <= most {
            return Ok(());
        }
        let error = StoreError::TooLarge { bytes: payload.len(), most };
        self.shared().refusals.note(subject, &error);
        Err(error)
    }

    pub fn new_inbox(&self) -> String {
        self.client().new_inbox()
    }

    /// Changes with each reconnect.
    pub fn connection(&self) -> u64 {
        self.inner.link.connection()
    }

    /// The same, but only while it is known to lead to the cluster.
    pub fn verified_connection(&self) -> Option<u64> {
        let is_verified = |number: &u64| *number == self.inner.verified.load(Ordering::Relaxed);
        Some(self.connection()).filter(|number| self.inner.link.is_connected() && is_verified(number))
    }

    /// As of the last use.
    pub fn health(&self) -> Result<(), StoreError> {
        if !self.inner.link.is_connected() {
            return Err(StoreError::Disconnected);
        }
        self.inner.doubt.lock().as_ref().map_or(Ok(()), |doubt| Err(doubt.error.clone()))
    }

    /// Returns the number of the connection.
    pub async fn check(&self) -> Result<u64, StoreError> {
        let inner = &self.inner;
        if !inner.link.is_connected() {
            return Err(StoreError::Disconnected);
        }
        let connection = self.connection();
        let is_verified = || inner.verified.load(Ordering::Relaxed) == connection;
        let Some(ours) = inner.shared.cluster.get().filter(|_| !is_verified()) else { return Ok(connection) };
        let _turn = inner.verifying.lock().await;
        let doubt = inner.doubt.lock().clone();
        if is_verified() {
            return Ok(connection);
        } else if let Some(doubt) = doubt.as_ref().filter(|doubt| doubt.checked_at.elapsed() < RETRY_PAUSE) {
            return Err(doubt.error.clone());
        }
        let is_lasting = doubt.as_ref().is_some_and(|doubt| doubt.since.elapsed() > ABSENT_FOR);
        let error = match inner.link.read_cluster().await {
            _ if self.connection() != connection => return Err(StoreError::Disconnected),
            Ok(Some(found)) if found.id == *ours && found.format <= WIRE => {
                inner.verified.store(connection, Ordering::Relaxed);
                if inner.doubt.lock().take().is_some_and(|doubt| matches!(doubt.error, StoreError::Foreign { .. })) {
                    info!("NATS holds cluster {ours} again");
                }
                return Ok(connection);
            }
            Ok(Some(found)) if found.id == *ours => {
                StoreError::Foreign { ours: *ours, found: format!("it in the newer format {}", found.format) }
            }
            Ok(Some(found)) => {
                StoreError::Foreign { ours: *ours, found: format!("another jetjob cluster, {}", found.id) }
            }
            Ok(None) if is_lasting && self.lacks_cluster(connection).await => {
                StoreError::Foreign { ours: *ours, found: "no jetjob cluster".into() }
            }
            Ok(None) | Err(_) => StoreError::NoAnswer,
        };
        self.note_doubt(doubt, &error).await;
        Err(error)
    }

    /// A bucket looks absent also while it has no leader, so this takes a leader's word for it.
    async fn lacks_cluster(&self, connection: u64) -> bool {
        let subject = format!("$JS.API.STREAM.MSG.GET.{}", bucket_stream(META_BUCKET));
        let request = to_json(&json!({"last_by_subj": bucket_subject(META_BUCKET, CLUSTER_KEY)}));
        let reply = self.with_patience(5 * RETRY_PAUSE).exchange(connection, subject, HeaderMap::new(), request).await;
        match reply.and_then(|reply| read_reply::<Value>(&reply.payload)) {
            Ok(found) => found["message"]["data"].is_null(),
            Err(error) => error.has_code(code::NO_STREAM) || error.has_code(code::NO_MESSAGE),
        }
    }

    async fn note_doubt(&self, earlier: Option<Doubt>, error: &StoreError) {
        let now = Instant::now();
        let (since, mut moved_at) = earlier.as_ref().map_or((now, now), |doubt| (doubt.since, doubt.moved_at));
        if matches!(error, StoreError::Foreign { .. }) {
            if earlier.is_none_or(|doubt| doubt.error != *error) {
                error!("{error}");
            }
            // Another address in the list may be the right store.
            if moved_at.elapsed() > TRY_ELSEWHERE_EVERY {
                moved_at = now;
                self.inner.link.try_elsewhere().await;
            }
        }
        *self.inner.doubt.lock() = Some(Doubt { error: error.clone(), since, checked_at: now, moved_at });
    }

    /// Sends a core message. Nothing says whether it arrived.
    pub async fn publish(&self, subject: impl Into<String>, payload: impl Into<Bytes>) -> Result<(), StoreError> {
        self.check().await?;
        let (subject, payload) = (subject.into(), payload.into());
        self.check_size(&subject, &payload)?;
        self.client().publish(self.link().route(subject), payload).await.map_err(StoreError::other)
    }

    /// Waits, briefly, until what was published has left this process, and hangs up.
    pub async fn close(&self) {
        let _ = timeout(RETRY_PAUSE, self.client().flush()).await;
        let _ = timeout(RETRY_PAUSE, self.client().drain()).await;
    }

    pub async fn subscribe(&self, subject: String) -> Result<Subscriber, StoreError> {
        self.client().subscribe(subject).await.map_err(StoreError::other)
    }

    /// Each message goes to one of the admins that listen.
    pub async fn share(&self, subject: String) -> Result<Subscriber, StoreError> {
        self.client().queue_subscribe(subject, "admins".into()).await.map_err(StoreError::other)
    }

    /// How long a reply may take on a store that is slow just now. Giving up sooner would only add to its load.
    pub(super) fn allowance(&self) -> Duration {
        2 * self.inner.requests.lag()
    }

    pub fn listen(&self) -> Listener {
        self.inner.requests.listen()
    }

    pub async fn request(&self, subject: String, headers: HeaderMap, payload: Bytes) -> Result<Message, StoreError> {
        self.exchange(self.check().await?, subject, headers, payload).await
    }

    /// A request that JetStream answers.
    pub(crate) async fn call<T: DeserializeOwned>(
        &self,
        subject: String,
        headers: HeaderMap,
        payload: Bytes,
    ) -> Result<T, StoreError> {
        let reply = self.request(subject.clone(), headers, payload).await?;
        read_reply(&reply.payload).inspect_err(|error| self.shared().refusals.note(&subject, error))
    }

    async fn exchange(
        &self,
        connection: u64,
        subject: String,
        headers: HeaderMap,
        payload: Bytes,
    ) -> Result<Message, StoreError> {
        self.check_size(&subject, &payload)?;
        let (subject, listener) = (self.link().route(subject), self.listen());
        let exchange = async {
            let (client, reply) = (self.client(), listener.subject.clone());
            let sent = if headers.is_empty() {
                client.publish_with_reply(subject, reply, payload).await
            } else {
                client.publish_with_reply_and_headers(subject, reply, headers, payload).await
            };
            sent.map_err(StoreError::other)?;
            listener.reply().await.ok_or(StoreError::NoAnswer)
        };
        let reply =
            timeout(self.patience.max(self.allowance()), exchange).await.map_err(|_| StoreError::NoAnswer)??;
        match reply.status {
            // The answer may be from another store.
            _ if self.connection() != connection => Err(StoreError::NoAnswer),
            Some(StatusCode::NO_RESPONDERS) => Err(StoreError::NoResponders),
            _ => Ok(reply),
        }
    }
}
