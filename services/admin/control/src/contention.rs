//! Every write is a compare-and-set. One that loses begins again, from its reading.

use std::fmt::Display;
use std::time::Duration;

use http::StatusCode;
use jetjob_jetstream::StoreError;
use tokio::time::{Instant, sleep};

use crate::failure::{Failure, Result};

const CONTENDED: &str = "contended";
const TRY_FOR: Duration = Duration::from_secs(10);
const LONGEST_PAUSE_MS: u64 = 200;

/// Why a write of `what` failed.
pub fn unwritten(what: impl Display, cause: StoreError) -> Failure {
    match cause {
        StoreError::Conflict => Failure::new(
            StatusCode::CONFLICT,
            CONTENDED,
            format!("other changes keep coming before that of {what}; try again"),
        ),
        StoreError::TooLarge { .. } => cause.into(),
        cause => Failure::unavailable(format!("{what} may not have been changed: {cause}")),
    }
}

pub async fn until_uncontended<T, F: Future<Output = Result<T>>>(mut attempt: impl FnMut() -> F) -> Result<T> {
    let (deadline, mut most_ms) = (Instant::now() + TRY_FOR, 1);
    loop {
        match attempt().await {
            Err(failure) if failure.code == CONTENDED && Instant::now() < deadline => {}
            outcome => return outcome,
        }
        sleep(Duration::from_millis(fastrand::u64(..most_ms))).await;
        most_ms = LONGEST_PAUSE_MS.min(2 * most_ms);
    }
}
