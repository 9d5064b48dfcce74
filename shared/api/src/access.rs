//! People, tokens and what they may do.

use std::collections::BTreeMap;

use jetjob_protocol::{Period, Timestamp, check_name};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Stands for all apps in [`Roles`]. An admin of it also manages users, tokens and channels.
pub const EVERY_APP: &str = "*";

/// Each role includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// Reads jobs, runs, logs and executors.
    Viewer,
    /// Runs, kills, backfills, pauses and drains.
    Operator,
    /// Saves and deletes jobs, and so can run any code on executors that allow scripts.
    Editor,
    /// Changes the app's settings, and reads its audit trail.
    Admin,
}

/// A role for each app, or for `*`. The higher of the two counts.
pub type Roles = BTreeMap<String, Role>;

/// Reads a role as people write it: `billing=editor`, `*=viewer`, or `viewer` for all apps.
pub fn parse_grant(text: &str) -> Result<(String, Role), String> {
    let (app, role) = text.split_once('=').unwrap_or((EVERY_APP, text));
    let role = serde_json::from_value(role.trim().to_lowercase().into())
        .map_err(|_| "a role is viewer, operator, editor or admin, with APP= before it for one app")?;
    match app.trim() {
        EVERY_APP => Ok((EVERY_APP.into(), role)),
        app => check_name(app).map(|()| (app.into(), role)).map_err(|cause| cause.to_string()),
    }
}

/// Either `user` and `password`, or `token`, or `code` and `verifier`.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Login {
    pub user: Option<String>,
    pub password: Option<String>,
    /// The root token, an API token, or what a login link holds.
    pub token: Option<String>,
    /// `user` is in the LDAP directory, and is not one of jetjob's own.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ldap: bool,
    /// What the OpenID Connect provider has sent back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// From the `OidcStart` that led to `code`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verifier: Option<String>,
    /// Answer with a bearer token in place of a cookie.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub bearer: bool,
}

/// The ways to log in that an admin has, beside its own users and tokens.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, ToSchema)]
pub struct LoginWays {
    pub oidc: bool,
    pub ldap: bool,
}

#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OidcRequest {
    /// The console then shows the provider's code for the person to copy, and does not use it.
    pub show_code: bool,
}

/// The beginning of a login at the OpenID Connect provider.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct OidcStart {
    /// For a browser. The provider sends it back to the console, with `code` and `state` in the query.
    pub url: String,
    pub state: String,
    /// A secret, without which the code is of no use.
    pub verifier: String,
}

/// Who is asking.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Me {
    /// As the record names them: a user's name, `oidc:NAME`, `ldap:NAME`, `token:NAME` or `root`.
    pub name: String,
    /// Whether they have a password to change.
    pub is_user: bool,
    #[schema(value_type = BTreeMap<String, Role>)]
    pub roles: Roles,
    /// Only in the answer to a login with `bearer`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PasswordChange {
    pub old: String,
    pub new: String,
}

/// A new user needs both. For one that exists, what is left out stays. The other fields of a `User` are ignored.
#[derive(Clone, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UserRequest {
    /// 10 to 1024 characters. Changing it ends the user's logins.
    pub password: Option<String>,
    #[schema(value_type = Option<BTreeMap<String, Role>>)]
    pub roles: Option<Roles>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct User {
    pub name: String,
    #[schema(value_type = BTreeMap<String, Role>)]
    pub roles: Roles,
    pub created_at: Timestamp,
    /// Also sent as the `ETag`.
    #[serde(default)]
    #[schema(required)]
    pub revision: u64,
    /// No other user is an admin of all apps.
    #[serde(default)]
    #[schema(required)]
    pub is_last_admin: bool,
    /// Only in the answer to a change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

impl User {
    /// The fields that a request cannot set.
    pub const SHOWN_ONLY: &[&str] = &["created_at", "revision", "is_last_admin", "warnings"];
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TokenRequest {
    pub name: String,
    #[schema(value_type = BTreeMap<String, Role>)]
    pub roles: Roles,
    /// Without it, the token lasts until it is revoked, or for the admin's `--token-lifetime`.
    #[serde(default)]
    pub expires_in: Option<Period>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Token {
    pub name: String,
    #[schema(value_type = BTreeMap<String, Role>)]
    pub roles: Roles,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    /// The bearer token itself. Only the answer that creates it has this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
    /// Only in the answer that creates it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}
