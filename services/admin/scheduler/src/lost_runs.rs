use std::sync::Arc;

use futures_util::future::BoxFuture;
use jetjob_engine::state::Run;

/// Finds a partition's lost runs by their numbers, once its owner has forgotten them. `None` means "ask again".
pub type LostRuns = Arc<dyn Fn(u16, Vec<u64>) -> BoxFuture<'static, Option<Vec<Run>>> + Send + Sync>;
