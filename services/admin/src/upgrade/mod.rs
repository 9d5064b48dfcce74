//! The only part of the admin that knows what older versions stored.

pub mod channels;
mod pauses;

pub use pauses::pause_in_format_1;

use crate::node::Node;
use crate::store::StoreError;

/// Rewrites what was stored up to format `from`, once the level is above it. It may be cut short and run again, also
/// by two admins at once.
pub async fn migrate(node: &Node, from: u32) -> Result<(), StoreError> {
    if from < 2 {
        pauses::migrate(node).await?;
        channels::seal(node).await?;
    }
    Ok(())
}

/// The zone rules of an admin whose beat names none.
pub fn unnamed_zone_data() -> String {
    jetjob_engine::ZONE_DATA_OF_FORMAT_1.into()
}
