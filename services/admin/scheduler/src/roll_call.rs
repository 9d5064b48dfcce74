//! Finds at once that an admin has died, so that its partitions need not wait for their claims to stand still.
//!
//! NATS itself says when nobody listens on a subject. An admin that is only slow or frozen still listens, so load never
//! makes one look gone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use async_nats::HeaderMap;
use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::future::join_all;
use jetjob_engine::presence::ADMIN_BEAT_EVERY_MS;
use jetjob_jetstream::{StoreError, subjects};
use jetjob_protocol::SmolStr;
use tokio::time::sleep;

use crate::heartbeats::Peer;
use crate::scheduler::Scheduler;

const CALL_EVERY: Duration = Duration::from_millis(100);
/// An admin whose server has stopped is on another one sooner.
const GONE_AFTER_CALLS: u32 = 3;

pub async fn answer(scheduler: Arc<Scheduler>) {
    let Ok(mut calls) = scheduler.control.subscribe(subjects::admin(&scheduler.admin.id)).await else { return };
    while let Some(call) = calls.next().await {
        if let Some(reply) = call.reply {
            let _ = scheduler.control.publish(reply.to_string(), "").await;
        }
    }
}

pub async fn call(scheduler: Arc<Scheduler>) {
    let store = &scheduler.control.with_patience(2 * CALL_EVERY);
    // The calls missed by each admin that has answered on this connection. After a restart of NATS all are late.
    let (mut missed, first) = (BTreeMap::new(), store.connection());
    let mut connection = first;
    loop {
        let mut owners = BTreeSet::from_iter(scheduler.claims.all().into_iter().filter_map(|claim| claim.owner));
        owners.remove(&scheduler.admin.id);
        let calls = owners.iter().map(|id| store.request(subjects::admin(id), HeaderMap::new(), Bytes::new()));
        let answers = join_all(calls).await;
        let is_same = std::mem::replace(&mut connection, store.connection()) == connection;
        missed.retain(|id, _| is_same && owners.contains(id));
        for (id, answer) in owners.iter().zip(answers) {
            match (answer, missed.get_mut(id)) {
                (Err(StoreError::NoResponders), Some(count)) => *count += 1,
                (Ok(_), _) | (Err(_), Some(_)) => drop(missed.insert(id.clone(), 0)),
                (Err(StoreError::NoResponders), None) if connection == first && has_left(&scheduler, id) => {
                    missed.insert(id.clone(), 1);
                }
                (Err(_), None) => {}
            }
        }
        let gone =
            BTreeSet::from_iter(missed.iter().filter(|(_, count)| **count >= GONE_AFTER_CALLS).map(|it| it.0.clone()));
        scheduler.gone.send_if_modified(|known| std::mem::replace(known, gone) != *known);
        let is_alone = owners.is_empty() && scheduler.claims.is_caretaker();
        sleep(if is_alone { 5 * CALL_EVERY } else { CALL_EVERY }).await;
    }
}

/// For one that died before this admin started, and so has never answered it. An admin of format 1 answers no call.
fn has_left(scheduler: &Scheduler, id: &SmolStr) -> bool {
    let silence = |peer: &Peer| scheduler.clock.now().wall - scheduler.clock.time_of(peer.stored_at);
    scheduler
        .heartbeats
        .peers()
        .get(id)
        .is_some_and(|it| it.beat.format >= 2 && silence(it) > ADMIN_BEAT_EVERY_MS * 3 / 2)
}
