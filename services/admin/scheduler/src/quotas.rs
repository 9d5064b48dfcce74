//! Each app's quotas, and the pace that keeps it within its runs a second.
//!
//! An admin's partitions take turns at one rate. Admins tell each other in their beats what they have used, and each may
//! have an equal part or what the others leave.

use std::collections::BTreeMap;
use std::sync::Arc;

use jetjob_api::Quotas;
use jetjob_engine::{Credit, Pace};
use jetjob_jetstream::subjects::META_BUCKET;
use jetjob_jetstream::{Collection, Store, StoreError};
use jetjob_protocol::SmolStr;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// An app that was idle may use this much of its rate at once.
const BURST_MS: f64 = 100.0;
/// A partition gets this much of the rate at a time.
const TURN_MS: f64 = 20.0;

pub struct AppQuotas {
    pub stored: Collection<Quotas>,
    known: Mutex<BTreeMap<String, Quotas>>,
    pub(crate) rates: Arc<Rates>,
}

/// Of one app on one admin, since its last beat.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Paced {
    offers: u32,
    /// For how many beats in a row some have had to wait.
    pub held_for: u32,
}

#[derive(Debug, Default)]
pub struct Rates(Mutex<BTreeMap<SmolStr, Rate>>);

#[derive(Debug, Default)]
struct Rate {
    quota: u32,
    /// What the other admins have used, and how many of them.
    others: (u32, u32),
    /// All before this monotonic time is spoken for.
    free_from: f64,
    used: Paced,
}

impl Pace for Rates {
    fn reserve(&self, app: &str, wanted: usize, mono: i64) -> Option<Credit> {
        let mut rates = self.0.lock();
        let Rate { quota, others: (offers, admins), free_from, used } = rates.get_mut(app)?;
        let per_ms = (f64::from(*quota) / f64::from(*admins + 1)).max(f64::from(*quota) - f64::from(*offers)) / 1000.0;
        let (offers, from) = (wanted.min((per_ms * TURN_MS) as usize).max(1), free_from.max(mono as f64 - BURST_MS));
        (*free_from, used.offers) = (from + offers as f64 / per_ms, used.offers + offers as u32);
        Some(Credit { offers, from: from as i64, per_second: *quota })
    }
}

impl Rates {
    /// For this admin's beat: the apps that have used their rate since the last one, or wait for it.
    pub fn take_used(&self, mono: i64) -> BTreeMap<SmolStr, Paced> {
        let take = |(app, rate): (&SmolStr, &mut Rate)| {
            // Further ahead than one offer takes it.
            let is_held = rate.free_from > mono as f64 + 1000.0 / f64::from(rate.quota);
            rate.used.held_for = if is_held { rate.used.held_for + 1 } else { 0 };
            let used = Paced { offers: std::mem::take(&mut rate.used.offers), ..rate.used };
            (used.offers > 0 || is_held).then(|| (app.clone(), used))
        };
        self.0.lock().iter_mut().filter_map(take).collect()
    }

    pub fn hear_of_others<'a>(&self, beats: impl Iterator<Item = &'a BTreeMap<SmolStr, Paced>> + Clone) {
        for (app, rate) in self.0.lock().iter_mut() {
            // One that waits would take all that it could get.
            let wants = |used: &Paced| if used.held_for > 0 { rate.quota } else { used.offers };
            let used = beats.clone().filter_map(|beat| beat.get(app)).map(wants);
            rate.others = used.fold((0, 0), |(offers, admins), more| (more.saturating_add(offers), admins + 1));
        }
    }
}

impl AppQuotas {
    pub(crate) fn new(store: &Store) -> Self {
        Self { stored: Collection::new(store, META_BUCKET, "quotas"), known: Mutex::default(), rates: Arc::default() }
    }

    /// As last read.
    pub fn all(&self) -> BTreeMap<String, Quotas> {
        self.known.lock().clone()
    }

    pub fn of(&self, app: &str) -> Quotas {
        self.known.lock().get(app).copied().unwrap_or_default()
    }

    pub async fn refresh(&self) -> Result<(), StoreError> {
        let all = self.stored.values().await?;
        let mut rates = self.rates.0.lock();
        let mut earlier = std::mem::take(&mut *rates);
        for (app, quota) in all.iter().filter_map(|(app, quotas)| Some((app.as_str(), quotas.runs_per_second?.max(1))))
        {
            let rate = earlier.remove(app).filter(|rate| rate.quota == quota);
            rates.insert(app.into(), rate.unwrap_or(Rate { quota, ..Rate::default() }));
        }
        *self.known.lock() = all;
        Ok(())
    }
}
