//! The HTTP client for peers and executors.

use std::time::Duration;

use anyhow::Result;

pub const TIMEOUT: Duration = Duration::from_secs(120);

pub fn client() -> Result<reqwest::Client> {
    Ok(reqwest::Client::builder().no_proxy().timeout(TIMEOUT).build()?)
}
