//! What someone may do.

use jetjob_api::{EVERY_APP, Role, Roles};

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
}
