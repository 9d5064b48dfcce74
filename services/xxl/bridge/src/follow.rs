//! Follows an attempt until its result is reported or it is lost. Every step may be repeated, or cut
//! short, or made by two bridges at once.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::StreamExt;
use jetjob_job::Job;
use jetjob_protocol::{Period, Timestamp};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;

use crate::executor::Executor;
use crate::record::{self, Ending, FAILURE, Record, Stop};
use crate::remote::CallError;
use crate::store::Result;
use crate::tokens::Scope;
use crate::{logs, results};

/// The shortest and the longest pause between two checks. The pause grows with the attempt's age.
const PAUSES: (Duration, Duration) = (Duration::from_millis(500), Duration::from_secs(2));
/// An attempt is killed at most this long before its lease ends, so that it has time to stop.
const LEASE_RESERVE: Duration = Duration::from_secs(5);
/// While NATS refuses its log, a result waits for this long.
const LOG_HOLDS_RESULT_MS: i64 = 30_000;
/// How long to try to record a kill before sending it anyway. A bridge without NATS cannot record it.
const MARK_WITHIN: Duration = Duration::from_millis(250);

/// How long a result may take, once an executor has been told to kill an attempt and says that it is idle.
const STOPPED_WITHIN: Period = Period::seconds(5);
/// How long an executor that does not say what it runs is believed, for a job that gives no measure.
const BELIEVED_FOR_MS: i64 = 3_600_000;

/// What the task of an attempt gets from the speaker that holds the attempt.
pub struct Hold {
    pub executor: Arc<Executor>,
    pub stop: watch::Receiver<Option<Stop>>,
    pub claim_ended: CancellationToken,
}

enum Step {
    Open,
    /// With the record, if its result was reported here.
    Closed(Option<Box<Record>>),
}

pub struct Follower {
    hold: Hold,
    /// The record when following began. Read only the fields that never change from it.
    record: Record,
    is_disconnected: Arc<AtomicBool>,
    was_killed: bool,
    /// The executor's port has been closed, so it may have been restarted.
    was_away: bool,
    /// Since when the executor has not been seen running the attempt.
    missing_since: Option<Instant>,
}

impl Follower {
    pub fn new(hold: Hold, record: Record) -> Self {
        Self { hold, record, is_disconnected: Arc::default(), was_killed: false, was_away: false, missing_since: None }
    }

    /// Returns the last state of the record, if its result was reported here.
    pub async fn run(mut self) -> Option<Box<Record>> {
        let (executor, claim_ended) = (self.hold.executor.clone(), self.hold.claim_ended.clone());
        let (record, is_disconnected) = (self.record.clone(), self.is_disconnected.clone());
        let guard = async {
            if let Some(lease) = record.lease_ms {
                guard_lease(&executor, &record, Period(lease).into(), &is_disconnected).await;
            }
            std::future::pending().await
        };
        tokio::select! {
            biased;
            () = claim_ended.cancelled() => None,
            settled = self.follow() => settled,
            never = guard => never,
        }
    }

    async fn follow(&mut self) -> Option<Box<Record>> {
        let executor = self.hold.executor.clone();
        let (store, began) = (&executor.bridge.store, Instant::now());
        let mut wakes = store.wakes(&self.record.log_id.to_string()).await;
        // Most attempts end before their executor needs to be asked anything.
        let mut look_at = began + PAUSES.0;
        loop {
            let is_due = look_at <= Instant::now();
            match self.step(is_due).await {
                Ok(Step::Closed(settled)) => return settled,
                Ok(Step::Open) => {}
                Err(cause) => {
                    // Do not count this time towards a loss: while NATS fails, the result may wait on a bridge's disk.
                    self.missing_since = None;
                    store.complain("follow an attempt", cause);
                }
            }
            if is_due {
                look_at = Instant::now() + (began.elapsed() / 20).clamp(PAUSES.0, PAUSES.1);
            }
            tokio::select! {
                Some(_) = wakes.next() => {}
                Ok(()) = self.hold.stop.changed() => look_at = Instant::now(),
                () = sleep_until(look_at) => {}
            }
        }
    }

    async fn step(&mut self, asks_executor: bool) -> Result<Step> {
        let executor = self.hold.executor.clone();
        let (store, subject) = (&executor.bridge.store, self.record.subject());
        let (wanted, is_disconnected) = (*self.hold.stop.borrow(), self.is_disconnected.load(Ordering::Relaxed));
        let mark_stop = |record: &mut Record| {
            let in_time = wanted.filter(|_| record.ending.is_none());
            record.stop = record.stop.or(is_disconnected.then_some(Stop::Disconnected)).or(in_time);
        };
        let Some((mut record, sequence)) = record::update(store, &subject, mark_stop).await? else {
            return Ok(Step::Closed(None));
        };
        match record.ending {
            Some(Ending::Result { at, .. }) => {
                let copied = match logs::copy(&executor, &mut record).await {
                    Ok(Err(cause)) => {
                        logs::note(store, &mut record, &format!("the end of the log could not be read: {cause}")).await
                    }
                    other => other.map(drop),
                };
                if Timestamp::now() - at < LOG_HOLDS_RESULT_MS {
                    copied?;
                }
            }
            Some(_) => {}
            None if record.lost => return Ok(Step::Closed(None)),
            None if asks_executor => return self.look(record).await,
            None => return Ok(Step::Open),
        }
        results::settle(store, &record, sequence).await?;
        Ok(Step::Closed(Some(Box::new(record))))
    }

    /// Sees whether the executor is at work on the attempt, stops it if that is wanted, and copies its log.
    async fn look(&mut self, mut record: Record) -> Result<Step> {
        let executor = self.hold.executor.clone();
        let (store, remote, copied) = (&executor.bridge.store, &executor.remote, record.log);
        let is_busy = remote.is_busy(record.job_id).await;
        // Kill again if it still runs: the first kill may have arrived before the call of `run`.
        if record.stop.is_some() && (!self.was_killed || matches!(is_busy, Ok(Some(true)))) {
            self.was_killed = matches!(remote.kill(record.job_id).await, Ok(()) | Err(CallError::Refused(_)));
        }
        if is_busy.is_ok() {
            // Go on if the log cannot be stored, so that a lost attempt is still noticed. The next check copies it
            // again.
            let mut advanced = record.clone();
            if logs::copy(&executor, &mut advanced).await.is_ok() {
                record = advanced;
            }
        }
        let lost_after = executor.lost_after(&record.work());
        let is_stopped = record.stop.is_some() && self.was_killed;
        self.was_away |= matches!(is_busy, Err(CallError::NotSent(_)));
        let is_held = match is_busy {
            Ok(Some(is_busy)) => is_busy,
            Ok(None) => !self.was_away && !is_stopped && Timestamp::now() < believed_until(&record, lost_after),
            Err(_) => false,
        };
        self.missing_since = (!is_held).then(|| self.missing_since.unwrap_or_else(Instant::now));
        let is_sure = is_stopped && matches!(is_busy, Ok(Some(false)));
        let waited = if is_sure { lost_after.min(STOPPED_WITHIN) } else { lost_after };
        let is_over = self.missing_since.is_some_and(|since| since.elapsed() >= Duration::from(waited));
        let is_lost = is_over && !is_stopped;
        if is_over {
            let why = match is_busy {
                Ok(Some(_)) => "is not running it".into(),
                Ok(None) if is_stopped => "does not say whether it has stopped".into(),
                Ok(None) if self.was_away => "was away meanwhile".into(),
                Ok(None) => "does not say what it runs: give the job a `timeout` that it never needs".into(),
                Err(cause) => format!("cannot be asked ({cause})"),
            };
            let text = format!("no result came for {waited}, and the executor {why}");
            _ = logs::note(store, &mut record, &text).await;
            if is_stopped {
                let ending = Ending::Result { code: FAILURE, message: text, at: Timestamp::now(), long_output: None };
                results::end(store, &record.subject(), &ending, &Scope::All).await?;
            }
        }
        if is_lost || record.log != copied {
            let save = |stored: &mut Record| {
                if stored.log.offset <= record.log.offset {
                    stored.log = record.log;
                }
                stored.lost |= is_lost && stored.ending.is_none();
            };
            record::update(store, &record.subject(), save).await?;
        }
        Ok(Step::Open)
    }
}

/// Up to when an attempt counts as held by an executor that does not say what it runs. The default `lost_after` would
/// give up on most handlers while they work, and a retry would then run beside them.
fn believed_until(record: &Record, lost_after: Period) -> Timestamp {
    match record.timeout_ms {
        // The owner stops it at its timeout.
        Some(timeout) => record.started_at + timeout + lost_after.0,
        None if lost_after == Job::default().lost_after() => record.started_at + BELIEVED_FOR_MS,
        None => record.started_at,
    }
}

/// Kills the attempt if heartbeats stop being stored, before its owner could declare it lost.
async fn guard_lease(executor: &Executor, record: &Record, lease: Duration, is_disconnected: &AtomicBool) {
    let began = Instant::now();
    let runs_low_at = || executor.state().renewed_at.max(began) + lease - (lease / 3).min(LEASE_RESERVE);
    while runs_low_at() > Instant::now() {
        sleep_until(runs_low_at()).await;
    }
    // Record the reason first. Otherwise a bridge that has taken over would report the kill as the handler's own
    // failure.
    let mark =
        |stored: &mut Record| stored.stop = stored.stop.or(stored.ending.is_none().then_some(Stop::Disconnected));
    _ = timeout(MARK_WITHIN, record::update(&executor.bridge.store, &record.subject(), mark)).await;
    loop {
        match executor.remote.kill(record.job_id).await {
            Ok(()) => return is_disconnected.store(true, Ordering::Relaxed),
            Err(CallError::Refused(_)) => return,
            Err(_) => sleep(PAUSES.0).await,
        }
    }
}
