//! Roles as people write them: `billing=editor`, `*=viewer`, or `viewer` for all apps.

pub use jetjob_api::parse_grant as parse;
use jetjob_api::{Role, Roles};

use crate::exit::Code;

pub const HELP: &str = "viewer, operator, editor or admin, for one app or for all; may be repeated. \
    An editor can run any code on executors that allow scripts";

pub type Grant = (String, Role);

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
