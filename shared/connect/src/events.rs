//! Puts the client's events into plain words, each once for a connection or an outage.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use async_nats::{ClientError, ConnectErrorKind, Event, ServerError};
use tokio::time::Instant;
use tracing::{info, warn};

/// A refused subject may be different every time, such as an inbox.
const MOST_WARNINGS: usize = 32;

/// What the server has refused on the present connection, such as a subject or one more subscription.
#[derive(Clone, Default)]
pub struct Objections(Arc<Mutex<BTreeSet<String>>>);

impl Objections {
    /// In the server's words.
    pub fn list(&self) -> BTreeSet<String> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn note(&self, event: &Event) {
        let mut texts = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        match event {
            Event::Disconnected => texts.clear(),
            Event::ServerError(ServerError::Other(text)) if texts.len() < MOST_WARNINGS => {
                texts.insert(text.clone());
            }
            _ => {}
        }
    }
}

#[derive(Default)]
pub(crate) struct EventLog {
    pub objections: Objections,
    lost_at: Option<Instant>,
    warned: HashSet<String>,
}

impl EventLog {
    pub fn record(&mut self, event: Event) {
        self.objections.note(&event);
        match event {
            Event::Connected => {
                if let Some(lost_at) = self.lost_at.take() {
                    info!("connected to NATS again after {:.1} s", lost_at.elapsed().as_secs_f64());
                    self.warned.clear();
                }
            }
            Event::Disconnected => {
                self.lost_at = Some(Instant::now());
                self.warned.clear();
                warn!("lost the connection to NATS; trying to connect again");
            }
            other => {
                if let Some(warning) = warning(other)
                    && self.warned.len() < MOST_WARNINGS
                    && self.warned.insert(warning.clone())
                {
                    warn!("{warning}");
                }
            }
        }
    }
}

fn warning(event: Event) -> Option<String> {
    use ConnectErrorKind::{Dns, Io, TimedOut};
    Some(match event {
        Event::LameDuckMode => "the NATS server is about to shut down".into(),
        Event::SlowConsumer(_) | Event::ServerError(ServerError::SlowConsumer(_)) => {
            "messages from NATS arrive faster than this process reads them; some were dropped".into()
        }
        Event::ServerError(ServerError::AuthorizationViolation) => "NATS no longer accepts the credentials".into(),
        Event::ServerError(ServerError::Other(text)) if text.to_lowercase().starts_with("permissions violation") => {
            format!("this NATS user lacks a permission; grant it in the server's config: {text}")
        }
        Event::ServerError(ServerError::Other(text)) if text.to_lowercase().contains("maximum subscriptions") => {
            "NATS refused a subscription, so work is missed: raise max_subscriptions, and restart this process".into()
        }
        Event::ServerError(ServerError::Other(text)) => format!("NATS reported an error: {text}"),
        Event::ClientError(ClientError::Other(cause)) => {
            let merely_unreachable = [Dns, Io, TimedOut].iter().any(|kind| kind.to_string() == cause);
            if merely_unreachable {
                return None;
            }
            format!("NATS is reachable but connecting fails ({cause}); check the credentials and TLS settings")
        }
        _ => return None,
    })
}
