//! Anyone can try to log in, so a flood of tries must not push the rest out of the audit trail.

use std::collections::BTreeMap;

use parking_lot::Mutex;

/// Entries of one kind for one name that an admin writes at once. After those it writes one now and then.
const BURST: i64 = 100;
const THEN_EVERY_MS: i64 = 600_000;

/// By action and name. The names are those of people and tokens that exist.
#[derive(Default)]
pub struct Allowances(Mutex<BTreeMap<(&'static str, String), Allowance>>);

impl Allowances {
    /// If an entry may be written, returns how many were left out before it.
    pub fn take(&self, action: &'static str, name: &str, now: i64) -> Option<u64> {
        let mut all = self.0.lock();
        // A provider may have any number of people.
        all.retain(|_, allowance| allowance.full_at > now || allowance.left_out > 0);
        all.entry((action, name.into())).or_default().take(now)
    }
}

#[derive(Default)]
struct Allowance {
    /// When all of it will be back.
    full_at: i64,
    left_out: u64,
}

impl Allowance {
    fn take(&mut self, now: i64) -> Option<u64> {
        if self.full_at - now > (BURST - 1) * THEN_EVERY_MS {
            self.left_out += 1;
            return None;
        }
        self.full_at = self.full_at.max(now) + THEN_EVERY_MS;
        Some(std::mem::take(&mut self.left_out))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_gets_few_entries_which_count_the_rest() {
        let mut allowance = Allowance::default();
        let entries = Vec::from_iter((0..=THEN_EVERY_MS).step_by(100).filter_map(|now| allowance.take(now)));
        assert_eq!((entries.len(), entries.iter().sum::<u64>()), (101, 5900));
    }
}
