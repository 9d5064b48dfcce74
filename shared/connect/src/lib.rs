//! How admins and executors reach NATS.
//!
//! This crate logs what happens to the connection. async-nats logs the same on every try, so a
//! program should filter with `async_nats=off`.

mod credentials;
mod error;
mod events;
mod link;
mod options;
mod servers;

pub use error::{ConnectError, ReadClusterError};
pub use events::Objections;
pub use link::Link;
pub use options::NatsOptions;
