//! What has gone wrong with each channel.

use std::collections::BTreeMap;

use jetjob_jetstream::{Document, StoreError};
use jetjob_protocol::Timestamp;

use crate::channels::Channels;
use crate::delivery::{Loss, Setback};
use crate::sealing::LOCKED;
use crate::stored::StoredChannel;

const SHOW_LOSS_FOR_MS: i64 = 7 * 86_400_000;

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

impl Channels {
    pub async fn channel_states(&self, now: Timestamp) -> Result<BTreeMap<String, ChannelState>, StoreError> {
        let (channels, deliveries) = tokio::try_join!(self.stored.all(), self.deliveries.values())?;
        let states = channels.iter().filter_map(|(name, Document { revision, value })| {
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
