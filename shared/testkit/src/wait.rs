use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

/// How long anything may take on a busy machine before it counts as never happening.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Calls `check` until it gives a value. Panics, naming `what`, after [`PATIENCE`].
pub async fn eventually<T>(what: &str, check: impl AsyncFnMut() -> Option<T>) -> T {
    eventually_within(PATIENCE, what, check).await
}

pub async fn eventually_within<T>(limit: Duration, what: &str, check: impl AsyncFnMut() -> Option<T>) -> T {
    let check = Mutex::new(check);
    let found = poll(limit, || async { (check.lock().await)().await }).await;
    found.unwrap_or_else(|| panic!("waited {limit:?} in vain for {what}"))
}

/// [`eventually`] with a plain closure. The compiler cannot prove that a wait on an async closure is
/// `Send`, and tests spawn the kit's own waits.
pub(crate) async fn until<T, F: Future<Output = Option<T>>>(what: &str, check: impl Fn() -> F) -> T {
    poll(PATIENCE, check).await.unwrap_or_else(|| panic!("waited {PATIENCE:?} in vain for {what}"))
}

pub(crate) async fn poll<T, F: Future<Output = Option<T>>>(limit: Duration, check: impl Fn() -> F) -> Option<T> {
    // Short at first, then long enough to leave the processors to what is being waited for.
    let mut pause = Duration::ZERO;
    let polling = async {
        loop {
            if let Some(value) = check().await {
                break value;
            }
            sleep(pause).await;
            pause = (pause + Duration::from_millis(5)).min(Duration::from_millis(100));
        }
    };
    timeout(limit, polling).await.ok()
}
