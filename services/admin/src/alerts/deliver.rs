//! Takes each channel through the notices, in order and apart from all others.

use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tracing::{debug, info, warn};

use super::channel::{self, SEND_WITHIN};
use super::{Delivery, Setback};
use crate::documents::{ChannelKind, ChannelRequest, Notice};
use crate::node::Node;
use crate::store::{Kept, RETRY_PAUSE, StoreError};

const LOOK_EVERY: Duration = Duration::from_millis(500);
/// To send a message and record that. One whose success is not recorded is sent again.
const TURN_WITHIN: Duration = SEND_WITHIN.saturating_add(Duration::from_secs(4));
const NOTICES_PER_MESSAGE: usize = 100;
const READ_PER_TURN: usize = 1000;
/// A channel that was down for longer is spared the older notices. Open alerts remind it daily.
const STALE_AFTER_MS: i64 = 86_400_000;
const LONGEST_BACKOFF_MS: i64 = 60_000;
/// A wait that ends further off was set by a wrong clock or a wrong receiver.
const LONGEST_WAIT_MS: i64 = 3_600_000;
const RECORD_TRIES: usize = 30;

pub async fn deliver(node: Arc<Node>, stop: CancellationToken) {
    let (mut turns, mut busy) = (JoinSet::new(), FxHashMap::default());
    while stop.run_until_cancelled(sleep(LOOK_EVERY)).await.is_some() {
        while let Some(ended) = turns.try_join_next_with_id() {
            busy.remove(&ended.map_or_else(|panic| panic.id(), |(id, ())| id));
        }
        let due = if node.is_caretaker() { stop.run_until_cancelled(due(&node)).await } else { None };
        for turn in due.and_then(Result::ok).into_iter().flatten() {
            if !busy.values().any(|name| *name == turn.name) {
                let name = turn.name.clone();
                busy.insert(turns.spawn(turn.take(node.clone())).id(), name);
            }
        }
    }
    let _ = timeout(TURN_WITHIN, turns.join_all()).await;
}

struct Turn {
    name: String,
    channel: ChannelRequest,
    /// Of the channel's settings.
    revision: u64,
    delivery: Delivery,
    delivery_revision: u64,
}

/// The channels that have something to send, and may.
async fn due(node: &Node) -> Result<Vec<Turn>, StoreError> {
    let (alerts, mut turns) = (&node.alerts, Vec::new());
    let channels = alerts.channels.all().await?;
    if channels.is_empty() {
        return Ok(turns);
    }
    let (deliveries, last_notice) = (alerts.deliveries.all().await?, alerts.raised.get(">").await?.revision);
    let now = node.now().wall;
    for (name, Kept { revision, value }) in channels.iter() {
        let Some(channel) = value.clone() else { continue };
        let kept = deliveries.get(name);
        let delivery = kept.and_then(|kept| kept.value.clone()).unwrap_or_default();
        let has_work = match channel.kind {
            ChannelKind::Ping => {
                let is_due = delivery.delivered_at.is_none_or(|at| (now - at).abs() >= channel::ping_every(&channel).0);
                is_due && node.readiness().is_ok() && node.unserved().is_empty()
            }
            _ => delivery.through < last_notice,
        };
        let free_at = delivery.setback(*revision).map_or(now, |setback| setback.retry_at).max(delivery.busy_until);
        if has_work && !(1..=LONGEST_WAIT_MS).contains(&(free_at - now)) {
            let (revision, delivery_revision) = (*revision, kept.map_or(0, |kept| kept.revision));
            turns.push(Turn { name: name.clone(), channel, revision, delivery, delivery_revision });
        }
    }
    Ok(turns)
}

impl Turn {
    async fn take(mut self, node: Arc<Node>) {
        if let Err(cause) = self.try_to_take(&node).await {
            debug!("channel {}: {cause}", self.name);
        }
    }

    async fn try_to_take(&mut self, node: &Node) -> Result<(), StoreError> {
        let is_ping = self.channel.kind == ChannelKind::Ping;
        let (notices, through) = if is_ping { (Vec::new(), self.delivery.through) } else { self.unsent(node).await? };
        if notices.is_empty() && !is_ping {
            (self.delivery.through, self.delivery.setback) = (through, None);
            return self.record(node).await;
        }
        // Keeps a new caretaker from sending the same while this one still does.
        self.delivery.busy_until = node.now().wall + TURN_WITHIN.as_millis() as i64;
        self.record(node).await?;
        let outcome = channel::send(&self.channel, &notices, node.now().wall).await;
        let (name, now, earlier) = (&self.name, node.now().wall, self.delivery.setback(self.revision).cloned());
        self.delivery.busy_until = now + channel::pause(self.channel.kind).0;
        match outcome {
            Ok(()) => {
                earlier.inspect(|_| info!("the channel {name} works again"));
                (self.delivery.through, self.delivery.delivered_at, self.delivery.setback) = (through, Some(now), None);
            }
            Err(failure) => {
                if earlier.as_ref().is_none_or(|earlier| earlier.error != failure.cause) {
                    warn!("the channel {name} fails, and will be tried again: {}", failure.cause);
                }
                let (since, tries) = earlier.map_or((now, 1), |earlier| (earlier.since, earlier.tries + 1));
                let backoff = (500 << tries.min(10)).min(LONGEST_BACKOFF_MS);
                let retry_at = now + backoff.max(failure.retry_after.0.min(LONGEST_WAIT_MS / 2));
                let setback = Setback { revision: self.revision, since, tries, retry_at, error: failure.cause };
                self.delivery.setback = Some(setback);
            }
        }
        for _ in 1..RECORD_TRIES {
            match self.record(node).await {
                Ok(()) | Err(StoreError::Conflict) => return Ok(()),
                Err(_) => sleep(RETRY_PAUSE).await,
            }
        }
        self.record(node).await
    }

    /// This channel's next notices, and the revision of the last that was read.
    async fn unsent(&self, node: &Node) -> Result<(Vec<Notice>, u64), StoreError> {
        let (mut notices, mut through) = (Vec::new(), self.delivery.through);
        for _ in 0..READ_PER_TURN {
            let Some((_, kept)) = node.alerts.raised.next(through).await? else { break };
            through = kept.revision;
            let wanted = kept.value.filter(|raised| raised.channels.contains(&self.name));
            let wanted = wanted.filter(|raised| node.now().wall - raised.notice.at < STALE_AFTER_MS);
            notices.extend(wanted.map(|raised| raised.notice(self.channel.lang.unwrap_or_default())));
            if notices.len() == NOTICES_PER_MESSAGE {
                break;
            }
        }
        Ok((notices, through))
    }

    async fn record(&mut self, node: &Node) -> Result<(), StoreError> {
        let put = node.alerts.deliveries.put(&self.name, Some(&self.delivery), Some(self.delivery_revision));
        self.delivery_revision = put.await?;
        Ok(())
    }
}
