//! Drives one partition: waits for it, claims it, recovers it, leads it, and lets it go.

mod append;
mod claim;
mod effects;
mod inputs;
mod lead;
mod recover;
mod starts;

use std::sync::Arc;
use std::time::Duration;

use jetjob_engine::journal::Position;
use jetjob_engine::partitions_to_ask_for;
use jetjob_protocol::SmolStr;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tracing::{debug, info, warn};

use self::claim::{Progress, Tenure};
use crate::job_edits::JobEdits;
use crate::lost_runs::LostRuns;
use crate::owners::OwnerRequest;
use crate::scheduler::Scheduler;

/// Long enough for the admin that asked to claim it.
const STAND_BACK: Duration = Duration::from_secs(1);
const HAND_OVER_WITHIN: Duration = Duration::from_secs(2);

/// Why a tenure ended.
#[derive(Debug)]
enum End {
    Deposed,
    /// The journal is not as this owner left it.
    InDoubt,
    Stalled,
    HandedOver(SmolStr),
    Stopped,
    Fatal(anyhow::Error),
}

#[derive(Clone)]
struct Partition {
    scheduler: Arc<Scheduler>,
    number: u16,
    feed: JobEdits,
    lost_runs: LostRuns,
    stop: CancellationToken,
}

pub async fn drive(
    scheduler: Arc<Scheduler>,
    number: u16,
    feed: JobEdits,
    lost_runs: LostRuns,
    stop: CancellationToken,
) -> anyhow::Result<()> {
    let partition = Partition { scheduler, number, feed, lost_runs, stop };
    // The furthest that this admin has seen the journal go.
    let (mut written, mut epoch) = (Position::default(), 0);
    loop {
        let Some(tenure) = partition.stop.run_until_cancelled(partition.await_claim(&mut written, epoch)).await else {
            return Ok(());
        };
        let mut tenure = tenure?;
        let end = partition.serve(&mut tenure).await;
        (written, epoch) = (tenure.claim.written, tenure.claim.epoch);
        partition.scheduler.claims.lock()[usize::from(number)].is_firing = false;
        match end {
            End::Deposed => info!("partition {number}: another admin has taken over"),
            End::InDoubt => warn!("partition {number}: the journal is not as this admin left it; recovering again"),
            End::Stalled => {
                warn!("partition {number}: the journal is not answering; leaving it to any admin that does better");
                partition.release(tenure, "").await;
                sleep(STAND_BACK).await;
            }
            End::HandedOver(to) => {
                debug!("partition {number}: handed over to {to}");
                partition.release(tenure, &to).await;
                partition.stop.run_until_cancelled(sleep(STAND_BACK)).await;
            }
            End::Stopped => partition.release(tenure, "").await,
            End::Fatal(cause) => {
                partition.release(tenure, "").await;
                return Err(cause.context(format!("partition {number}")));
            }
        }
    }
}

impl Partition {
    /// The claim is renewed on the task that does the work, so it stands still when that does.
    async fn serve(&self, tenure: &mut Tenure) -> End {
        let (claimed, through) = watch::channel(tenure.claim.through);
        let progress = Progress::new(&self.scheduler, &tenure.claim);
        let (epoch, previous) = (tenure.claim.epoch, tenure.previous.clone());
        let work = async {
            match self.stop.run_until_cancelled(self.recover(epoch, &previous, &progress)).await {
                Some(Ok(owner)) => self.lead(owner, through, &progress).await,
                Some(Err(end)) => end,
                None => End::Stopped,
            }
        };
        let gave_up = async {
            self.stop.cancelled().await;
            sleep(HAND_OVER_WITHIN).await;
        };
        let end = tokio::select! {
            end = work => end,
            end = self.keep_claim(tenure, &progress, &claimed) => end,
            () = gave_up => End::Stopped,
        };
        progress.note_in(&mut tenure.claim);
        end
    }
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
            has_moved = timeout(HAND_OVER_WITHIN, is_mine).await.is_ok();
        }
        // Other admins' claims are looked at a few times a second, and the next choice needs fresh ones.
        sleep(Duration::from_millis(if has_moved { 250 } else { fastrand::u64(500..1000) })).await;
    }
}
