//! A partition's key in the ticks bucket: watching it, taking it, renewing it, giving it up.

use std::time::Duration;

use futures_util::StreamExt;
use jetjob_engine::fact::InboxPosition;
use jetjob_engine::journal::Position;
use jetjob_engine::{CLAIM_AHEAD_MS, Claim, Lease, Owner, RENEW_EVERY_MS};
use jetjob_jetstream::subjects::{self, TICKS_BUCKET};
use jetjob_jetstream::{RETRY_PAUSE, StoreError, to_json};
use jetjob_protocol::Timestamp;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tracing::debug;

use super::{End, Partition};
use crate::scheduler::Scheduler;

/// Longer than JetStream takes to elect a leader, during which nobody would do better.
const STALLED_AFTER_MS: i64 = 15_000;
const DEFER_MS: i64 = 200;

pub(super) struct Tenure {
    pub claim: Claim,
    pub previous: Claim,
    revision: u64,
}

/// What the partition's work tells the renewal of its claim.
pub(super) struct Progress<'a> {
    scheduler: &'a Scheduler,
    marks: Mutex<Marks>,
}

struct Marks {
    written: Position,
    inbox: InboxPosition,
    /// Since when it has been waiting for the store.
    waiting_since: Option<i64>,
    /// The journal's epoch, if it turned out to be above the claim's.
    least_epoch: u64,
}

impl<'a> Progress<'a> {
    pub fn new(scheduler: &'a Scheduler, claim: &Claim) -> Self {
        let waiting_since = Some(scheduler.clock.now().mono);
        Self {
            scheduler,
            marks: Mutex::new(Marks { written: claim.written, inbox: claim.inbox, waiting_since, least_epoch: 0 }),
        }
    }

    /// A step is done, and another one begins.
    pub fn step(&self) {
        self.marks.lock().waiting_since = Some(self.scheduler.clock.now().mono);
    }

    pub fn rest(&self, owner: &Owner) {
        let mut marks = self.marks.lock();
        (marks.written, marks.inbox, marks.waiting_since) = (owner.written(), owner.inbox_written(), None);
    }

    pub fn found_epoch(&self, epoch: u64) {
        self.marks.lock().least_epoch = epoch;
    }

    pub fn note_in(&self, claim: &mut Claim) {
        let marks = self.marks.lock();
        (claim.written, claim.inbox, claim.epoch) = (marks.written, marks.inbox, claim.epoch.max(marks.least_epoch));
    }

    fn has_stalled(&self) -> bool {
        self.marks.lock().waiting_since.is_some_and(|since| self.scheduler.clock.now().mono - since > STALLED_AFTER_MS)
    }
}

impl Partition {
    fn show(&self, claim: &Claim) {
        self.scheduler.claims.lock()[usize::from(self.number)].claim = claim.clone();
    }

    /// A value that is not a claim counts as an empty one, so that it is soon overwritten.
    async fn read_claim(&self, known: u64) -> Result<(u64, Claim), StoreError> {
        let Some(stored) = self.scheduler.control.get(TICKS_BUCKET, &self.number.to_string()).await? else {
            return Ok((0, Claim::default()));
        };
        let claim = serde_json::from_slice(&stored.payload).unwrap_or_else(|cause| {
            if stored.sequence != known {
                self.scheduler.data.count_malformed(&stored.subject, cause);
            }
            Claim::default()
        });
        Ok((stored.sequence, claim))
    }

    async fn write_claim(&self, claim: &Claim, revision: u64) -> Result<u64, StoreError> {
        let key = self.number.to_string();
        let revision = self.scheduler.control.put(TICKS_BUCKET, &key, Some(to_json(claim)), Some(revision)).await?;
        self.show(claim);
        Ok(revision)
    }

    fn renewed(&self, claim: &Claim) -> Claim {
        let skewed = self.scheduler.clock.is_skewed().unwrap_or(false);
        Claim { through: self.scheduler.clock.now().wall + CLAIM_AHEAD_MS, skewed, ..claim.clone() }
    }

    /// `least_epoch` and `written` are the highest that this admin has seen, here or in a claim.
    pub(super) async fn await_claim(&self, written: &mut Position, least_epoch: u64) -> anyhow::Result<Tenure> {
        let scheduler = &self.scheduler;
        let mut releases = scheduler.control.subscribe(subjects::released(self.number)).await?;
        // No claim before this admin knows whether its clock is right.
        scheduler
            .heartbeats
            .watch_roster()
            .wait_for(|roster| roster.is_some() && scheduler.clock.is_skewed().is_some())
            .await?;
        let (mut lease, mut revision, mut is_invited) = (Lease::default(), 0, true);
        loop {
            let mut previous = Claim::default();
            match self.read_claim(revision).await {
                Ok(read) => {
                    (revision, previous) = read;
                    self.show(&previous);
                    *written = previous.written.max(*written);
                    let is_free = previous.owner.as_ref().is_none_or(|owner| *owner == scheduler.admin.id);
                    lease.handle_read(revision, is_free, scheduler.clock.now().mono);
                }
                Err(_) => lease.handle_no_answer(),
            }
            let skewed = scheduler.clock.is_skewed() == Some(true);
            // A released claim may be meant for the admin that asked for it, so the others hold back once.
            let deference = (previous.owner.is_none() && !is_invited).then_some(DEFER_MS);
            if let Some(wait) = lease.wait_ms(skewed).or(deference) {
                let is_for_me = |release: &async_nats::Message| {
                    release.payload.is_empty() || release.payload == scheduler.admin.id.as_bytes()
                };
                let mut mine = releases.by_ref().filter(|release| std::future::ready(is_for_me(release)));
                let is_called = timeout(Duration::from_millis(wait as u64), mine.next()).await.is_ok();
                is_invited = is_called || previous.owner.is_none();
                continue;
            }
            previous.written = *written;
            let epoch = previous.epoch.max(written.epoch).max(least_epoch) + 1;
            let claim = self.renewed(&Claim { owner: Some(scheduler.admin.id.clone()), epoch, ..previous.clone() });
            match self.write_claim(&claim, revision).await {
                Ok(revision) => return Ok(Tenure { claim, previous, revision }),
                Err(cause) => {
                    debug!("partition {}: not claimed: {cause}", self.number);
                    // A full store answers reads, but the owner could not renew either.
                    if matches!(cause, StoreError::Refused { .. }) {
                        lease.handle_no_answer();
                    }
                }
            }
            sleep(RETRY_PAUSE / 4).await;
        }
    }

    pub(super) async fn keep_claim(
        &self,
        tenure: &mut Tenure,
        progress: &Progress<'_>,
        claimed: &watch::Sender<Timestamp>,
    ) -> End {
        let mut pause = Duration::ZERO;
        loop {
            // All of an admin's claims are renewed at the same moments, which costs fewer wake-ups.
            let until_turn =
                RENEW_EVERY_MS - (self.scheduler.clock.now().wall.0 + RENEW_EVERY_MS / 2).rem_euclid(RENEW_EVERY_MS);
            sleep(if pause.is_zero() { Duration::from_millis(until_turn as u64 + 1) } else { pause }).await;
            if progress.has_stalled() {
                return End::Stalled;
            }
            progress.note_in(&mut tenure.claim);
            match self.rewrite(tenure, self.renewed(&tenure.claim)).await {
                Ok(true) => {
                    claimed.send_replace(tenure.claim.through);
                    pause = Duration::ZERO;
                }
                Ok(false) => return End::Deposed,
                Err(_) => pause = RETRY_PAUSE,
            }
        }
    }

    /// Returns whether the claim was still this tenure's.
    async fn rewrite(&self, tenure: &mut Tenure, claim: Claim) -> Result<bool, StoreError> {
        loop {
            match self.write_claim(&claim, tenure.revision).await {
                Ok(revision) => {
                    (tenure.claim, tenure.revision) = (claim, revision);
                    return Ok(true);
                }
                // The write that came first may be an earlier one of this tenure's, which timed out.
                Err(StoreError::Conflict) => match self.read_claim(tenure.revision).await? {
                    (revision, _) if revision == tenure.revision => return Err(StoreError::Conflict),
                    (revision, found) if found.owner.as_ref() == Some(&self.scheduler.admin.id) => {
                        tenure.revision = revision
                    }
                    _ => return Ok(false),
                },
                Err(cause) => return Err(cause),
            }
        }
    }

    /// `to` names the admin that asked for it, if any did.
    pub(super) async fn release(&self, mut tenure: Tenure, to: &str) {
        let claim = Claim { owner: None, ..tenure.claim.clone() };
        if self.rewrite(&mut tenure, claim).await == Ok(true) {
            let _ = self.scheduler.control.publish(subjects::released(self.number), to.to_owned()).await;
        }
    }
}
