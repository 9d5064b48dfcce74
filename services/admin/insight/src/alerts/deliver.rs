//! Takes each channel through the notices, in order and apart from all others.

use std::iter::{once, successors};
use std::sync::Arc;
use std::time::Duration;

use jetjob_admin_channels::{Delivery, LOCKED, Loss, Progress, SendError, Setback, StoredChannel, channel};
use jetjob_api::{ChannelKind, ChannelRequest, Notice};
use jetjob_jetstream::{Document, RETRY_PAUSE, StoreError};
use jetjob_protocol::Timestamp;
use rustc_hash::FxHashMap;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tracing::{debug, info, warn};

use super::service::Alerts;

const LOOK_EVERY: Duration = Duration::from_millis(500);
/// A message whose success is not recorded is sent again.
const RECORD_WITHIN: Duration = Duration::from_secs(4);
const RECORD_TRIES: usize = 30;
/// For messages that are under way at shutdown.
const FINISH_WITHIN: Duration = Duration::from_secs(14);
const NOTICES_PER_MESSAGE: usize = 100;
const READ_PER_TURN: usize = 1000;
/// A channel that was down for longer is spared the older notices. Open alerts remind it daily.
const STALE_AFTER_MS: i64 = 86_400_000;
const LONGEST_BACKOFF_MS: i64 = 60_000;
/// Mail servers take offence at frequent tries of an address that they have refused.
const LONGEST_ADDRESS_BACKOFF_MS: i64 = 600_000;
/// A wait that ends further off was set by a wrong clock or a wrong receiver.
const LONGEST_WAIT_MS: i64 = 3_600_000;

pub async fn deliver_alerts(alerts: Arc<Alerts>, stop: CancellationToken) {
    let (mut turns, mut busy) = (JoinSet::new(), FxHashMap::default());
    while stop.run_until_cancelled(sleep(LOOK_EVERY)).await.is_some() {
        while let Some(ended) = turns.try_join_next_with_id() {
            busy.remove(&ended.map_or_else(|panic| panic.id(), |(id, ())| id));
        }
        let due = if alerts.control.scheduler.claims.is_caretaker() {
            stop.run_until_cancelled(due(&alerts)).await
        } else {
            None
        };
        for turn in due.and_then(Result::ok).into_iter().flatten() {
            if !busy.values().any(|name| *name == turn.name) {
                let name = turn.name.clone();
                busy.insert(turns.spawn(turn.take()).id(), name);
            }
        }
    }
    let _ = timeout(FINISH_WITHIN, turns.join_all()).await;
}

/// One message through one channel.
struct Turn {
    alerts: Arc<Alerts>,
    name: String,
    channel: StoredChannel,
    /// Of the channel's settings.
    revision: u64,
    /// The address that is apart and has this turn, or `None` for all the rest.
    address: Option<String>,
    delivery: Delivery,
    delivery_revision: u64,
}

/// The channels that have something to send, and may.
async fn due(alerts: &Arc<Alerts>) -> Result<Vec<Turn>, StoreError> {
    let mut turns = Vec::new();
    let channels = alerts.control.channels.stored.all().await?;
    if channels.is_empty() {
        return Ok(turns);
    }
    let (deliveries, last_notice) =
        (alerts.control.channels.deliveries.all().await?, alerts.raised.get(">").await?.revision);
    let now = alerts.control.clock.now().wall;
    let has_come = |time: Timestamp| !(1..=LONGEST_WAIT_MS).contains(&(time - now));
    for (name, Document { revision, value }) in channels.iter() {
        let Some(channel) = value else { continue };
        let kept = deliveries.get(name);
        let mut delivery = kept.and_then(|kept| kept.value.clone()).unwrap_or_default();
        delivery.apart.retain(|address, _| channel.settings.to.contains(address));
        let has_work = |progress: &Progress| match channel.settings.kind {
            ChannelKind::Ping => {
                let every = channel::ping_every(&channel.settings);
                let is_due = delivery.delivered_at.is_none_or(|at| (now - at).abs() >= every.0);
                let (scheduler, index) = (&alerts.control.scheduler, &alerts.control.index);
                is_due
                    && scheduler.readiness().is_ok()
                    && scheduler.unserved().is_empty()
                    && index.absent_slices().is_empty()
            }
            _ => progress.through < last_notice,
        };
        let is_ready = |it: &Progress| has_work(it) && it.setback(*revision).is_none_or(|it| has_come(it.retry_at));
        let apart = delivery.apart.iter().map(|(address, progress)| (Some(address.clone()), progress));
        let ready = once((None, &delivery.progress)).chain(apart).find(|(_, progress)| is_ready(progress));
        if let Some((address, _)) = ready.filter(|_| has_come(delivery.busy_until)) {
            let (alerts, name, channel) = (alerts.clone(), name.clone(), channel.clone());
            let (revision, delivery_revision) = (*revision, kept.map_or(0, |kept| kept.revision));
            turns.push(Turn { alerts, name, channel, revision, address, delivery, delivery_revision });
        }
    }
    Ok(turns)
}

impl Turn {
    async fn take(mut self) {
        if let Err(cause) = self.try_to_take().await {
            debug!("channel {}: {cause}", self.name);
        }
    }

    async fn try_to_take(&mut self) -> Result<(), StoreError> {
        let (settings, now) = (&self.channel.settings, self.alerts.control.clock.now().wall);
        let is_served = |to: &&String| match &self.address {
            Some(address) => address == *to,
            None => !self.delivery.apart.contains_key(*to),
        };
        let (kind, to) = (settings.kind, Vec::from_iter(settings.to.iter().filter(is_served).cloned()));
        let (notices, through) = if kind == ChannelKind::Ping { (Vec::new(), 0) } else { self.unsent().await? };
        let stale = notices.iter().take_while(|(_, notice)| now - notice.at >= STALE_AFTER_MS).count();
        if kind != ChannelKind::Ping && notices.is_empty() || kind == ChannelKind::Email && to.is_empty() {
            self.advance(through);
        } else if stale > 0 {
            let cause = self.progress().setback.as_ref().map(|it| format!(": {}", it.error)).unwrap_or_default();
            self.lose(format!("notices were dropped after waiting for a day{cause}"));
            self.advance(notices[stale - 1].0);
        } else if let Some(channel) = self.alerts.control.channels.open(&self.channel) {
            self.send(&ChannelRequest { to, ..channel }, &notices).await?;
        } else {
            self.set_back(self.address.clone(), SendError::new(LOCKED));
        }
        for _ in 1..RECORD_TRIES {
            match self.record().await {
                Ok(()) | Err(StoreError::Conflict) => return Ok(()),
                Err(_) => sleep(RETRY_PAUSE).await,
            }
        }
        self.record().await
    }

    /// A receiver that objects to a message is offered less and less: half of the notices, then the first one's title,
    /// then only word that it exists. If it objects to that too, the fault is the channel's, and all notices wait.
    async fn send(&mut self, channel: &ChannelRequest, unsent: &[(u64, Notice)]) -> Result<(), StoreError> {
        let (kind, notices) = (channel.kind, Vec::from_iter(unsent.iter().map(|(_, notice)| notice.clone())));
        let lesser = notices.first().map(|first| channel::lesser_forms(first, channel.lang.unwrap_or_default()));
        let sizes = successors(Some(notices.len()), |size| (*size > 1).then_some(size / 2));
        let wholes = sizes.map(|size| (&notices[..size], true));
        let offers = Vec::from_iter(wholes.chain(lesser.iter().flat_map(|it| it.chunks(1)).map(|it| (it, false))));
        let mut objection = String::new();
        for (place, (offer, is_whole)) in offers.iter().enumerate() {
            let through = unsent[..offer.len()].last().map_or(self.progress().through, |(revision, _)| *revision);
            self.progress().tried_through = (kind == ChannelKind::Email).then_some(through);
            // Keeps a new caretaker from sending the same while this one still does.
            let now = self.alerts.control.clock.now().wall;
            self.delivery.busy_until = now + (channel::patience(kind) + RECORD_WITHIN).as_millis() as i64;
            self.record().await?;
            let outcome = channel::send(&self.name, channel, offer, now).await;
            self.delivery.busy_until = self.alerts.control.clock.now().wall + channel::pause(kind).0;
            match outcome {
                Ok(refused) => {
                    if !is_whole {
                        self.lose(format!("the notice \"{}\" was not taken whole: {objection}", notices[0].title));
                    }
                    self.delivered(through, refused);
                    break;
                }
                Err(failure) if failure.may_be_content && place + 1 < offers.len() => objection = failure.cause,
                Err(failure) => {
                    self.set_back(self.address.clone(), failure);
                    break;
                }
            }
            sleep(channel::pause(kind).into()).await;
        }
        Ok(())
    }

    /// The next notices with their revisions, and the revision of the last that was read.
    async fn unsent(&mut self) -> Result<(Vec<(u64, Notice)>, u64), StoreError> {
        let (mut notices, Progress { mut through, tried_through, .. }) = (Vec::new(), self.progress().clone());
        let lang = self.channel.settings.lang.unwrap_or_default();
        for _ in 0..READ_PER_TURN {
            let Some((_, kept)) = self.alerts.raised.next(through).await? else { break };
            if tried_through.is_some_and(|end| kept.revision > end) {
                break;
            }
            through = kept.revision;
            let wanted = kept.value.filter(|raised| raised.channels.contains(&self.name));
            notices.extend(wanted.map(|raised| (through, raised.notice(lang))));
            if notices.len() == NOTICES_PER_MESSAGE {
                break;
            }
        }
        Ok((notices, through))
    }

    fn progress(&mut self) -> &mut Progress {
        self.delivery.progress_of(self.address.as_ref())
    }

    fn delivered(&mut self, through: u64, refused: Vec<(String, SendError)>) {
        if self.progress().setback.take().is_some() {
            info!("the channel {} works again", self.name);
        }
        for (address, failure) in refused {
            let left_at = self.progress().clone();
            self.delivery.apart.insert(address.clone(), left_at);
            self.set_back(Some(address), failure);
        }
        self.delivery.delivered_at = Some(self.alerts.control.clock.now().wall);
        self.advance(through);
    }

    fn advance(&mut self, through: u64) {
        *self.progress() = Progress { through, ..Progress::default() };
        let rest = self.delivery.progress.through;
        self.delivery.apart.retain(|_, apart| apart.through != rest || apart.setback.is_some());
    }

    fn set_back(&mut self, address: Option<String>, SendError { cause: error, retry_after, .. }: SendError) {
        let (now, revision, progress) =
            (self.alerts.control.clock.now().wall, self.revision, self.delivery.progress_of(address.as_ref()));
        let earlier = progress.setback(revision);
        if earlier.is_none_or(|earlier| earlier.error != error) {
            warn!("the channel {} fails, and will be tried again: {error}", self.name);
        }
        let (since, tries) = earlier.map_or((now, 1), |earlier| (earlier.since, earlier.tries + 1));
        let longest = if address.is_some() { LONGEST_ADDRESS_BACKOFF_MS } else { LONGEST_BACKOFF_MS };
        let retry_at = now + (500 << tries.min(16)).min(longest).max(retry_after.0.min(LONGEST_WAIT_MS / 2));
        progress.setback = Some(Setback { revision, since, tries, retry_at, error });
    }

    fn lose(&mut self, error: String) {
        warn!("the channel {}: {error}", self.name);
        self.delivery.loss = Some(Loss { at: self.alerts.control.clock.now().wall, error });
    }

    async fn record(&mut self) -> Result<(), StoreError> {
        let put =
            self.alerts.control.channels.deliveries.put(&self.name, Some(&self.delivery), Some(self.delivery_revision));
        self.delivery_revision = put.await?;
        Ok(())
    }
}
