//! Format 1 kept a channel's URL and secret in plain text, among its other settings.

use jetjob_api::ChannelRequest;

use crate::alerts::{self, StoredChannel};
use crate::node::Node;
use crate::store::StoreError;

/// The channel with its secrets, if they are not sealed yet.
pub fn plain(stored: &StoredChannel) -> Option<&ChannelRequest> {
    stored.settings.url.is_some().then_some(&stored.settings)
}

/// The bucket keeps one version of a key, so the sealed form takes the plain one out of the stream.
pub async fn seal(node: &Node) -> Result<(), StoreError> {
    alerts::seal_for_all(node).await.map(drop)
}
