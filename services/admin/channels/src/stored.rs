//! A channel as NATS holds it.

use std::collections::BTreeMap;

use jetjob_api::ChannelRequest;
use jetjob_jetstream::to_json;
use jetjob_protocol::Timestamp;
use serde::{Deserialize, Serialize};

use crate::keys::Sealed;

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredChannel {
    /// Once it is sealed, without the URL and the secret.
    #[serde(flatten)]
    pub settings: ChannelRequest,
    #[serde(default)]
    pub(super) host: Option<String>,
    #[serde(default)]
    pub(super) has_secret: bool,
    #[serde(default)]
    pub(super) saved_at: Timestamp,
    #[serde(default)]
    pub(super) sealed: Option<Sealed>,
}

impl StoredChannel {
    pub fn host(&self) -> Option<String> {
        self.of_format_1().map_or(self.host.clone(), ChannelRequest::host)
    }

    pub fn has_secret(&self) -> bool {
        self.of_format_1().map_or(self.has_secret, |channel| channel.secret.is_some())
    }

    /// Format 1 kept the URL and the secret in plain text, among the other settings.
    pub(crate) fn of_format_1(&self) -> Option<&ChannelRequest> {
        self.settings.url.is_some().then_some(&self.settings)
    }

    pub fn is_default(&self) -> bool {
        self.settings.default == Some(true)
    }
}

/// Public keys, and when an admin last listed each.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Holders {
    pub(crate) keys: BTreeMap<String, Timestamp>,
}

impl Holders {
    pub fn seal(&self, mut channel: ChannelRequest, saved_at: Timestamp) -> StoredChannel {
        let (host, has_secret) = (channel.host(), channel.secret.is_some());
        let secrets = to_json(&(channel.url.take(), channel.secret.take()));
        let sealed = Some(Sealed::new(&secrets, self.keys.keys()));
        StoredChannel { settings: channel, host, has_secret, saved_at, sealed }
    }
}
