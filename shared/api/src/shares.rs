//! What an app may use, and what it does use.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Null means no limit but the app's fair share.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Quotas {
    /// A job beyond this many is refused.
    pub jobs: Option<u64>,
    /// Attempts beyond this rate wait.
    pub runs_per_second: Option<u32>,
    /// The app's oldest logs beyond this size are removed.
    pub log_bytes: Option<u64>,
    /// A pending task beyond this many is refused. Null is 20 million.
    pub tasks: Option<u64>,
}

/// It can be sent back as it is: `revision` is ignored on saving.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct QuotasView {
    #[serde(flatten)]
    #[schema(inline)]
    pub quotas: Quotas,
    /// Also sent as the `ETag`. It is 0 while the app has no quota.
    pub revision: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Usage {
    /// Those that were made in the last minute.
    pub runs_per_second: f64,
    pub log_bytes: u64,
    /// In the index of the admin that answers.
    pub history_bytes: u64,
    /// Those that are pending.
    pub tasks: u64,
}
