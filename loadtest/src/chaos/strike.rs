//! The record of a fault that has happened.

use jetjob_protocol::Timestamp;
use serde::Serialize;

use super::kind::Kind;

#[derive(Clone, Debug, Serialize)]
pub struct Strike {
    pub kind: Kind,
    pub target: String,
    pub began: Timestamp,
    /// When JetStream took writes again, if the fault stopped it.
    pub writable: Option<Timestamp>,
    /// How the admins behaved while nothing could be stored.
    pub outage: Option<Outage>,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Outage {
    pub unready: bool,
    pub refused_writes: bool,
    /// The most that one admin or executor grew.
    pub growth_mb: f64,
}

impl Strike {
    pub fn new(kind: Kind, target: String) -> Self {
        Self { kind, target, began: Timestamp::now(), writable: None, outage: None }
    }
}
