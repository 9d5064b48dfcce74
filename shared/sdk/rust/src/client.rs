//! Reaching the admins from outside a handler.

use std::fmt;
use std::sync::Arc;

use jetjob_protocol::{check_name, subjects};

use crate::cluster::ClusterGuard;
use crate::requests::{Admins, Requests};
use crate::{Error, NatsOptions, Tasks};

/// Schedules an app's tasks from any program, such as a web service. Cheap to clone.
#[derive(Clone)]
pub struct Client(pub(crate) Admins);

impl Client {
    /// Waits for NATS and for an admin as long as it takes. It sends no heartbeat, and needs no data directory.
    pub async fn connect(app: &str, mut nats: NatsOptions) -> Result<Self, Error> {
        check_name(app).map_err(|cause| Error::Setting(format!("app {app:?}: {cause}")))?;
        nats.pin_paths();
        let link = nats.connect(&format!("jetjob client {app}"), Some(&subjects::inbox_prefix(app))).await?;
        let guard = ClusterGuard::wait_for_cluster(link).await?;
        Ok(Self(Admins::Real(Arc::new(Requests::standalone(app, guard)))))
    }

    /// The tasks of a job of the app. `job` is a name without the app.
    pub fn tasks(&self, job: &str) -> Tasks {
        Tasks::new(self.0.clone(), job)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").finish_non_exhaustive()
    }
}
