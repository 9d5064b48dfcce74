//! Roles as people write them: `billing=editor`, `*=viewer`, or `viewer` for all apps.

use jetjob_api::{EVERY_APP, Role, Roles};

use super::parse_name;
use crate::exit::Code;

pub const HELP: &str = "viewer, operator, editor or admin, for one app or for all; may be repeated. \
    An editor can run any code on executors that allow scripts";

pub type Grant = (String, Role);

pub fn parse(text: &str) -> Result<Grant, String> {
    let (app, role) = text.split_once('=').unwrap_or((EVERY_APP, text));
    let role = serde_json::from_value(role.trim().to_lowercase().into())
        .map_err(|_| "a role is viewer, operator, editor or admin, with APP= before it for one app")?;
    match app.trim() {
        EVERY_APP => Ok((EVERY_APP.into(), role)),
        app => Ok((parse_name(app).map_err(|cause| cause.to_string())?, role)),
    }
}

pub fn collect(grants: &[Grant]) -> anyhow::Result<Roles> {
    let mut roles = Roles::new();
    for (app, role) in grants {
        if let Some(other) = roles.insert(app.clone(), *role).filter(|other| other != role) {
            return Err(Code::BadInput.error(format!("--role gives {app} both {other} and {role}")));
        }
    }
    Ok(roles)
}

pub fn describe(roles: &Roles) -> String {
    roles.iter().map(|(app, role)| format!("{app}={role}")).collect::<Vec<_>>().join(",")
}
