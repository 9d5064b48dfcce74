//! Speaks for an executor while this bridge has the claim: sends heartbeats, takes offers and holds attempts.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_nats::{Message, StatusCode, Subscriber};
use futures_util::{StreamExt, stream};
use jetjob_jetstream::subjects::XXL_STREAM;
use jetjob_jetstream::to_json;
use jetjob_protocol::wire::{
    AttemptId, Directive, ExecutorState, HEARTBEAT_EVERY_MS, Heartbeat, StartRequest, Trigger,
};
use jetjob_protocol::{SmolStr, WIRE, check_name, subjects};
use jetjob_sdk::core::{Backlog, Waiting};
use serde_json::json;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use tracing::info;

use crate::bridge::FINISH_WITHIN;
use crate::executor::Executor;
use crate::follow::{Follower, Hold};
use crate::heartbeat::Claim;
use crate::record::{self, Record, Stop};
use crate::registry::Listing;
use crate::start;
use crate::store::{Reader, Result};

const SLOTS: usize = 256;
const BACKLOG: usize = 1000;
/// A pulled offer waits only for its turn on a Go executor, and then behind all directed ones.
const PULLED_RANK: i64 = i64::MAX;
const BEAT_EVERY: Duration = Duration::from_millis(HEARTBEAT_EVERY_MS as u64);
const PROBE_EVERY: Duration = Duration::from_secs(2);
const PULL_EXPIRES: Duration = Duration::from_secs(2);
const READ_RECORDS_FOR: Duration = Duration::from_millis(250);
const RETRY_AFTER: Duration = Duration::from_millis(250);
const SDK: &str = concat!("xxl-bridge/", env!("CARGO_PKG_VERSION"));

struct Held {
    handler: SmolStr,
    stop: watch::Sender<Option<Stop>>,
}

pub struct Speaker<'a> {
    executor: Arc<Executor>,
    listing: &'a mut Listing,
    claim: Claim,
    records: Reader,
    /// An attempt is held from the request for its grant until it is refused, reported or lost.
    held: BTreeMap<AttemptId, Held>,
    backlog: Backlog,
    tasks: JoinSet<AttemptId>,
    ended: CancellationToken,
    inbox: String,
    beat_at: Instant,
    pull_at: Instant,
}

impl<'a> Speaker<'a> {
    pub fn new(executor: Arc<Executor>, listing: &'a mut Listing, claim: Claim) -> Self {
        Self {
            records: Reader::new(XXL_STREAM, record::subject(&executor.app, &executor.instance, "*")),
            inbox: format!("{}.{}.{}", subjects::inbox_prefix(&executor.app), executor.instance, claim.id.simple()),
            held: BTreeMap::new(),
            backlog: Backlog::new(BACKLOG),
            tasks: JoinSet::new(),
            ended: CancellationToken::new(),
            beat_at: Instant::now(),
            pull_at: Instant::now(),
            executor,
            listing,
            claim,
        }
    }

    pub async fn run(mut self, wakes: &mut Subscriber) {
        let executor = self.executor.clone();
        let (store, mut jobs) = (&executor.bridge.store, executor.jobs.clone());
        let directives = store.subscribe(subjects::executor(&executor.app, &executor.instance)).await;
        let mut messages = stream::select(directives, store.subscribe(self.inbox.clone()).await);
        let _probing = AbortOnDropHandle::new(tokio::spawn(keep_probing(executor.clone())));
        loop {
            if self.beat_at <= Instant::now() {
                match self.beat().await {
                    Ok(true) => {}
                    Ok(false) => break,
                    Err(cause) => {
                        self.beat_at = Instant::now() + RETRY_AFTER;
                        store.complain("send a heartbeat", cause);
                    }
                }
            }
            self.ask_from_backlog();
            tokio::select! {
                () = sleep_until(self.beat_at) => {}
                () = sleep_until(self.pull_at), if self.free() > 0 && !executor.is_reserved => self.pull().await,
                Some(message) = messages.next() => self.receive(message).await,
                Some(ended) = self.tasks.join_next() => {
                    self.held.remove(&ended.expect("an attempt's task panicked"));
                }
                Some(_) = wakes.next() => self.beat_at = Instant::now(),
                Ok(()) = jobs.changed() => self.beat_at = Instant::now(),
                () = executor.changed.notified() => self.beat_at = Instant::now(),
                () = executor.bridge.shutdown.cancelled() => break,
            }
        }
        self.ended.cancel();
        _ = timeout(FINISH_WITHIN, async { while self.tasks.join_next().await.is_some() {} }).await;
        if executor.bridge.shutdown.is_cancelled() && self.claim.has_begun() {
            let last = self.heartbeat();
            _ = self.claim.renew(&executor, last, true).await;
            store.wake(&executor.instance).await;
        }
    }

    /// Sends a heartbeat, and returns whether this bridge still speaks for the executor.
    async fn beat(&mut self) -> Result<bool> {
        let executor = self.executor.clone();
        let (store, Executor { app, name, .. }) = (&executor.bridge.store, &*executor);
        // More often while attempts run, so that a short outage does not end a lease.
        self.beat_at = Instant::now() + if self.held.is_empty() { BEAT_EVERY } else { BEAT_EVERY / 2 };
        self.listing.refresh(store).await?;
        self.adopt().await?;
        let is_gone = self.held.is_empty() && (self.listing.has_left || self.listing.has_lapsed());
        let (mut heartbeat, had_begun) = (self.heartbeat(), self.claim.has_begun());
        if is_gone {
            (heartbeat.state, heartbeat.problem) = (ExecutorState::Stopped, None);
        }
        if !self.claim.renew(&executor, heartbeat, is_gone).await? {
            if had_begun {
                info!("another bridge now serves executor {name} of {app}");
            }
            return Ok(false);
        }
        if is_gone {
            info!("executor {name} of {app} has gone");
            // A failure is harmless: either the executor has registered again, or the next speaker deletes this.
            if let Some(sequence) = self.listing.sequence {
                _ = store.delete(sequence).await;
            }
        } else if !had_begun {
            info!("serving executor {name} of {app}, which holds {} attempts", self.held.len());
        }
        Ok(!is_gone)
    }

    fn heartbeat(&self) -> Heartbeat {
        Heartbeat {
            format: WIRE,
            name: self.executor.name.clone(),
            state: if self.is_taking() { ExecutorState::Online } else { ExecutorState::Draining },
            handlers: self.executor.handlers(),
            steps: true,
            labels: self.executor.labels.clone(),
            reserved: self.executor.is_reserved,
            slots: SLOTS as u32,
            free: self.room() as u32,
            nonce: self.claim.nonce,
            holding: self.held.keys().copied().collect(),
            problem: self.executor.problem(self.listing),
            sdk: SDK.into(),
            ..Heartbeat::default()
        }
    }

    /// Follows the attempts that other speakers started, even one that a bridge started after losing its claim.
    async fn adopt(&mut self) -> Result<()> {
        for (attempt, record) in self.read_orphans().await.inspect_err(|_| self.records.rewind())? {
            let hold = self.hold(attempt, &record.handler);
            self.tasks.spawn(async move {
                Follower::new(hold, record).run().await;
                attempt
            });
        }
        Ok(())
    }

    /// Before the first heartbeat, reads all records, because it must list every attempt. Later, reads for a limited
    /// time, because this speaker's followers may rewrite records faster than they can be read.
    async fn read_orphans(&mut self) -> Result<BTreeMap<AttemptId, Record>> {
        let (began, mut orphans) = (Instant::now(), BTreeMap::new());
        while !self.claim.has_begun() || began.elapsed() < READ_RECORDS_FOR {
            let Some(entry) = self.records.next(&self.executor.bridge.store).await? else { break };
            let record: Record = crate::store::read(&entry)?;
            if !self.held.contains_key(&record.attempt) && (!record.lost || record.ending.is_some()) {
                orphans.insert(record.attempt, record);
            }
        }
        Ok(orphans)
    }

    fn hold(&mut self, attempt: AttemptId, handler: &SmolStr) -> Hold {
        let (sender, stop) = watch::channel(None);
        self.held.insert(attempt, Held { handler: handler.clone(), stop: sender });
        Hold { executor: self.executor.clone(), stop, claim_ended: self.ended.clone() }
    }

    fn is_taking(&self) -> bool {
        !self.claim.is_drained && !self.listing.has_left && self.executor.problem(self.listing).is_none()
    }

    fn room(&self) -> usize {
        if self.is_taking() { SLOTS.saturating_sub(self.held.len()) } else { 0 }
    }

    /// How many attempts may be asked for now.
    fn free(&self) -> usize {
        if self.claim.has_nonces() { self.room() } else { 0 }
    }

    fn request(&mut self, start: Vec<AttemptId>, hand_back: Vec<AttemptId>) -> StartRequest {
        self.claim.nonce += 1;
        let (executor, name) = (self.executor.instance.clone(), self.executor.name.clone());
        let free = self.free().saturating_sub(start.len()) as u32;
        StartRequest { executor, name, nonce: self.claim.nonce, free, start, hand_back, waits: false }
    }

    async fn pull(&mut self) {
        self.pull_at = Instant::now() + PULL_EXPIRES + 2 * RETRY_AFTER;
        let request = to_json(&json!({"batch": 1, "expires": PULL_EXPIRES.as_nanos() as u64}));
        self.executor.bridge.store.ask(&subjects::pull(&self.executor.app), &self.inbox, request).await;
    }

    async fn receive(&mut self, message: Message) {
        // A pulled message keeps the subject it was published on.
        let is_pulled = !message.subject.starts_with("jetjob.executor.");
        if is_pulled {
            let has_consumer = message.status.is_none_or(|status| status == StatusCode::TIMEOUT);
            self.pull_at = Instant::now() + if has_consumer { Duration::ZERO } else { RETRY_AFTER };
        }
        match serde_json::from_slice(&message.payload) {
            _ if self.executor.bridge.store.connection().is_none() => {}
            Ok(Directive::Trigger(trigger)) => self.take_offers(trigger, is_pulled).await,
            Ok(Directive::Cancel(cancels)) if !is_pulled => {
                for cancel in cancels {
                    self.backlog.remove(&cancel.attempt);
                    if let Some(held) = self.held.get(&cancel.attempt).filter(|held| held.stop.borrow().is_none()) {
                        held.stop.send_replace(Some(if cancel.timed_out { Stop::TimedOut } else { Stop::Killed }));
                    }
                }
            }
            Ok(Directive::Drain(is_drained)) if !is_pulled && is_drained != self.claim.is_drained => {
                (self.claim.is_drained, self.beat_at) = (is_drained, Instant::now());
            }
            _ => {}
        }
    }

    async fn take_offers(&mut self, Trigger { start, callback, offers }: Trigger, is_pulled: bool) {
        let is_own = |subject: &str, kind: &str| {
            let partition = subject.strip_prefix(&format!("jetjob.{kind}.{}.", self.executor.app));
            partition.is_some_and(|partition| check_name(partition).is_ok())
        };
        if !is_own(&start, "start") || !is_own(&callback, "callback") {
            return;
        }
        let mut hand_back = Vec::new();
        for offer in offers {
            let (attempt, handler) = (offer.attempt, offer.handler);
            if self.held.contains_key(&attempt) || self.backlog.contains(&attempt) {
                continue;
            } else if is_pulled && (self.free() == 0 || self.executor.lacks(&handler)) {
                hand_back.push(attempt);
            } else {
                let waiting = Waiting { attempt, handler, start: start.clone(), callback: callback.clone() };
                self.backlog.push(if is_pulled { PULLED_RANK } else { offer.rank }, waiting);
                // Directed offers are chosen from only once the whole trigger is in.
                if is_pulled {
                    self.ask_from_backlog();
                }
            }
        }
        if !hand_back.is_empty() {
            let request = to_json(&self.request(Vec::new(), hand_back));
            self.executor.bridge.store.ask(&start, &self.inbox, request).await;
        }
    }

    fn ask_from_backlog(&mut self) {
        if !self.is_taking() {
            self.backlog.clear();
        }
        let is_go = self.executor.state().is_go;
        while self.free() > 0 {
            let has_turn = |offer: &Waiting| !is_go || self.held.values().all(|held| held.handler != offer.handler);
            let Some(offer) = self.backlog.pop(has_turn) else { return };
            if self.executor.lacks(&offer.handler) || self.held.contains_key(&offer.attempt) {
                continue;
            }
            let (attempt, request) = (offer.attempt, self.request(vec![offer.attempt], Vec::new()));
            let hold = self.hold(attempt, &offer.handler);
            self.tasks.spawn(async move {
                start::take(hold, offer, request).await;
                attempt
            });
        }
    }
}

async fn keep_probing(executor: Arc<Executor>) {
    loop {
        sleep(PROBE_EVERY).await;
        executor.probe().await;
    }
}
