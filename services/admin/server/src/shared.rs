//! What every request can reach.

use std::sync::{Arc, OnceLock};

use jetjob_admin_control::{Control, Failure};
use jetjob_admin_insight::{Alerts, Metrics};
use jetjob_admin_sso::Providers;

pub const OPENAPI_PATH: &str = "/api/v1/openapi.json";

pub struct Services {
    pub control: Arc<Control>,
    pub alerts: Arc<Alerts>,
    pub metrics: Metrics,
}

#[derive(Clone)]
pub struct Shared {
    pub root_token: Arc<str>,
    pub providers: Arc<Providers>,
    /// Empty until this admin has joined its cluster.
    pub services: Arc<OnceLock<Services>>,
}

impl Shared {
    pub fn services(&self) -> Result<&Services, Failure> {
        self.services.get().ok_or_else(|| Failure::unavailable("this admin is waiting for NATS; its log says why"))
    }
}
