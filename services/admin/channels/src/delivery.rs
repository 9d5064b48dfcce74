//! How far each channel has got, and what has gone wrong with it.

use std::collections::BTreeMap;

use jetjob_protocol::Timestamp;
use serde::{Deserialize, Serialize};

use super::sealing::LOCKED;
use super::{Alerts, StoredChannel};
use crate::store::{Kept, StoreError};

const SHOW_LOSS_FOR_MS: i64 = 7 * 86_400_000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Delivery {
    #[serde(flatten)]
    pub(super) progress: Progress,
    /// Email addresses that were refused. Each goes on by itself until it has caught up with the rest.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) apart: BTreeMap<String, Progress>,
    /// An admin is sending, or has just sent.
    pub(super) busy_until: Timestamp,
    pub(super) delivered_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) loss: Option<Loss>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Progress {
    /// The revision of the last notice that is dealt with.
    pub through: u64,
    /// Where the email that was last tried ends, so that a resend is the same email.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tried_through: Option<u64>,
    pub setback: Option<Setback>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setback {
    /// Of the channel's settings. Other settings get a try at once.
    pub(super) revision: u64,
    pub since: Timestamp,
    pub tries: u32,
    pub(super) retry_at: Timestamp,
    pub error: String,
}

/// The last notice that did not arrive whole, and will not be tried again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Loss {
    pub at: Timestamp,
    pub error: String,
}

impl Delivery {
    pub(super) fn progress_of(&mut self, address: Option<&String>) -> &mut Progress {
        address.and_then(|address| self.apart.get_mut(address)).unwrap_or(&mut self.progress)
    }
}

impl Progress {
    /// Why it fails with the settings of this revision.
    pub fn setback(&self, revision: u64) -> Option<&Setback> {
        self.setback.as_ref().filter(|setback| setback.revision == revision)
    }
}

pub struct ChannelState {
    pub channel: StoredChannel,
    pub delivered_at: Option<Timestamp>,
    /// This admin cannot open its secrets.
    pub is_locked: bool,
    /// Of the channel as a whole.
    pub setback: Option<Setback>,
    /// Of single addresses.
    pub refusals: Vec<Setback>,
    pub loss: Option<Loss>,
}

impl ChannelState {
    pub fn error(&self) -> Option<String> {
        let errors = self.setback.iter().chain(&self.refusals).map(|setback| &setback.error[..]);
        let errors = Vec::from_iter(errors.chain(self.loss.iter().map(|loss| &loss.error[..])));
        if self.is_locked { Some(LOCKED.into()) } else { (!errors.is_empty()).then(|| errors.join("; ")) }
    }
}

impl Alerts {
    pub async fn channel_states(&self, now: Timestamp) -> Result<BTreeMap<String, ChannelState>, StoreError> {
        let (channels, deliveries) = tokio::try_join!(self.channels.all(), self.deliveries.values())?;
        let states = channels.iter().filter_map(|(name, Kept { revision, value })| {
            let (channel, delivery) = (value.clone()?, deliveries.get(name).cloned().unwrap_or_default());
            let state = ChannelState {
                delivered_at: delivery.delivered_at,
                is_locked: self.is_locked(&channel),
                setback: delivery.progress.setback(*revision).cloned(),
                refusals: delivery.apart.values().filter_map(|it| it.setback(*revision).cloned()).collect(),
                loss: delivery.loss.filter(|loss| loss.at > channel.saved_at.max(now - SHOW_LOSS_FOR_MS)),
                channel,
            };
            Some((name.clone(), state))
        });
        Ok(states.collect())
    }
}
