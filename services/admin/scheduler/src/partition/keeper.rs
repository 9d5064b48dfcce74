//! Writes a partition's task log, beside its owner's loop: carries out requests, and fires what is due.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_nats::{Message, Subscriber};
use futures_util::{FutureExt, StreamExt};
use jetjob_admin_tasks::Copy;
use jetjob_engine::task::{Draft, Numbered, Outcome, Request, Wish, number_at};
use jetjob_jetstream::subjects::{self, TASKS_STREAM};
use jetjob_jetstream::{RETRY_PAUSE, StoreError, to_json};
use jetjob_protocol::limits::LIST_BYTES;
use jetjob_protocol::{JobKey, Timestamp};
use tokio::sync::{mpsc, oneshot};
use tokio::task::unconstrained;
use tokio::time::{sleep, timeout};
use tracing::{debug, warn};

use crate::scheduler::Scheduler;

/// Of all jobs, in one record, so that a burst flows and ticks come between.
const FIRED_AT_ONCE: usize = 500;
const CLEAN_EVERY_MS: i64 = 60_000;
/// The wall clock may have moved, a job may have room again, or an earlier owner may have written.
const LONGEST_WAIT_MS: i64 = 500;

/// To the owner's loop.
pub(super) struct Handover {
    pub fired: Vec<Numbered>,
    /// The jobs whose room is asked for.
    pub due: Vec<JobKey>,
    pub answer: oneshot::Sender<Receipt>,
}

pub(super) struct Receipt {
    pub rooms: Vec<usize>,
    /// The last firing that the engine has, and the last that the journal has.
    pub read: u64,
    pub written: u64,
}

pub(super) struct Keeper {
    pub scheduler: Arc<Scheduler>,
    pub partition: u16,
    pub to_owner: mpsc::Sender<Handover>,
}

impl Keeper {
    pub async fn run(self) {
        loop {
            let Err(cause) = self.keep().await;
            match cause.downcast_ref() {
                Some(StoreError::Refused { .. }) => warn!("partition {}: tasks wait: {cause}", self.partition),
                _ => debug!("partition {}: reading the task log again: {cause:#}", self.partition),
            }
            sleep(2 * RETRY_PAUSE).await;
        }
    }

    async fn hand_over(&self, fired: Vec<Numbered>, due: Vec<JobKey>) -> Result<Receipt> {
        let (answer, receipt) = oneshot::channel();
        self.to_owner.send(Handover { fired, due, answer }).await.ok().context("the owner has stopped")?;
        Ok(receipt.await?)
    }

    /// In any doubt it begins anew. That drops the requests that wait, which another owner may have answered meanwhile.
    async fn keep(&self) -> Result<std::convert::Infallible> {
        let (scheduler, partition) = (&self.scheduler, self.partition);
        let mut end = scheduler.tasks.catch_up(partition).await?;
        let mut receipt = self.hand_over(Vec::new(), Vec::new()).await?;
        loop {
            let read = receipt.read;
            match self.at(end, move |copy| copy.fired_after(partition, read)).await? {
                missed if missed.is_empty() => break,
                missed => receipt = self.hand_over(missed, Vec::new()).await?,
            }
        }
        let mut arrivals = scheduler.data.subscribe(subjects::keeper(partition)).await?;
        let (mut wait_ms, mut blocked_ms, mut clean_at) = (0, 0, scheduler.clock.now().mono + CLEAN_EVERY_MS);
        loop {
            let requests = self.gather(&mut arrivals, wait_ms).await?;
            ensure!(scheduler.tasks.known().end(partition).0 == end, "another owner has written");
            let now = scheduler.clock.now();
            let due = self.due_jobs(now.wall);
            let has_fired = (!requests.is_empty() || !due.is_empty()) && self.round(&mut end, requests, due).await?;
            if now.mono >= clean_at && !self.clean(&mut end).await? {
                clean_at = now.mono + CLEAN_EVERY_MS;
            }
            blocked_ms = if has_fired { 0 } else { (2 * blocked_ms).clamp(2, LONGEST_WAIT_MS) };
            let (known, after) = (scheduler.tasks.known(), scheduler.clock.now());
            let waits =
                known.soonest(partition).map(|(at, _)| if at <= now.wall { blocked_ms } else { at - after.wall });
            wait_ms = waits.fold(LONGEST_WAIT_MS.min(clean_at - after.mono), i64::min);
        }
    }

    /// The requests that have come, as many as fit in one record, each with the subject for its answer.
    async fn gather(&self, arrivals: &mut Subscriber, wait_ms: i64) -> Result<Vec<(String, Request)>> {
        let mut next = match wait_ms {
            ..=0 => arrivals.next().now_or_never(),
            _ => timeout(Duration::from_millis(wait_ms as u64), arrivals.next()).await.ok(),
        };
        let (mut requests, mut bytes) = (Vec::new(), 0);
        while let Some(message) = next {
            let Message { subject, reply, payload, .. } = message.ok_or(StoreError::Disconnected)?;
            if let Some((reply, request)) = reply.zip(self.scheduler.data.parse::<Request>(&subject, &payload)) {
                bytes += request.job.as_str().len() + request.wishes.iter().map(Wish::bytes).sum::<usize>();
                requests.push((reply.to_string(), request));
            }
            next = (bytes < LIST_BYTES).then(|| unconstrained(arrivals.next()).now_or_never()).flatten();
        }
        Ok(requests)
    }

    /// Those that have waited longest come first.
    fn due_jobs(&self, now: Timestamp) -> Vec<JobKey> {
        let known = self.scheduler.tasks.known();
        let mut due = Vec::from_iter(known.soonest(self.partition).filter(|(at, _)| *at <= now));
        due.sort_unstable();
        due.into_iter().map(|(_, job)| job.clone()).collect()
    }

    /// Works on the copy, unless that has more or less of the log than this keeper has seen.
    async fn at<T: Send + 'static>(
        &self,
        end: u64,
        work: impl FnOnce(&mut Copy) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let partition = self.partition;
        let checked = move |copy: &mut Copy| {
            let is_there = copy.known.lock().end(partition).0 == end;
            is_there.then(|| work(copy)).transpose()
        };
        self.scheduler.tasks.with(checked).await?.context("another owner has written")
    }

    fn draft(&self, read: u64) -> Draft {
        let last = self.scheduler.tasks.known().end(self.partition).1;
        Draft::new(number_at(self.scheduler.clock.now().wall).max(last.max(read) + 1))
    }

    /// Returns whether a task has fired.
    async fn round(&self, end: &mut u64, requests: Vec<(String, Request)>, due: Vec<JobKey>) -> Result<bool> {
        let (store, Receipt { rooms, read, .. }) =
            (&self.scheduler.data, self.hand_over(Vec::new(), due.clone()).await?);
        let (subjects, requests): (Vec<_>, Vec<_>) = requests.into_iter().unzip();
        let (mut draft, now) = (self.draft(read), self.scheduler.clock.now().wall);
        let mut rooms = Vec::from_iter(due.into_iter().zip(rooms).filter(|(_, room)| *room > 0));
        rooms.truncate(FIRED_AT_ONCE);
        if requests.is_empty() && rooms.is_empty() {
            return Ok(false);
        }
        let decide = move |copy: &mut Copy| {
            let answers = requests.into_iter().map(|it| carry_out(copy, &mut draft, it)).collect::<Result<Vec<_>>>()?;
            let (mut fired, share) = (Vec::new(), FIRED_AT_ONCE / rooms.len().max(1));
            for (job, room) in &rooms {
                copy.find_soonest(job)?;
                for due in copy.due(job, now, share.min(*room))? {
                    fired.extend((draft.bytes < 2 * LIST_BYTES).then(|| draft.fire(due)).flatten());
                }
            }
            Ok((draft, answers, fired))
        };
        let (draft, answers, fired) = self.at(*end, decide).await?;
        let has_fired = !fired.is_empty();
        if answers.is_empty() && !has_fired {
            return Ok(false);
        }
        // An answer that changes nothing needs a record too: only that shows that no other owner has written.
        let stored = self.store(*end, &draft).await?;
        if has_fired {
            self.hand_over(fired, Vec::new()).await?;
        }
        self.take_in(end, stored, draft).await?;
        for (subject, answer) in subjects.into_iter().zip(answers) {
            let _ = store.publish(subject, to_json(&answer)).await;
        }
        Ok(has_fired)
    }

    async fn store(&self, end: u64, draft: &Draft) -> Result<u64> {
        Ok(self.scheduler.data.store_after(subjects::task_log(self.partition), end, to_json(&draft.record)).await?)
    }

    async fn take_in(&self, end: &mut u64, stored: u64, Draft { record, .. }: Draft) -> Result<()> {
        let (partition, before) = (self.partition, std::mem::replace(end, stored));
        let take = move |copy: &mut Copy| {
            // The reader may have been quicker, or the copy may have gone back.
            if copy.known.lock().end(partition).0 == before {
                copy.take(partition, stored, Some(&record))?;
            }
            record.changes.iter().try_for_each(|(job, _)| copy.find_soonest(job))
        };
        self.scheduler.tasks.with(take).await
    }

    /// Returns whether there was anything to do.
    async fn clean(&self, end: &mut u64) -> Result<bool> {
        let (partition, Receipt { read, written, .. }) =
            (self.partition, self.hand_over(Vec::new(), Vec::new()).await?);
        let (mut draft, now) = (self.draft(read), self.scheduler.clock.now().wall);
        let clean = move |copy: &mut Copy| Ok(copy.clean(partition, &mut draft, (now, written))?.then_some(draft));
        let Some(draft) = self.at(*end, clean).await? else { return Ok(false) };
        self.take_in(end, self.store(*end, &draft).await?, draft).await?;
        let first = self.at(*end, move |copy| copy.first_needed(partition)).await?;
        self.scheduler.bulk.purge(TASKS_STREAM, &subjects::task_log(partition), first).await?;
        Ok(true)
    }
}

fn carry_out(copy: &Copy, draft: &mut Draft, Request { id, job, wishes }: Request) -> Result<Vec<Outcome>> {
    let is_in_draft = draft.record.requests.contains(&id).then_some(draft.record.number);
    let taken_at = copy.known.lock().taken_at(id).or(is_in_draft);
    draft.record.requests.extend(taken_at.is_none().then_some(id));
    let grant = |wish: Wish| {
        let stored = copy.get(&job, wish.key())?;
        Ok(draft.grant(&job, wish, stored, taken_at))
    };
    wishes.into_iter().map(grant).collect()
}
