//! How far each channel has got.

use std::collections::BTreeMap;

use jetjob_api::ChannelTest;
use jetjob_protocol::Timestamp;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Delivery {
    #[serde(flatten)]
    pub progress: Progress,
    /// Email addresses that were refused. Each goes on by itself until it has caught up with the rest.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub apart: BTreeMap<String, Progress>,
    /// An admin is sending, or has just sent.
    pub busy_until: Timestamp,
    pub delivered_at: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loss: Option<Loss>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Progress {
    /// The revision of the last notice that is dealt with.
    pub through: u64,
    /// Where the email that was last tried ends, so that a resend is the same email.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tried_through: Option<u64>,
    pub setback: Option<Setback>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setback {
    /// Of the channel's settings. Other settings get a try at once.
    pub revision: u64,
    pub since: Timestamp,
    pub tries: u32,
    pub retry_at: Timestamp,
    pub error: String,
}

/// The last notice that did not arrive whole, and will not be tried again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Loss {
    pub at: Timestamp,
    pub error: String,
}

/// Kept apart from the delivery, whose sender would repeat a message if another write came between.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tested {
    pub test: ChannelTest,
    /// Of the settings that were tested.
    pub saved_at: Timestamp,
}

impl Delivery {
    pub fn progress_of(&mut self, address: Option<&String>) -> &mut Progress {
        address.and_then(|address| self.apart.get_mut(address)).unwrap_or(&mut self.progress)
    }
}

impl Progress {
    /// Why it fails with the settings of this revision.
    pub fn setback(&self, revision: u64) -> Option<&Setback> {
        self.setback.as_ref().filter(|setback| setback.revision == revision)
    }
}
