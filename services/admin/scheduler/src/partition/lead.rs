//! The owner's loop: feeds the engine, and writes what it decides.

use std::future::pending;
use std::pin::pin;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::{Fuse, FusedFuture, FutureExt};
use jetjob_engine::Owner;
use jetjob_engine::ownership::{self, End, Progress, insist};
use jetjob_jetstream::subjects::{self, CALLBACKS_STREAM, JOBS_BUCKET};
use jetjob_jetstream::{Start, bucket_stream};
use jetjob_messages::Flood;
use tokio::sync::mpsc;
use tokio::task::{JoinSet, yield_now};
use tokio::time::sleep;

use super::keeper::{Handover, Keeper, Receipt};
use super::leader::{Done, Leader, Partition};
use super::starts::Starts;
use crate::floods::Meter;
use crate::meta::last_revision;

/// A timer runs on the monotonic clock, so it is set afresh now and then in case the wall clock has moved.
const LONGEST_SLEEP_MS: i64 = 1000;
/// Events wait this long, so that the runs they tell of start first. The engine limits their rate.
const EVENTS_WAIT: Duration = Duration::from_millis(100);

impl Partition {
    pub(super) async fn serve(&self, mut owner: Owner, progress: &Progress) -> End {
        let (scheduler, number, mut claimed) = (&*self.scheduler, self.number, self.claimed.subscribe());
        let read = owner.engine.inbox_read();
        let filters = vec![subjects::callback("*", number), subjects::command(number)];
        let mut inbox = scheduler.intake.read(
            CALLBACKS_STREAM,
            filters,
            Start { after: read.sequence, incarnation: Some(read.incarnation) },
        );
        let jobs_stream = bucket_stream(JOBS_BUCKET);
        let (jobs, meta_needed) = tokio::join!(
            insist(self, || scheduler.data.extent(&jobs_stream)),
            insist(self, || last_revision(&scheduler.data))
        );
        owner.engine.handle_claimed(*claimed.borrow_and_update());
        owner.engine.handle_rules(scheduler.meta.reaching(meta_needed).await.rules.clone(), scheduler.clock.now());
        if jobs.last < owner.engine.state().jobs_read {
            owner.engine.handle_jobs_moved_back(jobs.last, scheduler.clock.now());
        }
        let jobs_given = owner.engine.state().jobs_read;
        let mut edits = self.feed.follow(number, jobs_given).await;
        let mut starts = Starts::new(insist(self, || scheduler.intake.subscribe(subjects::start("*", number))).await);
        let mut questions = insist(self, || scheduler.data.subscribe(subjects::owner(number))).await;
        let (mut roster, mut meta) = (scheduler.heartbeats.watch_roster(), scheduler.meta.subscribe());
        let mut direct = scheduler.direct_apps.subscribe();
        owner.engine.handle_direct_apps(direct.borrow_and_update().clone());
        owner.engine.handle_roster(scheduler.heartbeats.roster(), scheduler.clock.now());
        owner.engine.set_pace(scheduler.quotas.rates.clone());
        progress.rest(&owner);

        let mut leader = Leader {
            partition: self,
            snapshot: owner.snapshot(),
            owner,
            jobs_given,
            meta_given: None,
            jobs_needed: jobs.last,
            inbox_incarnation: read.incarnation,
            confirmations: Vec::new(),
            replies: Vec::new(),
            events: Vec::new(),
            useless_starts: Meter::of(Flood::StartRequests),
            useless_results: Meter::of(Flood::Results),
            background: JoinSet::new(),
            successor: None,
        };
        let (to_owner, mut from_keeper) = mpsc::channel(1);
        leader.background.spawn(
            Keeper { scheduler: self.scheduler.clone(), partition: number, to_owner }.run().map(|()| Done::Nothing),
        );
        let mut level = scheduler.bulk.watch_level();
        meta.mark_changed();
        level.mark_changed();
        let mut append = pin!(Fuse::terminated());
        let mut events_due = pin!(Fuse::terminated());
        let mut stopping = pin!(self.stop.cancelled().fuse());
        loop {
            let reply_in = leader.send_replies().await;
            let now = scheduler.clock.now();
            let is_leaving = stopping.is_terminated() || leader.successor.is_some();
            if is_leaving && leader.owner.is_settled() && reply_in.is_none() {
                leader.send_events().await;
                return leader.successor.map_or(End::Stopped, End::HandedOver);
            } else if !is_leaving {
                leader.owner.engine.poll(now);
                leader.ask_about_needs(now);
                let reminders = leader.owner.poll_reminders(now);
                leader.carry_out(reminders).await;
            }
            if let Some(next) = leader.owner.poll_append(now) {
                progress.step(scheduler.clock.now());
                append.set(ownership::append(self, leader.owner.next_position(), next).fuse());
            }
            let engine = &leader.owner.engine;
            let takes_requests = !is_leaving && !engine.is_congested();
            let takes_edits = !is_leaving && engine.takes_edits_and_inbox(now);
            let has_jobs = leader.jobs_given >= leader.jobs_needed;
            let is_current = has_jobs && leader.meta_given.is_some();
            let wait = engine.wake_in_ms(now).filter(|_| !is_leaving).into_iter().chain(reply_in).min();
            tokio::select! {
                outcome = &mut append => match outcome {
                    Ok(sequence) => {
                        let effects = leader.owner.handle_accepted(sequence);
                        leader.carry_out(effects).await;
                        progress.rest(&leader.owner);
                        if !leader.events.is_empty() && events_due.is_terminated() {
                            events_due.set(sleep(EVENTS_WAIT).fuse());
                        }
                    }
                    Err(end) => return end,
                },
                Some(request) = starts.next(), if takes_requests => leader.take_start(request),
                Some(item) = inbox.recv(), if takes_edits && is_current => if let Err(cause) = leader.take_inbox(item) {
                    return End::fatal(cause);
                },
                Some(news) = edits.recv(), if takes_edits => if let Err(cause) = leader.take_news(news) {
                    return End::fatal(cause);
                },
                Some(Handover { fired, due, answer }) = from_keeper.recv(), if takes_edits && engine.is_firing() => {
                    let engine = &mut leader.owner.engine;
                    engine.handle_fired(fired, scheduler.clock.now());
                    let (rooms, read) = (due.iter().map(|job| engine.room_for_tasks(job)).collect(), engine.state().tasks_read);
                    let _ = answer.send(Receipt { rooms, read, written: leader.owner.tasks_written() });
                }
                Ok(()) = level.changed(), if takes_edits => leader.owner.engine.handle_level(scheduler.bulk.level(), scheduler.clock.now()),
                Ok(()) = meta.changed(), if takes_edits && has_jobs => leader.take_meta(),
                Ok(()) = direct.changed() => leader.owner.engine.handle_direct_apps(direct.borrow_and_update().clone()),
                Some(question) = questions.next(), if takes_requests => leader.take_question(question).await,
                Ok(()) = roster.changed(), if takes_requests => leader.owner.engine.handle_roster(scheduler.heartbeats.roster(), scheduler.clock.now()),
                Ok(()) = claimed.changed() => leader.owner.engine.handle_claimed(*claimed.borrow_and_update()),
                Some(Ok(done)) = leader.background.join_next() => leader.take_done(done),
                () = &mut events_due => leader.send_events().await,
                () = &mut stopping => {}
                () = nap(wait) => {}
            }
        }
    }
}

async fn nap(wait_ms: Option<i64>) {
    match wait_ms {
        None => pending().await,
        Some(0) => yield_now().await,
        Some(wait_ms) => sleep(Duration::from_millis(wait_ms.min(LONGEST_SLEEP_MS) as u64)).await,
    }
}
