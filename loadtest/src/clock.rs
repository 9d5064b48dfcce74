//! Wall-clock time, waiting and progress.

use std::fmt::Display;
use std::sync::LazyLock;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use anyhow::{Result, ensure};
use tokio::time::sleep;

pub const SECOND_US: i64 = 1_000_000;
/// Long enough for a million jobs to load on a busy machine.
const LONGEST_WAIT: Duration = Duration::from_secs(300);

static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);

pub fn now_us() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_micros() as i64)
}

pub async fn sleep_until(at_us: i64) {
    sleep(Duration::from_micros((at_us - now_us()).max(0) as u64)).await;
}

/// Seconds since the first line of progress.
pub fn elapsed() -> f64 {
    STARTED.elapsed().as_secs_f64()
}

pub fn progress(line: impl Display) {
    eprintln!("[{:6.1} s] {line}", elapsed());
}

pub async fn wait_until(what: &str, mut is_so: impl AsyncFnMut() -> Result<bool>) -> Result<()> {
    let (began, mut reminders) = (Instant::now(), 0);
    while !is_so().await? {
        ensure!(began.elapsed() < LONGEST_WAIT, "waited {LONGEST_WAIT:?} in vain for {what}");
        if began.elapsed().as_secs() / 5 > reminders {
            reminders += 1;
            progress(format_args!("waiting for {what}"));
        }
        sleep(Duration::from_millis(50)).await;
    }
    Ok(())
}
