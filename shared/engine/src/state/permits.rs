//! Who holds the permits of the partition's pools. Who waits is not in the journal: their owners ask again.

use std::collections::{BTreeMap, VecDeque};

use jetjob_protocol::wire::AttemptId;
use jetjob_protocol::{SmolStr, Timestamp};
use serde::{Deserialize, Serialize};

use crate::permit::{Permit, User};

const SWEEP_EVERY_MS: i64 = 60_000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Permits {
    /// By pool, and then by key.
    pub pools: BTreeMap<SmolStr, BTreeMap<SmolStr, Account>>,
    swept_at: Timestamp,
}

/// Of one key in one pool.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Account {
    /// Each with whether its start has been counted.
    pub holders: BTreeMap<AttemptId, (User, bool)>,
    /// Holders whose start has not. Each may start at any moment, so it counts against the rate meanwhile.
    pub uncounted: u32,
    /// Until when each start counts against the rate, soonest first.
    pub uses: VecDeque<Timestamp>,
}

impl Account {
    fn is_idle(&self, now: Timestamp) -> bool {
        self.holders.is_empty() && self.uses.back().is_none_or(|until| *until <= now)
    }
}

impl Permits {
    pub fn account(&self, pool: &str, key: &str) -> Option<&Account> {
        self.pools.get(pool)?.get(key)
    }

    /// Whether its start has been counted, if it is held.
    pub fn held(&self, permit: &Permit) -> Option<bool> {
        self.account(&permit.pool, &permit.key)?.holders.get(&permit.attempt).map(|(_, is_counted)| *is_counted)
    }

    fn account_mut(&mut self, permit: &Permit) -> &mut Account {
        self.pools.entry(permit.pool.clone()).or_default().entry(permit.key.clone()).or_default()
    }

    pub(super) fn grant(&mut self, permit: &Permit, user: &User) {
        let account = self.account_mut(permit);
        if account.holders.insert(permit.attempt, (user.clone(), false)).is_none_or(|(_, is_counted)| is_counted) {
            account.uncounted += 1;
        }
    }

    pub(super) fn count(&mut self, permit: &Permit, until: Timestamp, now: Timestamp) {
        let Account { holders, uncounted, uses } = self.account_mut(permit);
        if let Some((_, is_counted @ false)) = holders.get_mut(&permit.attempt) {
            (*is_counted, *uncounted) = (true, *uncounted - 1);
        }
        uses.drain(..uses.partition_point(|other| *other <= now));
        uses.insert(uses.partition_point(|other| *other <= until), until);
    }

    pub(super) fn free(&mut self, permit: &Permit, now: Timestamp) {
        let account = self.account_mut(permit);
        if let Some((_, false)) = account.holders.remove(&permit.attempt) {
            account.uncounted -= 1;
        }
        if account.is_idle(now) {
            self.pools.get_mut(&permit.pool).and_then(|accounts| accounts.remove(&permit.key));
        }
        if now - self.swept_at >= SWEEP_EVERY_MS {
            self.swept_at = now;
            self.pools.values_mut().for_each(|accounts| accounts.retain(|_, account| !account.is_idle(now)));
            self.pools.retain(|_, accounts| !accounts.is_empty());
        }
    }

    /// The clock was set back by so much.
    pub(super) fn rewind(&mut self, by_ms: i64) {
        self.swept_at = Timestamp::default();
        let accounts = self.pools.values_mut().flat_map(BTreeMap::values_mut);
        accounts.flat_map(|account| &mut account.uses).for_each(|until| *until = *until - by_ms);
    }
}
