//! What every operation works with.

use std::fmt::Display;
use std::ops::Deref;
use std::sync::Arc;

use http::StatusCode;
use jetjob_admin_channels::Channels;
use jetjob_admin_clock::Clock;
use jetjob_admin_history::Index;
use jetjob_admin_scheduler::Scheduler;
use jetjob_api::{JobState, Role};
use jetjob_jetstream::{Cluster, Store};
use jetjob_messages::{Lang, Reason};
use jetjob_protocol::JobKey;

use crate::audit::trail::AuditTrail;
use crate::caller::Caller;
use crate::failure::{Failure, Result};
use crate::known_shares::Shares;
use crate::people::identities::People;

/// The parts of the admin that operations use.
pub struct Control {
    pub cluster: Arc<Cluster>,
    pub clock: Clock,
    pub store: Store,
    pub scheduler: Arc<Scheduler>,
    pub index: Index,
    pub channels: Channels,
    pub people: People,
    pub trail: AuditTrail,
    pub shares: Shares,
}

/// What one caller can do. Each public operation checks their rights, and puts its change on record.
#[derive(Clone)]
pub struct Operations {
    control: Arc<Control>,
    pub caller: Arc<Caller>,
    /// Of the reasons that they are given.
    pub(crate) lang: Lang,
}

/// What a change led to. It is stored, but its owners may not have confirmed it yet.
pub struct Changed<T> {
    pub value: T,
    pub is_in_effect: bool,
}

impl Deref for Operations {
    type Target = Control;

    fn deref(&self) -> &Control {
        &self.control
    }
}

impl Operations {
    pub fn new(control: Arc<Control>, caller: Arc<Caller>, lang: Lang) -> Self {
        Self { control, caller, lang }
    }

    /// For what an app's programs ask over NATS. Only a few operations are open to them.
    pub fn of_executors(control: Arc<Control>, app: &str) -> Self {
        let roles = [(app.into(), Role::Editor)].into();
        Self::new(control, Arc::new(Caller { name: format!("app:{app}"), is_user: false, roles }), Lang::En)
    }

    /// As the app's programs, so that a check gives what they would get.
    pub fn as_executors(&self, app: &str) -> Self {
        Self::of_executors(self.control.clone(), app)
    }

    pub(crate) fn refusal(&self, mut reason: Reason) -> Failure {
        reason.localise(self.lang);
        reason.into()
    }

    /// Refuses what an admin that is still there would not understand.
    pub(crate) fn need_level(&self, format: u32, what: impl Display) -> Result<()> {
        if format <= self.store.level() {
            return Ok(());
        }
        let cure = match self.scheduler.heartbeats.admins_below(format).join(", ") {
            none if none.is_empty() => "the last older admin has just left, so try again in a few seconds".into(),
            older => format!("upgrade these admins first: {older}"),
        };
        let detail = format!("{what} needs every admin to read storage format {format}; {cure}");
        Err(Failure::new(StatusCode::CONFLICT, "older_admins", detail))
    }
}

impl Control {
    /// Of the job that has this name, or this identity.
    pub fn partition(&self, job: &JobKey) -> u16 {
        self.cluster.partition_of(&self.index.names().id_of(job))
    }

    /// `None` if no owner answers at once, and `Some(None)` if it does not know the job.
    pub async fn job_state(&self, job: &JobKey) -> Option<Option<JobState>> {
        let id = self.index.names().id_of(job);
        self.scheduler.owners.inspect(self.cluster.partition_of(&id), vec![id], Vec::new()).await?.jobs.pop()
    }
}

/// Keeps long work off the threads that partitions run on.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(Failure::unavailable)?
}
