//! What someone may do.

use std::fmt::Display;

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

    /// Naming a child is a way to run it, and naming a need a way to watch it. A step on another app is a job there.
    pub fn may_link(&self, job: &Job, old: Option<&Job>) -> Result<()> {
        let need = |what: &dyn Display, app: &str, role| {
            self.need(app, role).map_err(|failure| Failure::forbidden(format!("to {what}, {}", failure.detail)))
        };
        for child in job.children.iter().filter(|child| old.is_none_or(|old| !old.children.contains(child))) {
            need(&format_args!("name the child {child}"), child.app(), Role::Operator)?;
        }
        for needed in job.needs.iter().filter(|needed| old.is_none_or(|old| !old.needs.contains(needed))) {
            need(&format_args!("wait for {needed}"), needed.app(), Role::Viewer)?;
        }
        // Any field of the job may be a default for the step, so each change counts.
        let is_changed = !job.steps.is_empty() && old.is_none_or(|old| old.explicit() != job.explicit());
        let steps = job.steps.iter().filter(|_| is_changed);
        let mut elsewhere = steps.filter_map(|(name, step)| Some((name, step.app.as_ref()?)));
        elsewhere.try_for_each(|(name, app)| need(&format_args!("save the step {name}"), app, Role::Editor))
    }
}
