//! What someone may do.

use jetjob_api::{EVERY_APP, Role, Roles};
use jetjob_job::Job;
use jetjob_protocol::check_name;

use crate::failure::{Failure, Result};

/// The default is nobody, with no role.
#[derive(Clone, Debug, Default)]
pub struct Caller {
    /// As the record names them.
    pub name: String,
    pub is_user: bool,
    pub roles: Roles,
}

impl Caller {
    pub fn may(&self, app: &str, needed: Role) -> bool {
        self.roles.get(app).max(self.roles.get(EVERY_APP)).is_some_and(|role| *role >= needed)
    }

    pub fn sees(&self, app: &str) -> bool {
        self.may(app, Role::Viewer)
    }

    /// The apps that they see, or `None` for all.
    pub fn apps(&self) -> Option<Vec<String>> {
        (!self.sees(EVERY_APP)).then(|| self.roles.keys().cloned().collect())
    }

    pub fn need(&self, app: &str, needed: Role) -> Result<()> {
        if self.may(app, needed) {
            return Ok(());
        }
        let place = if app == EVERY_APP { "all apps".into() } else { format!("the app {app}") };
        let why = if needed == Role::Editor { ", since saving a job can run any code on its executors" } else { "" };
        Err(Failure::forbidden(format!("{} needs the role {needed} for {place}{why}", self.name)))
    }

    pub fn need_cluster_admin(&self) -> Result<()> {
        self.need(EVERY_APP, Role::Admin)
    }

    /// The apps that a list covers: the one asked for, or those that the caller sees. `None` for all.
    pub fn scope(&self, only: Option<String>) -> Result<Option<Vec<String>>> {
        only.as_deref().map(check_name).transpose().map_err(|cause| Failure::parameter("app", cause))?;
        match only {
            Some(app) => self.need(&app, Role::Viewer).map(|()| Some(vec![app])),
            None => Ok(self.apps()),
        }
    }

    /// Naming a child is a way to run it.
    pub fn may_link(&self, job: &Job, old: Option<&Job>) -> Result<()> {
        let mut added = job.children.iter().filter(|child| old.is_none_or(|old| !old.children.contains(child)));
        added.try_for_each(|child| {
            let refusal =
                |failure: Failure| Failure::forbidden(format!("to name the child {child}, {}", failure.detail));
            self.need(child.app(), Role::Operator).map_err(refusal)
        })
    }
}
