//! The one client for JetStream, and the table of streams.

mod account;
pub mod batch;
mod calls;
mod cluster;
mod collection;
mod connection;
mod decode;
mod error;
mod history_limits;
mod ledger;
mod level;
mod long_replies;
mod message;
mod polling;
mod reader;
mod refusals;
mod requests;
mod shortfall;
mod snapshots;
pub mod streams;
pub mod subjects;

pub use account::Account;
pub use calls::{Extent, INCARNATION};
pub use cluster::{Cluster, ClusterOptions, RESTORING_KEY, join, read_cluster};
pub use collection::{Collection, Document};
pub use connection::Store;
pub use error::{RETRY_PAUSE, StoreError, code};
pub use history_limits::GivenLimits;
pub use ledger::{Cut, Ledger};
pub use level::Level;
pub use message::{StoredMessage, to_json};
pub use reader::{Item, Start};
pub use refusals::Refusal;
pub use shortfall::Shortfall;
pub use streams::{FORGIVE_AFTER, JOB_VERSIONS, SESSION_LASTS, new_incarnation};
pub use subjects::{bucket_stream, bucket_subject, snapshots_stream};
