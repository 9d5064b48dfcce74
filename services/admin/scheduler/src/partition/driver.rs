//! Connects the ownership machine to NATS, real time and the log.

use std::task::{Poll, ready};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use jetjob_engine::journal::SnapshotRef;
use jetjob_engine::ownership::{Driver, End, Failure, Message, Notice, Progress};
use jetjob_engine::{Claim, Config, Now, Owner};
use jetjob_jetstream::subjects::{self, JOURNAL_STREAM, TICKS_BUCKET};
use jetjob_jetstream::{Item, Start, StoreError, StoredMessage, to_json};
use jetjob_protocol::{SmolStr, Timestamp};
use tracing::{debug, error, info, warn};

use super::leader::Partition;

fn failure(cause: StoreError) -> Failure {
    match cause {
        StoreError::Conflict => Failure::Conflict,
        StoreError::Refused { .. } | StoreError::TooLarge { .. } => Failure::Refused(cause.to_string()),
        _ => Failure::Unanswered(cause.to_string()),
    }
}

fn message(stored: StoredMessage) -> Message {
    Message { sequence: stored.sequence, bytes: stored.payload }
}

impl Partition {
    fn report_end(&self, end: &End) {
        let number = self.number;
        self.scheduler.claims.lock()[usize::from(number)].is_firing = false;
        match end {
            End::Deposed => info!("partition {number}: another admin has taken over"),
            End::InDoubt => warn!("partition {number}: the journal is not as this admin left it; recovering again"),
            End::Stalled => {
                warn!("partition {number}: the journal is not answering; leaving it to any admin that does better")
            }
            End::HandedOver(to) => debug!("partition {number}: handed over to {to}"),
            End::Stopped | End::Fatal(_) => {}
        }
    }
}

impl Driver for Partition {
    fn id(&self) -> &SmolStr {
        &self.scheduler.admin.id
    }

    fn signature(&self) -> SmolStr {
        self.scheduler.admin.signature()
    }

    fn config(&self) -> Config {
        self.scheduler.engine_config(self.number)
    }

    fn report(&self, notice: Notice) {
        let number = self.number;
        match notice {
            Notice::Claim(claim) => self.scheduler.claims.lock()[usize::from(number)].claim = claim.clone(),
            Notice::Failed(what) => debug!("partition {number}: {what}"),
            Notice::Judged(verdict) => debug!("partition {number}: the append's verdict is {verdict:?}"),
            Notice::SnapshotUnusable(snapshot, cause) => {
                error!("the snapshot {} is {cause}; replaying what the journal still has", snapshot.name(number))
            }
            Notice::ForeignMessage => self.scheduler.data.count_malformed(&self.journal, "not a journal entry"),
            Notice::HistoryLost => error!(
                "partition {number}: the journal has moved backwards or has a hole, so NATS has lost writes or was \
                 restored. A new generation begins: ticks up to now are skipped, since they may have run"
            ),
            Notice::Recovered { epoch, took_ms } => {
                debug!("partition {number}: recovered in {took_ms}ms, as epoch {epoch}")
            }
            Notice::Ended(end) => self.report_end(end),
        }
    }

    fn now(&self) -> Now {
        self.scheduler.clock.now()
    }

    fn is_skewed(&self) -> bool {
        self.scheduler.clock.is_skewed() == Some(true)
    }

    fn is_gone(&self, admin: &str) -> bool {
        self.scheduler.gone.borrow().contains(admin)
    }

    async fn ready(&self) -> anyhow::Result<()> {
        let scheduler = &self.scheduler;
        scheduler
            .heartbeats
            .watch_roster()
            .wait_for(|roster| roster.is_some() && scheduler.clock.is_skewed().is_some())
            .await?;
        Ok(())
    }

    async fn stopping(&self) {
        self.stop.cancelled().await
    }

    async fn sleep(&self, ms: i64) {
        tokio::time::sleep(Duration::from_millis(ms as u64)).await
    }

    async fn aside<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> anyhow::Result<T> {
        let _core = self.scheduler.recovering.acquire().await?;
        Ok(tokio::task::spawn_blocking(work).await?)
    }

    /// A value that is not a claim counts as an empty one, so that it is soon overwritten.
    async fn read_claim(&self, known: u64) -> Result<(u64, Claim), Failure> {
        let stored = self.scheduler.control.get(TICKS_BUCKET, &self.number.to_string()).await.map_err(failure)?;
        let Some(stored) = stored else { return Ok((0, Claim::default())) };
        let claim = serde_json::from_slice(&stored.payload).unwrap_or_else(|cause| {
            if stored.sequence != known {
                self.scheduler.data.count_malformed(&stored.subject, cause);
            }
            Claim::default()
        });
        Ok((stored.sequence, claim))
    }

    async fn write_claim(&self, claim: &Claim, revision: u64) -> Result<u64, Failure> {
        let key = self.number.to_string();
        self.scheduler.control.put(TICKS_BUCKET, &key, Some(to_json(claim)), Some(revision)).await.map_err(failure)
    }

    async fn announce_release(&self, to: &str) {
        let _ = self.scheduler.control.publish(subjects::released(self.number), to.to_owned()).await;
    }

    async fn releases(&self) -> anyhow::Result<impl Stream<Item = Bytes>> {
        let releases = self.scheduler.control.subscribe(subjects::released(self.number)).await?;
        let deaths = stream::unfold(self.scheduler.gone.subscribe(), |mut gone| async {
            gone.changed().await.ok().map(|()| (Bytes::new(), gone))
        });
        Ok(stream::select(releases.map(|release| release.payload), deaths))
    }

    async fn write_journal(&self, expected: u64, bytes: Bytes) -> Result<u64, Failure> {
        self.scheduler.data.store_after(self.journal.clone(), expected, bytes).await.map_err(failure)
    }

    async fn last_message(&self) -> Result<Option<Message>, Failure> {
        Ok(self.scheduler.data.last(JOURNAL_STREAM, &self.journal).await.map_err(failure)?.map(message))
    }

    fn read_journal(&self, after: u64) -> impl Stream<Item = Message> {
        let start = Start { after, incarnation: None };
        let mut items = self.scheduler.bulk.read(JOURNAL_STREAM, vec![self.journal.clone()], start);
        stream::poll_fn(move |context| {
            loop {
                match ready!(items.poll_recv(context)) {
                    Some(Item::Message(stored)) => return Poll::Ready(Some(message(stored))),
                    Some(Item::Opened(_) | Item::CaughtUp(_)) => {}
                    Some(Item::Restarted) | None => return Poll::Ready(None),
                }
            }
        })
    }

    async fn read_snapshot(&self, snapshot: SnapshotRef) -> Result<Option<Vec<u8>>, Failure> {
        self.scheduler.bulk.load_snapshot(snapshot.name(self.number)).await.map_err(failure)
    }

    fn handle_claimed(&self, through: Timestamp) {
        self.claimed.send_replace(through);
    }

    async fn lead(&self, owner: Owner, progress: &Progress) -> End {
        self.serve(owner, progress).await
    }
}
