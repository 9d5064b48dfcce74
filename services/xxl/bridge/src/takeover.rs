//! Decides when this bridge takes over an executor from another bridge.

use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use tokio::time::{Instant, sleep};

use crate::bridge::Bridge;
use crate::executor::Executor;
use crate::heartbeat::{self, Claim};
use crate::registry::Listing;
use crate::speaker::Speaker;
use crate::store::Result;

const LOOK_EVERY: Duration = Duration::from_millis(500);
/// Longer than the time between two heartbeats, and shorter than the silence that makes an executor offline.
const TAKE_OVER_AFTER: Duration = Duration::from_millis(3500);

enum Turn {
    Ours(Claim),
    Theirs,
    /// The executor is no longer registered.
    Nobodys,
}

/// Speaks for the executor whenever no other bridge does, until the executor is gone or the bridge shuts down.
pub async fn serve(executor: Arc<Executor>) {
    let Bridge { store, shutdown, .. } = &*executor.bridge;
    let mut wakes = store.wakes(&executor.instance).await;
    let (mut listing, mut seen) = (Listing::new(&executor.app, &executor.instance), None);
    while let Some(turn) = shutdown.run_until_cancelled(look(&executor, &mut listing, &mut seen)).await {
        match turn {
            Ok(Turn::Ours(claim)) => Speaker::new(executor.clone(), &mut listing, claim).run(&mut wakes).await,
            Ok(Turn::Theirs) => {}
            Ok(Turn::Nobodys) => return,
            Err(cause) => {
                seen = None;
                store.complain("see which bridge serves an executor", cause);
            }
        }
        tokio::select! {
            Some(_) = wakes.next() => {}
            () = sleep(LOOK_EVERY) => {}
            () = shutdown.cancelled() => return,
        }
    }
}

/// `seen` is the sequence of the last heartbeat, and when this bridge first saw it. Taking over too soon is safe,
/// because heartbeats are stored by compare-and-set.
async fn look(executor: &Executor, listing: &mut Listing, seen: &mut Option<(u64, Instant)>) -> Result<Turn> {
    listing.refresh(&executor.bridge.store).await?;
    if listing.sequence.is_none() {
        return Ok(Turn::Nobodys);
    }
    _ = executor.jobs.clone().wait_for(Option::is_some).await;
    let (sequence, last) = heartbeat::read(executor).await?;
    seen.take_if(|(known, _)| *known != sequence);
    let is_silent = seen.get_or_insert((sequence, Instant::now())).1.elapsed() > TAKE_OVER_AFTER;
    let is_free = is_silent || last.bridge.is_none();
    if !is_free && last.heartbeat.problem.is_none() {
        return Ok(Turn::Theirs);
    }
    // The other bridge may be unable to reach the executor, so see whether this one can.
    executor.probe().await;
    let is_better = executor.problem(listing).is_none();
    Ok(if is_free || is_better { Turn::Ours(Claim::after(sequence, &last)) } else { Turn::Theirs })
}
