//! Runs the engine's ownership machine for each partition, and spreads the partitions over the admins.

mod driver;
mod effects;
mod inputs;
mod keeper;
mod lead;
mod leader;
mod starts;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use jetjob_engine::ownership::{self, HAND_OVER_WITHIN_MS};
use jetjob_engine::partitions_to_ask_for;
use jetjob_jetstream::subjects;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use self::leader::Partition;
use crate::history::History;
use crate::job_edits::JobEdits;
use crate::owners::OwnerRequest;
use crate::scheduler::Scheduler;

pub async fn drive(
    scheduler: Arc<Scheduler>,
    number: u16,
    feed: JobEdits,
    history: Arc<dyn History>,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let (journal, claimed) = (subjects::journal(number), watch::Sender::default());
    let partition = Partition { scheduler, number, feed, history, stop, journal, claimed };
    ownership::run(&partition).await.with_context(|| format!("partition {number}"))
}

/// Asks for partitions while this admin has fewer than its share. One at a time, so that few ticks wait.
pub async fn even_out(scheduler: Arc<Scheduler>) {
    loop {
        let is_skewed = scheduler.clock.is_skewed();
        let wanted =
            is_skewed.map(|is_skewed| partitions_to_ask_for(&scheduler.admin.id, is_skewed, &scheduler.claims.all()));
        let mut has_moved = false;
        if let Some(number) = fastrand::choice(wanted.unwrap_or_default())
            && scheduler.owners.ask(number, &OwnerRequest::HandOver { to: scheduler.admin.id.clone() }).await
                == Some(true)
        {
            let is_mine = async {
                while !scheduler.claims.lock()[usize::from(number)].is_firing {
                    sleep(Duration::from_millis(20)).await;
                }
            };
            has_moved = timeout(Duration::from_millis(HAND_OVER_WITHIN_MS as u64), is_mine).await.is_ok();
        }
        // Other admins' claims are looked at a few times a second, and the next choice needs fresh ones.
        sleep(Duration::from_millis(if has_moved { 250 } else { fastrand::u64(500..1000) })).await;
    }
}
