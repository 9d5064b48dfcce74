//! Who may own a partition. Only liveness rests on this: the journal's fence keeps two owners apart.

use std::collections::BTreeMap;

use jetjob_protocol::{SmolStr, Timestamp, is_default};
use serde::{Deserialize, Serialize};

use crate::fact::InboxPosition;
use crate::journal::Position;

pub const CLAIM_AHEAD_MS: i64 = 1500;
const STANDSTILL_MS: i64 = 2000;
/// Reads further apart than this do not show that the bucket answered between them.
const LONGEST_STEP_MS: i64 = 500;
const LOOK_EVERY_MS: i64 = 200;

/// A value of the ticks bucket.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    /// `None` once handed over.
    pub owner: Option<SmolStr>,
    pub epoch: u64,
    /// The owner may fire ticks up to here.
    pub through: Timestamp,
    /// The owner's clock disagrees with the server's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub skewed: bool,
    /// An entry that the journal has accepted. If it ends before this, it has lost something.
    #[serde(default)]
    pub written: Position,
    /// The inbox may be trimmed up to here.
    #[serde(default)]
    pub inbox: InboxPosition,
}

/// Watches a claim that is someone else's.
#[derive(Clone, Debug, Default)]
pub struct Lease {
    revision: Option<u64>,
    read_at: Option<i64>,
    still_ms: i64,
    is_free: bool,
}

impl Lease {
    /// The bucket's leader has answered with this revision, 0 if there is no claim.
    pub fn handle_read(&mut self, revision: u64, is_free: bool, mono: i64) {
        let step = self.read_at.replace(mono).map_or(0, |read_at| (mono - read_at).min(LONGEST_STEP_MS));
        self.still_ms = if self.revision.replace(revision) == Some(revision) { self.still_ms + step } else { 0 };
        self.is_free = is_free;
    }

    /// The bucket did not answer, so the owner could not renew either.
    pub fn handle_no_answer(&mut self) {
        self.read_at = None;
        // The owner needs a moment to notice that the bucket is back.
        self.still_ms = self.still_ms.min(STANDSTILL_MS / 4);
    }

    /// How long to wait before the next read, or `None` if the partition may be claimed now.
    /// A replica whose clock is off lets the others go first.
    pub fn wait_ms(&self, skewed: bool) -> Option<i64> {
        let patience = if self.is_free { 0 } else { STANDSTILL_MS } + if skewed { STANDSTILL_MS } else { 0 };
        let left = patience - self.still_ms;
        if self.read_at.is_none() { Some(LOOK_EVERY_MS) } else { (left > 0).then_some(left.min(LOOK_EVERY_MS)) }
    }
}

/// The partitions that the admin `me` should ask for, to even out the load. Those of an owner
/// whose clock is off go to any replica whose clock is not.
pub fn partitions_to_ask_for(me: &str, skewed: bool, claims: &[Claim]) -> Vec<u16> {
    if claims.iter().any(|claim| claim.owner.is_none()) {
        return Vec::new();
    }
    let mut wanted = Vec::new();
    let mut others: BTreeMap<&str, Vec<u16>> = BTreeMap::new();
    let mut mine = 0;
    for (claim, partition) in claims.iter().zip(0..) {
        match claim.owner.as_deref().unwrap_or_default() {
            owner if owner == me => mine += 1,
            _ if claim.skewed && !skewed => wanted.push(partition),
            _ if skewed && !claim.skewed => return Vec::new(),
            owner => others.entry(owner).or_default().push(partition),
        }
    }
    while let Some(most) = others.values_mut().max_by_key(|owned| owned.len())
        && most.len() >= mine + wanted.len() + 2
    {
        wanted.extend(most.pop());
    }
    wanted
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claims(owners: &str) -> Vec<Claim> {
        let claim =
            |owner: char| Claim { owner: Some(owner.to_string().into()), skewed: owner == 's', ..Claim::default() };
        owners.chars().map(claim).collect()
    }

    #[test]
    fn a_newcomer_asks_for_its_share_and_no_more() {
        assert_eq!(partitions_to_ask_for("c", false, &claims("aaaaaaaabbbbbbbb")).len(), 5);
        assert_eq!(partitions_to_ask_for("c", false, &claims("aaaaaabbbbbccccc")), [0u16; 0]);
    }

    #[test]
    fn partitions_move_away_from_a_wrong_clock_and_never_to_one() {
        assert_eq!(partitions_to_ask_for("a", false, &claims("aaas")), [3]);
        assert_eq!(partitions_to_ask_for("s", true, &claims("aaaa")), [0u16; 0]);
    }

    #[test]
    fn time_without_an_answer_is_not_a_standstill() {
        let mut lease = Lease::default();
        lease.handle_read(7, false, 0);
        lease.handle_no_answer();
        for mono in (9000..11_000).step_by(200) {
            lease.handle_read(7, false, mono);
            assert!(lease.wait_ms(false).is_some());
        }
        lease.handle_read(7, false, 11_000);
        assert_eq!(lease.wait_ms(false), None);
    }
}
