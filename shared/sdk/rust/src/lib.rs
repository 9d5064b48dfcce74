//! Write jetjob executors in Rust.
//!
//! ```no_run
//! use jetjob_sdk::{Context, Executor, NatsOptions};
//!
//! # async fn serve() -> Result<(), jetjob_sdk::Error> {
//! Executor::new("billing", NatsOptions::at("nats://127.0.0.1:4222"))
//!     .handler("statements", |ctx: Context| async move {
//!         let count: u32 = ctx.params().parse()?;
//!         ctx.log(format!("writing {count} statements"));
//!         Ok(format!("wrote {count}"))
//!     })
//!     .run_until_signal()
//!     .await
//! # }
//! ```

#[doc(hidden)]
pub mod core;

mod client;
mod cluster;
mod context;
mod environment;
mod error;
mod executor;
mod finite;
mod handler;
mod job;
mod notes;
mod panics;
mod requests;
mod runtime;
mod shared;
mod step;
mod tasks;
mod testing;

pub use chrono::{DateTime, FixedOffset};
pub use jetjob_connect::NatsOptions;
pub use jetjob_protocol::requests::{Task, TaskStatus};
pub use jetjob_protocol::wire::LogSource;
pub use jetjob_protocol::{JobKey, Language, Parent, Script, Timestamp};
pub use tokio_util::sync::CancellationToken;
pub use uuid::Uuid;

pub use crate::client::Client;
pub use crate::context::Context;
pub use crate::core::Stop;
#[doc(hidden)]
pub use crate::environment::parse_size;
pub use crate::error::{Error, RequestError};
pub use crate::executor::Executor;
pub use crate::handler::{Failure, ResultMessage};
pub use crate::job::Job;
pub use crate::step::StepError;
pub use crate::tasks::{NewTask, TaskList, Tasks};
pub use crate::testing::TestAttempt;
