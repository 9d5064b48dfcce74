//! An executor whose handlers are safe to repeat.
//!
//! Usage: `safe_to_repeat NATS_URL DATABASE`

mod billing;

use jetjob_sdk::{Executor, NatsOptions};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    tracing_subscriber::fmt().with_env_filter("info,async_nats=off").init();
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [url, database] = &arguments[..] else { return Err("usage: safe_to_repeat NATS_URL DATABASE".into()) };
    let executor = billing::register(Executor::new("billing", NatsOptions::at(url)), database.as_ref())?;
    Ok(executor.run_until_signal().await?)
}
