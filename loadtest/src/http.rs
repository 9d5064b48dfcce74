//! The HTTP client for admins, peers and executors.

use std::time::Duration;

use anyhow::Result;

pub fn client() -> Result<reqwest::Client> {
    Ok(reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(120)).build()?)
}
