//! What a provider answers.

use jetjob_api::Roles;
use serde::{Deserialize, Serialize};

/// Of a name at a provider, which goes into the journal and the audit trail.
const NAME_BYTES: usize = 256;

/// Someone whom a provider knows, and who has a role.
pub struct Person {
    /// `oidc:NAME` or `ldap:NAME`, which no local user can have.
    pub name: String,
    pub roles: Roles,
}

impl Person {
    pub(crate) fn new(kind: &str, name: &str, roles: Roles) -> Result<Self, Refusal> {
        let name = format!("{kind}:{name}");
        if roles.is_empty() { Err(Refusal::NoRole(name)) } else { Ok(Self { name, roles }) }
    }
}

pub(crate) fn is_name(text: &str) -> bool {
    (1..=NAME_BYTES).contains(&text.len()) && !text.contains(char::is_control)
}

/// What it takes to ask about someone again. It is a secret.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Proof {
    Oidc { issuer: String, subject: String, refresh_token: Option<String> },
    Ldap { name: String, entry: String },
}

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// With their name, if the provider knows them.
    #[error("the provider does not accept them")]
    Denied(Option<String>),
    #[error("{0} is in no group that has a role here; ask an administrator")]
    NoRole(String),
    #[error("this admin was started without {0}")]
    NotSetUp(&'static str),
    /// The cause is for the log, and not for a stranger.
    #[error(
        "the identity provider cannot be used now, and the admin's log says why; local users and tokens still work"
    )]
    Unavailable(#[from] anyhow::Error),
}
