//! Why a call to JetStream failed.

use std::fmt::Display;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use uuid::Uuid;

pub const RETRY_PAUSE: Duration = Duration::from_millis(100);

/// JetStream's error codes.
pub mod code {
    pub const ACCOUNT_FULL: u64 = 10002;
    pub const UNAVAILABLE: u64 = 10008;
    pub const ONLY_IN_CLUSTER: u64 = 10010;
    pub const NO_CONSUMER: u64 = 10014;
    pub const TOO_MANY_CONSUMERS: u64 = 10026;
    pub const TOO_MANY_STREAMS: u64 = 10027;
    pub const NO_MESSAGE: u64 = 10037;
    pub const NO_STORAGE: u64 = 10047;
    pub const BAD_STREAM_CONFIG: u64 = 10052;
    pub const STREAM_EXISTS: u64 = 10058;
    pub const NO_STREAM: u64 = 10059;
    pub const OTHER_STREAM: u64 = 10060;
    pub const SUBJECTS_TAKEN: u64 = 10065;
    pub const WRONG_LAST_SEQUENCE: u64 = 10071;
    pub const NOT_CLUSTERED: u64 = 10074;
    pub const SIZE_REQUIRED: u64 = 10113;
    pub const NO_TIER: u64 = 10120;
    pub const STREAM_TOO_LARGE: u64 = 10122;
    pub const CONSUMER_EXISTS: u64 = 10148;
    pub const DUPLICATE_IN_FLIGHT: u64 = 10158;
    pub const WRITE_IN_FLIGHT: u64 = 10164;
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum StoreError {
    #[error("not connected to NATS")]
    Disconnected,
    #[error(
        "refusing this NATS: it holds {found}, and this process belongs to cluster {ours}. \
         Check that every address in --nats is part of one NATS cluster"
    )]
    Foreign { ours: Uuid, found: String },
    /// A write may still take effect.
    #[error("JetStream did not answer in time")]
    NoAnswer,
    #[error("JetStream is not available; it may be electing a leader")]
    NoResponders,
    #[error("another write came first")]
    Conflict,
    #[error("JetStream refused: {description}")]
    Refused { code: u64, description: String },
    /// It was not sent.
    #[error("a message of {bytes} bytes is too large for this NATS, whose max_payload allows {most} here")]
    TooLarge { bytes: usize, most: usize },
    /// It is ours, and this version cannot read it whole. Waiting does not help.
    #[error("{0}")]
    Unreadable(String),
    #[error("{0}")]
    Other(String),
}

impl StoreError {
    pub fn other(cause: impl Display) -> Self {
        Self::Other(cause.to_string())
    }

    /// Whether an election or a reconnect may be the cause.
    pub fn is_passing(&self) -> bool {
        matches!(self, Self::Disconnected | Self::NoAnswer | Self::NoResponders) || self.has_code(code::UNAVAILABLE)
    }

    pub fn has_code(&self, wanted: u64) -> bool {
        matches!(self, Self::Refused { code, .. } if *code == wanted)
    }
}

pub fn read_reply<T: DeserializeOwned>(reply: &[u8]) -> Result<T, StoreError> {
    #[derive(Deserialize)]
    struct Failure {
        error: Option<Refusal>,
    }
    #[derive(Deserialize)]
    struct Refusal {
        #[serde(default)]
        err_code: u64,
        #[serde(default)]
        description: String,
    }
    match serde_json::from_slice::<Failure>(reply).map_err(StoreError::other)?.error {
        Some(Refusal { err_code: code::WRONG_LAST_SEQUENCE | code::WRITE_IN_FLIGHT, .. }) => Err(StoreError::Conflict),
        Some(Refusal { err_code, description }) => Err(StoreError::Refused { code: err_code, description }),
        None => serde_json::from_slice(reply).map_err(StoreError::other),
    }
}
