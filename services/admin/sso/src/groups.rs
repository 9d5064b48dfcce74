//! Which group gives which role.

use jetjob_api::{Role, Roles, parse_grant};

#[derive(Clone)]
pub struct GroupRole {
    pub group: String,
    app: String,
    role: Role,
}

impl GroupRole {
    /// A group's name may hold colons, and an app's may not.
    pub fn parse(text: &str) -> Result<Self, String> {
        let parts = text.rsplit_once(':').filter(|(group, _)| !group.trim().is_empty());
        let (group, grant) = parts.ok_or("must be GROUP:ROLE or GROUP:APP=ROLE, such as payments:billing=editor")?;
        let (app, role) = parse_grant(grant)?;
        Ok(Self { group: group.trim().into(), app, role })
    }
}

/// For each app, the highest role that one of their groups gives.
pub fn roles_of(rules: &[GroupRole], is_member: impl Fn(&str) -> bool) -> Roles {
    let mut roles = Roles::new();
    for GroupRole { app, role, .. } in rules.iter().filter(|rule| is_member(&rule.group)) {
        roles.entry(app.clone()).and_modify(|held| *held = (*held).max(*role)).or_insert(*role);
    }
    roles
}
