//! Keeps each channel's secrets sealed for the admins of today.
//!
//! Every admin lists its public keys. One that can open a channel seals it anew when the list changes, so a new
//! admin needs to be given no secret, and a key that is no longer used drops out.

use std::cmp::Reverse;
use std::time::Duration;

use jetjob_admin_clock::Clock;
use jetjob_api::ChannelRequest;
use jetjob_jetstream::{Document, StoreError};
use jetjob_protocol::Timestamp;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;
use tracing::{debug, error};

use crate::channels::Channels;
use crate::stored::{Holders, StoredChannel};

pub const LOCKED: &str = "none of this admin's keys opens the channel's URL and secret";
const LOOK_EVERY: Duration = Duration::from_millis(500);
/// Another admin has had its chance by then.
const COMPLAIN_AFTER_LOOKS: u32 = 10;
const COMPLAIN_EVERY_LOOKS: u32 = 1200;
const LAST_LOOK_WITHIN: Duration = Duration::from_secs(1);
const HOLDERS: &str = "admins";
const MOST_KEYS: usize = 64;
const RENEW_AFTER_MS: i64 = 3_600_000;
const FORGET_AFTER_MS: i64 = 7 * 86_400_000;

pub async fn keep_sealed(channels: &Channels, clock: &Clock, stop: CancellationToken) {
    let mut looks_locked = 0;
    while let Some(outcome) = stop.run_until_cancelled(seal_for_all(channels, clock.now().wall)).await {
        match outcome {
            Ok(locked) if locked.is_empty() => looks_locked = 0,
            Ok(locked) => {
                looks_locked += 1;
                if looks_locked % COMPLAIN_EVERY_LOOKS == COMPLAIN_AFTER_LOOKS {
                    error!("cannot send through {}: {LOCKED}; `jetjob doctor` has the cure", locked.join(", "));
                }
            }
            Err(cause) => debug!("sealing the channels: {cause}"),
        }
        stop.run_until_cancelled(sleep(LOOK_EVERY)).await;
    }
    // Its successor may have come only a moment ago.
    let _ = tokio::time::timeout(LAST_LOOK_WITHIN, seal_for_all(channels, clock.now().wall)).await;
}

/// Returns the channels that this admin cannot open.
pub async fn seal_for_all(channels: &Channels, now: Timestamp) -> Result<Vec<String>, StoreError> {
    let mut locked = Vec::new();
    // In this order, a write that succeeds never goes by an older list than the one that it replaces.
    let all = channels.stored.all().await?;
    let holders = channels.holders(now).await?;
    for (name, Document { revision, value }) in all.iter().filter(|_| channels.store.level() >= 2) {
        let Some(stored) = value else { continue };
        if channels.is_locked(stored) {
            locked.push(name.clone());
        } else if stored.sealed.as_ref().is_none_or(|sealed| !sealed.holders().eq(holders.keys.keys()))
            && let Some(channel) = channels.open(stored)
        {
            match channels.stored.put(name, Some(&holders.seal(channel, stored.saved_at)), Some(*revision)).await {
                // Every admin does this.
                Err(StoreError::Conflict) => {}
                outcome => _ = outcome?,
            }
        }
    }
    Ok(locked)
}

impl Channels {
    /// The list of keys, after seeing to it that this admin's are on it.
    pub async fn holders(&self, now: Timestamp) -> Result<Holders, StoreError> {
        let listed = self.holders.get(HOLDERS).await?.value.unwrap_or_default();
        if self.keys.public().all(|key| listed.keys.get(key).is_some_and(|at| now - *at < RENEW_AFTER_MS)) {
            return Ok(listed);
        }
        let renew = |old: Option<&Holders>| {
            let mut others = Vec::from_iter(old.into_iter().flat_map(|old| old.keys.clone()));
            others.retain(|(key, at)| now - *at < FORGET_AFTER_MS && self.keys.public().all(|own| own != key));
            others.sort_by_key(|(_, at)| Reverse(*at));
            let own = self.keys.public().map(|key| (key.clone(), now));
            Ok::<_, StoreError>(Some(Holders { keys: own.chain(others).take(MOST_KEYS).collect() }))
        };
        Ok(self.holders.change(HOLDERS, renew).await?.1.unwrap_or_default())
    }

    pub fn is_locked(&self, stored: &StoredChannel) -> bool {
        stored.sealed.as_ref().is_some_and(|sealed| !self.keys.fit(sealed))
    }

    /// The channel with its URL and its secret.
    pub fn open(&self, stored: &StoredChannel) -> Option<ChannelRequest> {
        let Some(sealed) = &stored.sealed else { return stored.of_format_1().cloned() };
        let (url, secret) = serde_json::from_slice(&self.keys.open(sealed)?).ok()?;
        Some(ChannelRequest { url, secret, ..stored.settings.clone() })
    }
}
