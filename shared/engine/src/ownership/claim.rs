//! A partition's key in the ticks bucket: watching it, taking it, renewing it, giving it up.

use std::pin::pin;

use futures_util::{FutureExt, StreamExt};

use super::driver::{Driver, End, Failure, Notice};
use super::progress::Progress;
use super::wait::{RETRY_PAUSE_MS, first};
use crate::journal::Position;
use crate::lease::{CLAIM_AHEAD_MS, Claim, Lease};

const RENEW_EVERY_MS: i64 = 500;
const DEFER_MS: i64 = 200;

/// A claim that this admin has written.
pub(super) struct Held {
    pub claim: Claim,
    revision: u64,
}

fn renewed(driver: &impl Driver, claim: &Claim) -> Claim {
    Claim { skewed: driver.is_skewed(), through: driver.now().wall + CLAIM_AHEAD_MS, ..claim.clone() }
}

/// Waits until the partition may be claimed, and claims it. Also returns the claim that was replaced.
/// `written` and `least_epoch` are the highest that this admin has seen, in the journal or in a claim.
pub(super) async fn take(
    driver: &impl Driver,
    mut written: Position,
    least_epoch: u64,
) -> anyhow::Result<(Held, Claim)> {
    let me = driver.id();
    let mut releases = pin!(driver.releases().await?);
    driver.ready().await?;
    let (mut lease, mut revision, mut is_invited) = (Lease::default(), 0, true);
    loop {
        let mut previous = Claim::default();
        match driver.read_claim(revision).await {
            Ok(read) => {
                (revision, previous) = read;
                driver.report(Notice::Claim(&previous));
                written = previous.written.max(written);
                let is_free = previous.owner.as_ref().is_none_or(|owner| owner == me || driver.is_gone(owner));
                lease.handle_read(revision, is_free, driver.now().mono);
            }
            Err(_) => lease.handle_no_answer(),
        }
        // A released claim may be meant for the admin that asked for it, so the others hold back once.
        let deference = (previous.owner.is_none() && !is_invited).then_some(DEFER_MS);
        if let Some(wait_ms) = lease.wait_ms(driver.is_skewed()).or(deference) {
            let called = async {
                while releases.next().await.is_some_and(|to| !to.is_empty() && to != me.as_bytes()) {}
                true
            };
            is_invited = first(called, driver.sleep(wait_ms).map(|()| false)).await || previous.owner.is_none();
            continue;
        }
        previous.written = written;
        let epoch = previous.epoch.max(written.epoch).max(least_epoch) + 1;
        let claim = renewed(driver, &Claim { owner: Some(me.clone()), epoch, ..previous.clone() });
        match driver.write_claim(&claim, revision).await {
            Ok(revision) => {
                driver.report(Notice::Claim(&claim));
                return Ok((Held { claim, revision }, previous));
            }
            Err(cause) => {
                driver.report(Notice::Failed(format_args!("not claimed: {cause}")));
                // A full store answers reads, but the owner could not renew either.
                if matches!(cause, Failure::Refused(_)) {
                    lease.handle_no_answer();
                }
            }
        }
        driver.sleep(RETRY_PAUSE_MS / 4).await;
    }
}

impl Held {
    /// Renews the claim until another admin has it, or the work has stalled.
    pub async fn keep(&mut self, driver: &impl Driver, progress: &Progress) -> End {
        let mut has_failed = false;
        loop {
            // All of an admin's claims are renewed at the same moments, which costs fewer wake-ups.
            let until_turn = RENEW_EVERY_MS - (driver.now().wall.0 + RENEW_EVERY_MS / 2).rem_euclid(RENEW_EVERY_MS);
            driver.sleep(if has_failed { RETRY_PAUSE_MS } else { until_turn + 1 }).await;
            if progress.has_stalled(driver.now()) {
                return End::Stalled;
            }
            progress.note_in(&mut self.claim);
            let outcome = self.rewrite(driver, renewed(driver, &self.claim)).await;
            has_failed = outcome.is_err();
            match outcome {
                Ok(true) => driver.handle_claimed(self.claim.through),
                Ok(false) => return End::Deposed,
                Err(_) => {}
            }
        }
    }

    /// `to` names the admin that asked for it, if any did.
    pub async fn release(mut self, driver: &impl Driver, to: &str) {
        let claim = Claim { owner: None, ..self.claim.clone() };
        if matches!(self.rewrite(driver, claim).await, Ok(true)) {
            driver.announce_release(to).await;
        }
    }

    /// Returns whether the claim was still this admin's.
    async fn rewrite(&mut self, driver: &impl Driver, claim: Claim) -> Result<bool, Failure> {
        loop {
            match driver.write_claim(&claim, self.revision).await {
                Ok(revision) => {
                    driver.report(Notice::Claim(&claim));
                    *self = Self { claim, revision };
                    return Ok(true);
                }
                // The write that came first may be an earlier one of this admin's, which timed out.
                Err(Failure::Conflict) => match driver.read_claim(self.revision).await? {
                    (revision, _) if revision == self.revision => return Err(Failure::Conflict),
                    (revision, found) if found.owner.as_ref() == Some(driver.id()) => self.revision = revision,
                    _ => return Ok(false),
                },
                Err(cause) => return Err(cause),
            }
        }
    }
}
