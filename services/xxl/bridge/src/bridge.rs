//! What all the tasks of a bridge share.

use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use rustls::ClientConfig;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::guests::GuestSteps;
use crate::placement::Placement;
use crate::record::LogIds;
use crate::store::Store;
use crate::tokens::Tokens;

/// How long each step of a shutdown may take.
pub const FINISH_WITHIN: Duration = Duration::from_secs(5);

pub struct Bridge {
    pub store: Store,
    pub tokens: Tokens,
    /// For executors with HTTPS. `None` trusts what the system does.
    pub trust: Option<ClientConfig>,
    pub placement: Placement,
    pub log_ids: LogIds,
    pub guest_steps: GuestSteps,
    /// How many executors are registered.
    pub executors: AtomicUsize,
    /// Calls of `run`. They go on after another bridge takes over, because only the caller learns of a refusal.
    pub calls: TaskTracker,
    pub shutdown: CancellationToken,
}
