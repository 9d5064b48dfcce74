use std::error::Error;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{fmt, io};

use async_nats::connection::State;
use async_nats::{
    Client, ConnectErrorKind, ConnectOptions, ReconnectToServer, RequestErrorKind, Statistics, StatusCode, rustls,
};
use jetjob_protocol::{ClusterInfo, subjects};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};
use tracing::{info, warn};

use crate::events::{EventLog, Objections};
use crate::servers::Servers;
use crate::{ConnectError, NatsOptions, ReadClusterError};

const RETRY_PAUSE: Duration = Duration::from_millis(200);
/// The client gives a connection up after three of these in silence.
const PING_INTERVAL: Duration = Duration::from_secs(2);
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(3);
const REMINDER_INTERVAL: Duration = Duration::from_secs(30);
const READ_TIMEOUT: Duration = Duration::from_secs(2);

/// A connection to NATS that restores itself for as long as it exists.
#[derive(Clone)]
pub struct Link {
    pub client: Client,
    pub objections: Objections,
    domain: Option<String>,
    statistics: Arc<Statistics>,
    rotation: Arc<Rotation>,
    news: Arc<Notify>,
}

/// Left to itself, the client always returns to the server that has failed least.
#[derive(Default)]
struct Rotation {
    is_wanted: AtomicBool,
    turn: AtomicUsize,
}

impl Rotation {
    fn choose(&self, pool: &[async_nats::Server]) -> Option<ReconnectToServer> {
        let turn = self.is_wanted.swap(false, Ordering::Relaxed).then(|| self.turn.fetch_add(1, Ordering::Relaxed))?;
        let addr = pool.get(turn.checked_rem(pool.len())?)?.addr.clone();
        Some(ReconnectToServer { addr, delay: None })
    }
}

impl NatsOptions {
    /// Connects as `name`, which the server's monitoring shows. Keeps trying while NATS is unreachable,
    /// so select against shutdown. An error is one that trying again would not mend.
    pub async fn connect(&self, name: &str, inbox_prefix: Option<&str>) -> Result<Link, ConnectError> {
        let Servers { addresses, login: in_url } = Servers::parse(&self.nats)?;
        let servers = Servers::names(&addresses);
        let (options, login) = self.for_client(in_url)?;
        let rotation = Arc::<Rotation>::default();
        let chooser = rotation.clone();
        let log = EventLog::default();
        let objections = log.objections.clone();
        let news = Arc::<Notify>::default();
        let mut options = persistent(options, log, news.clone())
            .name(name)
            .reconnect_to_server_callback(move |pool, _| std::future::ready(chooser.choose(&pool)));
        if let Some(prefix) = inbox_prefix {
            options = options.custom_inbox_prefix(prefix);
        }

        let mut reminded_at: Option<Instant> = None;
        let client = loop {
            let error = match options.clone().connect(addresses.clone()).await {
                Ok(client) => break client,
                Err(error) => error,
            };
            if let Some(refusal) = refusal(&error, &servers, login) {
                return Err(refusal);
            }
            if reminded_at.is_none_or(|at| at.elapsed() >= REMINDER_INTERVAL) {
                warn!("waiting for NATS at {servers}, {}", self.obstacle(&error));
                reminded_at = Some(Instant::now());
            }
            sleep(RETRY_PAUSE).await;
        };

        let server = client.server_info();
        if !client.is_server_compatible(2, 10, 23) {
            return Err(ConnectError::TooOld { servers, version: server.version });
        }
        if !server.jetstream && self.nats_domain.is_none() {
            return Err(ConnectError::NoJetStream { servers });
        }
        info!("connected to NATS {} at {servers}", server.version.escape_debug());
        // An account without JetStream of its own reaches the server's domain only by the plain subjects.
        let domain =
            self.nats_domain.clone().filter(|domain| !server.jetstream || server.domain.as_ref() != Some(domain));
        Ok(Link { statistics: client.statistics(), client, objections, domain, rotation, news })
    }

    fn obstacle(&self, error: &async_nats::ConnectError) -> String {
        let cause = cause(error);
        let is_silent = error.kind() == ConnectErrorKind::TimedOut || cause.contains("expected INFO");
        if cause.contains("connections exceeded") {
            format!("which takes no more connections ({cause}): raise max_connections; an admin needs 5")
        } else if is_silent && !self.nats_tls_first {
            format!("which cannot be reached ({cause}); if it has handshake_first, set --nats-tls-first")
        } else {
            format!("which cannot be reached ({cause})")
        }
    }
}

fn persistent(options: ConnectOptions, log: EventLog, news: Arc<Notify>) -> ConnectOptions {
    let log = Mutex::new(log);
    options
        .max_reconnects(None)
        .reconnect_delay_callback(|tries| if tries <= 1 { Duration::ZERO } else { RETRY_PAUSE })
        .ping_interval(PING_INTERVAL)
        .connection_timeout(HANDSHAKE_TIMEOUT)
        .event_callback(move |event| {
            log.lock().unwrap_or_else(PoisonError::into_inner).record(event);
            news.notify_one();
            std::future::ready(())
        })
}

/// Tells a server that said no from one that could not be reached.
fn refusal(error: &async_nats::ConnectError, servers: &str, login: Option<&'static str>) -> Option<ConnectError> {
    let servers = servers.to_owned();
    // A failed handshake has the kind Io, like a refused connection.
    let handshake = error.source().and_then(|source| source.downcast_ref::<io::Error>()?.get_ref()?.downcast_ref());
    let remedy = match (error.kind(), handshake) {
        (ConnectErrorKind::AuthorizationViolation | ConnectErrorKind::Authentication, _) => {
            return Some(match login {
                Some(given) => ConnectError::LoginRefused { servers, given },
                None => ConnectError::LoginNeeded { servers },
            });
        }
        (_, Some(rustls::Error::AlertReceived(_))) => {
            "set --nats-tls-cert and --nats-tls-key to a certificate that the server trusts"
        }
        (_, Some(rustls::Error::InvalidMessage(_))) => "set --nats-tls-first only for a server with handshake_first",
        (_, Some(_)) => "set --nats-tls-ca to the authority that signed the server's certificate",
        (ConnectErrorKind::Tls, None) => {
            "check that the server has TLS, the host name in --nats, and the --nats-tls-* files"
        }
        _ => return None,
    };
    // After the semicolon async-nats gives advice to programmers.
    let cause = cause(error).split("; ").next().unwrap_or_default().to_owned();
    let cause = cause.replace("add_root_certificates()", "--nats-tls-ca");
    let cause = cause.replace("add_client_certificate()", "--nats-tls-cert");
    Some(ConnectError::Tls { servers, cause, remedy })
}

/// One line, although it may quote whatever answers on the port.
fn cause(error: &async_nats::ConnectError) -> String {
    let text = error.source().map_or_else(|| error.to_string(), ToString::to_string);
    text.chars().take(300).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

impl Link {
    /// The JetStream domain, if it is on the far side of a leaf node.
    pub fn domain(&self) -> Option<&str> {
        self.domain.as_deref()
    }

    /// Where to send for `subject`. A leaf node passes on JetStream's own subjects only under their domain's name.
    pub fn route(&self, subject: String) -> String {
        let Some(domain) = &self.domain else { return subject };
        match subject.strip_prefix("$JS.API.").or(subject.starts_with("$KV.").then_some(&subject)) {
            Some(rest) => format!("$JS.{domain}.API.{rest}"),
            None => subject,
        }
    }

    /// How many times it has connected. What was learned under another number may be of another store.
    pub fn connection(&self) -> u64 {
        self.statistics.connects.load(Ordering::Relaxed)
    }

    pub fn is_connected(&self) -> bool {
        self.client.connection_state() == State::Connected
    }

    /// Completes when the connection may have changed since the last call. Only one task can wait for it.
    pub async fn changed(&self) {
        self.news.notified().await;
    }

    /// Hangs up and connects again. Each call tries another of the addresses first.
    pub async fn try_elsewhere(&self) {
        self.rotation.is_wanted.store(true, Ordering::Relaxed);
        let _ = self.client.force_reconnect().await;
    }

    /// The jetjob cluster that this NATS holds, or `None` if the bucket or its key is absent.
    ///
    /// A replicated bucket also looks absent while none of its replicas serves reads, as just after
    /// a restart of every server. So ask again later before acting on `None` for good.
    pub async fn read_cluster(&self) -> Result<Option<ClusterInfo>, ReadClusterError> {
        let subject = self.route(subjects::READ_CLUSTER.into());
        // The client's own timeout leaves out the wait for room in its queue.
        let reply = match timeout(READ_TIMEOUT, self.client.request(subject, "".into())).await {
            Ok(Ok(reply)) => reply,
            Ok(Err(error)) if error.kind() == RequestErrorKind::NoResponders => return Ok(None),
            Ok(Err(error)) => return Err(ReadClusterError::NoAnswer(error.to_string())),
            Err(_) => return Err(ReadClusterError::NoAnswer(format!("no answer in {READ_TIMEOUT:?}"))),
        };
        match reply.status {
            Some(StatusCode::NOT_FOUND) => Ok(None),
            Some(status) if !status.is_success() => {
                Err(ReadClusterError::NoAnswer(format!("{status} {}", reply.description.unwrap_or_default())))
            }
            // A deleted or purged key leaves an empty marker.
            _ if reply.payload.is_empty() => Ok(None),
            _ => Ok(Some(serde_json::from_slice(&reply.payload)?)),
        }
    }
}

impl fmt::Debug for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Link").field("connection", &self.connection()).field("connected", &self.is_connected()).finish()
    }
}
