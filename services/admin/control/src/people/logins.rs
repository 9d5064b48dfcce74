//! Puts logins on record. Anyone can try to log in, so a flood must not push the rest out of the audit trail.

use std::collections::BTreeMap;
use std::sync::Mutex;

use jetjob_api::{AuditEntry, Difference};
use jetjob_protocol::check_name;
use serde_json::json;

use crate::lock;
use crate::node::Node;
use crate::store::StoreError;

/// Entries of one kind for one name that an admin writes at once. After those it writes one now and then.
const BURST: i64 = 100;
const THEN_EVERY_MS: i64 = 600_000;
const NOBODY: &str = "(nobody)";

/// By action and name. The names are those of users and tokens that exist.
#[derive(Default)]
pub struct Allowances(Mutex<BTreeMap<(&'static str, String), Allowance>>);

#[derive(Default)]
struct Allowance {
    /// When all of it will be back.
    full_at: i64,
    left_out: u64,
}

impl Allowance {
    /// If an entry may be written, returns how many were left out before it.
    fn take(&mut self, now: i64) -> Option<u64> {
        if self.full_at - now > (BURST - 1) * THEN_EVERY_MS {
            self.left_out += 1;
            return None;
        }
        self.full_at = self.full_at.max(now) + THEN_EVERY_MS;
        Some(std::mem::take(&mut self.left_out))
    }
}

impl Node {
    pub async fn audit_login(&self, name: &str) -> Result<(), StoreError> {
        self.audit_attempt("login", name, name).await
    }

    /// A name that nobody has is not kept: it may be a password, typed into the wrong field.
    pub async fn audit_wrong_password(&self, name: &str) -> Result<(), StoreError> {
        let exists = check_name(name).is_ok() && self.people.users.get(name).await?.value.is_some();
        self.audit_attempt("login.failed", NOBODY, if exists { name } else { "(unknown user)" }).await
    }

    pub async fn audit_wrong_token(&self) -> Result<(), StoreError> {
        self.audit_attempt("login.failed", NOBODY, "(token)").await
    }

    async fn audit_attempt(&self, action: &'static str, by: &str, target: &str) -> Result<(), StoreError> {
        let now = self.now();
        let Some(left_out) = lock(&self.logins.0).entry((action, target.into())).or_default().take(now.mono) else {
            return Ok(());
        };
        let entry = AuditEntry {
            at: now.wall,
            by: by.into(),
            action: action.into(),
            app: None,
            target: target.into(),
            run_id: None,
            differences: Difference::between(
                &(),
                &json!({"more_since_the_last_entry": (left_out > 0).then_some(left_out)}),
            ),
            unconfirmed: false,
        };
        self.audit(vec![entry]).await.map(drop)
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
