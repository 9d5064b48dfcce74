//! Asks for the grant of an offered attempt, records the attempt, and calls `run` once.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use jetjob_jetstream::code::NO_STREAM;
use jetjob_jetstream::subjects::XXL_STREAM;
use jetjob_jetstream::{StoreError, to_json};
use jetjob_protocol::wire::{
    GRANT_FRESH_FOR_MS, Grant, Outcome, REPEAT_START_EVERY_MS, Report, StartReply, StartRequest,
};
use jetjob_protocol::{Timestamp, subjects};
use jetjob_sdk::core::Waiting;
use tokio::time::{Instant, sleep, sleep_until};
use tracing::warn;

use crate::executor::Executor;
use crate::follow::{Follower, Hold};
use crate::log_position::Position;
use crate::record::{Ending, Record, fresh_job_id};
use crate::remote::CallError;
use crate::results;
use crate::step::Step;
use crate::store::Store;
use crate::tokens::Scope;

const REPEAT_EVERY: Duration = Duration::from_millis(REPEAT_START_EVERY_MS as u64);
const FRESH_FOR: Duration = Duration::from_millis(GRANT_FRESH_FOR_MS as u64);
const GIVE_UP_AFTER: Duration = Duration::from_secs(5);

enum Answer {
    /// The grant, and the time after which it must not be used.
    Granted(Box<Grant>, Instant),
    Refused,
    None,
}

/// Asks for an attempt, and if it is granted starts it and follows it.
pub async fn take(mut hold: Hold, offer: Waiting, request: StartRequest) {
    let executor = hold.executor.clone();
    let store = &executor.bridge.store;
    let log_id = match executor.bridge.log_ids.take(store).await {
        Ok(log_id) => log_id,
        Err(cause) => return store.complain("reserve log IDs", cause),
    };
    let answer = tokio::select! {
        answer = ask(&executor, &offer, &request) => answer,
        _ = hold.stop.changed() => Answer::None,
        () = hold.claim_ended.cancelled() => Answer::None,
    };
    let (grant, stale_at) = match answer {
        // The job may have been given another handler since it was offered.
        Answer::Granted(grant, stale_at) if grant.handler == offer.handler => (grant, stale_at),
        Answer::Refused => return,
        _ => return hand_back(&executor, &offer, request.nonce).await,
    };
    let record = new_record(&executor, &offer, request.nonce, &grant, log_id);
    if let Err(cause) = store.write(&record.subject(), Some(0), record.to_bytes()).await {
        let may_be_stored = matches!(cause, StoreError::NoAnswer);
        store.complain("record an attempt", cause);
        hand_back(&executor, &offer, request.nonce).await;
        if may_be_stored {
            erase(store, &record).await;
        }
        return;
    }
    executor.bridge.calls.spawn(call(executor.clone(), record.clone(), grant, stale_at));
    if let Some(settled) = Follower::new(hold, record).run().await
        && settled.leaves_job_id_clean()
    {
        executor.keep_spare_job_id(settled.work(), settled.job_id);
    }
}

async fn ask(executor: &Executor, offer: &Waiting, request: &StartRequest) -> Answer {
    let store = &executor.bridge.store;
    let inbox = format!("{}.{}.{}", subjects::inbox_prefix(&executor.app), executor.instance, request.nonce);
    let mut replies = store.subscribe(format!("{inbox}.*")).await;
    let (began, connection) = (Instant::now(), store.connection());
    let mut send_at = began;
    loop {
        let reply = tokio::select! {
            Some(reply) = replies.next() => reply,
            () = sleep_until(send_at) => {
                if began.elapsed() > GIVE_UP_AFTER {
                    return Answer::None;
                }
                send_at = Instant::now() + REPEAT_EVERY;
                store.ask(&offer.start, &format!("{inbox}.{}", began.elapsed().as_millis()), to_json(request)).await;
                continue;
            }
        };
        if connection.is_none() || store.connection() != connection {
            return Answer::None;
        }
        let Ok(StartReply { granted, refused, .. }) = serde_json::from_slice(&reply.payload) else { continue };
        if refused.contains(&offer.attempt) {
            return Answer::Refused;
        }
        let sent_after = reply.subject.rsplit('.').next().and_then(|millis| millis.parse::<u32>().ok());
        let stale_at = began + Duration::from_millis(sent_after.unwrap_or(0).into()) + FRESH_FOR;
        // Only a step may be of another app's job.
        let is_ours =
            |grant: &Grant| grant.attempt == offer.attempt && (grant.step.is_some() || grant.job.app() == executor.app);
        if let Some(grant) = granted.into_iter().find(is_ours).filter(|_| Instant::now() < stale_at) {
            return Answer::Granted(Box::new(grant), stale_at);
        }
    }
}

async fn hand_back(executor: &Executor, offer: &Waiting, nonce: u64) {
    let store = &executor.bridge.store;
    let (attempt, outcome) = (offer.attempt, Outcome::HandedBack);
    let report = Report {
        attempt,
        nonce,
        outcome,
        message: String::new(),
        after_ms: None,
        shard_ignored: false,
        output: None,
        output_bytes: None,
    };
    while let Err(cause) = results::report(store, &offer.callback, &executor.instance, report.clone()).await {
        store.complain("hand an attempt back", cause);
        sleep(REPEAT_EVERY).await;
    }
}

/// Deletes the record of an attempt that never started. Otherwise a bridge would follow it as if it were running.
async fn erase(store: &Store, record: &Record) {
    let once = async || match store.last(XXL_STREAM, &record.subject()).await {
        Ok(Some(entry)) => store.delete(entry.sequence).await,
        Ok(None) | Err(StoreError::Refused { code: NO_STREAM, .. }) => Ok(()),
        Err(cause) => Err(cause),
    };
    while let Err(cause) = once().await {
        store.complain("erase the record of an attempt that did not start", cause);
        sleep(REPEAT_EVERY).await;
    }
}

fn new_record(executor: &Executor, offer: &Waiting, nonce: u64, grant: &Grant, log_id: i64) -> Record {
    let always_succeeds = executor.state().is_go;
    let step = grant.step.as_ref().map(|step| Step {
        name: step.name.clone(),
        item: step.item_index,
        shard: grant.shard_index,
        app: executor.app.clone(),
    });
    let work = (grant.job.clone(), step.as_ref().map(|step| step.name.clone()));
    Record {
        log_id,
        job_id: executor.take_spare_job_id(&work).unwrap_or_else(|| fresh_job_id(log_id)),
        started_at: Timestamp::now(),
        instance: executor.instance.clone(),
        attempt: offer.attempt,
        nonce,
        callback: offer.callback.clone(),
        job: grant.job.clone(),
        step,
        handler: grant.handler.clone(),
        run_id: grant.run_id,
        number: grant.number,
        timeout_ms: grant.timeout_ms,
        lease_ms: grant.lease_ms,
        always_succeeds,
        log: Position::default(),
        stop: None,
        ending: None,
        lost: false,
    }
}

/// Ends the attempt if it is certain that nothing was started. Otherwise the callback decides.
async fn call(executor: Arc<Executor>, record: Record, grant: Box<Grant>, stale_at: Instant) {
    let (Executor { name, app, .. }, store) = (&*executor, &executor.bridge.store);
    let outcome = if Instant::now() < stale_at { Some(executor.remote.run(&record, &grant).await) } else { None };
    let ending = match outcome {
        Some(Ok(())) => return,
        Some(Err(CallError::Unknown(cause))) => {
            return warn!(
                "executor {name} may or may not have started run {} ({cause}): waiting to hear",
                grant.run_id
            );
        }
        Some(Err(refusal)) if refusal.lacks_handler(&grant) => {
            warn!("executor {name} of {app} lacks the handler {}, so {} waits for another", grant.handler, grant.job);
            executor.note_lack(&grant.handler);
            Ending::NotStarted
        }
        Some(Err(CallError::Refused(why))) => Ending::Refused(why),
        Some(Err(cause @ CallError::NotSent(_))) => {
            executor.set_trouble(Some(&cause));
            Ending::NotStarted
        }
        None => Ending::NotStarted,
    };
    while let Err(cause) = results::end(store, &record.subject(), &ending, &Scope::All).await {
        store.complain("record that an attempt did not start", cause);
        sleep(REPEAT_EVERY).await;
    }
}
