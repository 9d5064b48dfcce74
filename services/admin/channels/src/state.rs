//! What has gone wrong with each channel.

use std::collections::BTreeMap;

use jetjob_api::ChannelTest;
use jetjob_jetstream::subjects::ALERTS_BUCKET;
use jetjob_jetstream::{Document, StoreError, bucket_stream};
use jetjob_protocol::Timestamp;

use crate::channels::Channels;
use crate::delivery::{Delivery, Loss, Progress, Setback, Tested};
use crate::sealing::LOCKED;
use crate::stored::StoredChannel;

const SHOW_LOSS_FOR_MS: i64 = 7 * 86_400_000;

pub struct ChannelState {
    pub channel: StoredChannel,
    pub revision: u64,
    pub last_test: Option<ChannelTest>,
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
    /// Call it before a channel is created, so that it inherits nothing from an earlier one of its name.
    pub async fn start_afresh(&self, name: &str) -> Result<(), StoreError> {
        let through = self.store.extent(&bucket_stream(ALERTS_BUCKET)).await?.last;
        let delivery = Delivery { progress: Progress { through, ..Progress::default() }, ..Delivery::default() };
        self.deliveries.put(name, Some(&delivery), None).await.map(drop)
    }

    pub async fn note_test(&self, name: &str, channel: &StoredChannel, test: ChannelTest) -> Result<(), StoreError> {
        self.tests.put(name, Some(&Tested { test, saved_at: channel.saved_at }), None).await.map(drop)
    }

    pub async fn channel_states(&self, now: Timestamp) -> Result<BTreeMap<String, ChannelState>, StoreError> {
        let (channels, deliveries, tests) =
            tokio::try_join!(self.stored.all(), self.deliveries.values(), self.tests.values())?;
        let states = channels.iter().filter_map(|(name, Document { revision, value })| {
            let (channel, delivery) = (value.clone()?, deliveries.get(name).cloned().unwrap_or_default());
            let state = ChannelState {
                revision: *revision,
                last_test: tests.get(name).filter(|it| it.saved_at == channel.saved_at).map(|it| it.test.clone()),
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
