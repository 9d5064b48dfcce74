//! Ways to wait, with no runtime and no chance in them.

use std::fmt::Display;
use std::pin::pin;

use futures_util::FutureExt;
use futures_util::future::select;

use super::driver::{Driver, Notice};

pub(super) const RETRY_PAUSE_MS: i64 = 100;

/// The outcome of whichever ends first. `one` is always polled before `other`.
pub(super) async fn first<T>(one: impl Future<Output = T>, other: impl Future<Output = T>) -> T {
    select(pin!(one), pin!(other)).await.factor_first().0
}

/// `None` if the admin is told to stop before the work ends.
pub(super) async fn unless_stopped<T>(driver: &impl Driver, work: impl Future<Output = T>) -> Option<T> {
    if driver.stopping().now_or_never().is_some() {
        return None;
    }
    first(work.map(Some), driver.stopping().map(|()| None)).await
}

/// Repeats a request until it succeeds. If that takes too long, the claim's renewal ends the wait.
pub async fn insist<T, E: Display, F: Future<Output = Result<T, E>>>(
    driver: &impl Driver,
    request: impl Fn() -> F,
) -> T {
    loop {
        match request().await {
            Ok(outcome) => return outcome,
            Err(cause) => driver.report(Notice::Failed(format_args!("recovering: {cause}"))),
        }
        driver.sleep(RETRY_PAUSE_MS).await;
    }
}
