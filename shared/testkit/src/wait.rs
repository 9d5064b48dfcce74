use std::time::Duration;

use tokio::time::{sleep, timeout};

/// How long anything may take on a busy machine before it counts as never happening.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Calls `check` until it gives a value. Panics, naming `what`, after [`PATIENCE`].
pub async fn eventually<T>(what: &str, check: impl AsyncFnMut() -> Option<T>) -> T {
    eventually_within(PATIENCE, what, check).await
}

pub async fn eventually_within<T>(limit: Duration, what: &str, check: impl AsyncFnMut() -> Option<T>) -> T {
    poll(limit, check).await.unwrap_or_else(|| panic!("waited {limit:?} in vain for {what}"))
}

pub(crate) async fn poll<T>(limit: Duration, mut check: impl AsyncFnMut() -> Option<T>) -> Option<T> {
    // Short at first, then long enough to leave the processors to what is being waited for.
    let mut pause = Duration::ZERO;
    let polling = async {
        loop {
            match check().await {
                Some(value) => break value,
                None => sleep(pause).await,
            }
            pause = (pause + Duration::from_millis(5)).min(Duration::from_millis(100));
        }
    };
    timeout(limit, polling).await.ok()
}
