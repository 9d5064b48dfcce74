//! The life of one partition in one admin: wait for it, claim it, recover it, lead it, let it go.

use super::claim::{self, Held};
use super::driver::{Driver, End, Notice};
use super::progress::Progress;
use super::recover::recover;
use super::wait::{first, unless_stopped};
use crate::journal::Position;
use crate::lease::Claim;

/// Long enough for another admin to claim the partition.
const STAND_BACK_MS: i64 = 1000;
pub const HAND_OVER_WITHIN_MS: i64 = 2000;

/// Runs until the admin stops, or cannot go on.
pub async fn run(driver: &impl Driver) -> anyhow::Result<()> {
    // The furthest that this admin has seen the journal go.
    let (mut written, mut epoch) = (Position::default(), 0);
    while let Some(taken) = unless_stopped(driver, claim::take(driver, written, epoch)).await {
        let (mut held, previous) = taken?;
        let end = own(driver, &mut held, &previous).await;
        (written, epoch) = (held.claim.written, held.claim.epoch);
        driver.report(Notice::Ended(&end));
        match end {
            End::Deposed | End::InDoubt => {}
            End::Stalled => {
                held.release(driver, "").await;
                driver.sleep(STAND_BACK_MS).await;
            }
            End::HandedOver(to) => {
                held.release(driver, &to).await;
                unless_stopped(driver, driver.sleep(STAND_BACK_MS)).await;
            }
            End::Stopped => held.release(driver, "").await,
            End::Fatal(cause) => {
                held.release(driver, "").await;
                return Err(cause);
            }
        }
    }
    Ok(())
}

/// The claim is renewed on the task that does the work, so it stands still when that task does.
async fn own(driver: &impl Driver, held: &mut Held, previous: &Claim) -> End {
    driver.handle_claimed(held.claim.through);
    let (epoch, progress) = (held.claim.epoch, Progress::new(&held.claim, driver.now()));
    let work = async {
        match unless_stopped(driver, recover(driver, epoch, previous, &progress)).await {
            Some(Ok(owner)) => driver.lead(owner, &progress).await,
            Some(Err(end)) => end,
            None => End::Stopped,
        }
    };
    let out_of_time = async {
        driver.stopping().await;
        driver.sleep(HAND_OVER_WITHIN_MS).await;
        End::Stopped
    };
    // The work is polled last. A busy owner uses up the task's turn, and the claim would never be renewed.
    let end = first(first(out_of_time, held.keep(driver, &progress)), work).await;
    progress.note_in(&mut held.claim);
    end
}
