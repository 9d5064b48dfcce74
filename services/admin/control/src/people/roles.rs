//! Checks the roles that a user or a token is given.

use jetjob_api::{EVERY_APP, Role, Roles};
use jetjob_job::suggest;
use jetjob_messages::tr;
use jetjob_protocol::check_name;

use crate::failure::{Failure, Result};
use crate::operations::Operations;

const MOST_ROLES: usize = 1000;
/// Each compares a name with that of every app.
const MOST_WARNINGS: usize = 20;

/// `holder` is the name of the user or the token.
pub fn check_roles(holder: &str, roles: &Roles) -> Result<()> {
    if roles.is_empty() {
        return Err(Failure::field("roles", format!("is empty, so {holder} could do nothing")));
    } else if roles.len() > MOST_ROLES {
        return Err(Failure::field("roles", format!("names at most {MOST_ROLES} apps; `*` stands for all")));
    }
    let mut apps = roles.keys().filter(|app| *app != EVERY_APP);
    apps.try_for_each(|app| {
        check_name(app).map_err(|it| Failure::field("roles", format!("each key is an app or `*`: {it}")))
    })
}

pub fn administers_all(roles: &Roles) -> bool {
    roles.get(EVERY_APP) == Some(&Role::Admin)
}

impl Operations {
    /// Only warnings, since a role may come before its app's first job.
    pub(super) async fn unknown_apps(&self, roles: &Roles) -> Vec<String> {
        let Ok(apps) = self.job_counts(&self.scheduler.heartbeats.roster()).await else { return Vec::new() };
        let unknown = roles.keys().filter(|app| *app != EVERY_APP && !apps.contains_key(*app));
        let warn = |app: &String| match suggest(app, apps.keys().map(String::as_str)) {
            Some(near) => {
                tr!(self.lang, "there is no app {app} yet; did you mean {near}?", "还没有应用 {app}；是否想写 {near}？")
            }
            None => tr!(self.lang, "there is no app {app} yet", "还没有应用 {app}"),
        };
        unknown.take(MOST_WARNINGS).map(warn).collect()
    }
}
