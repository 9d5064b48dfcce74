//! Finds or installs nats-server, and configures it for `jetjob dev` and for tests.

mod config;
mod find;
mod go;
mod release;
mod version;

pub use config::{ANY_PORT, listening_port, loopback_config, write_config};
pub use find::{FindError, Search, Server, Source, find};
pub use version::Version;
