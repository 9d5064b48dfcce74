//! Who is asking. Every answer is read from NATS, so that all admins agree and a revocation holds at once.

use std::sync::Arc;

use jetjob_admin_channels::hmac_sha256;
use jetjob_admin_sso::{Person, Proof, Providers};
use jetjob_api::{EVERY_APP, Role, Roles};
use jetjob_jetstream::subjects::{META_BUCKET, SESSIONS_BUCKET};
use jetjob_jetstream::{Collection, Store, StoreError};
use jetjob_protocol::{Period, Timestamp, check_name};
use serde::{Deserialize, Serialize};

use super::allowances::Allowances;
use super::members::Members;
use super::passwords::Passwords;
use super::secrets::{is_same, new_secret};
use crate::caller::Caller;
use crate::failure::Result;
use crate::people::secrets::sha256;

/// Of one user or token. A further login ends the oldest, so that nobody can fill the bucket.
const MOST_SESSIONS: u64 = 100;
/// Whom the root token stands for, on the record.
pub const ROOT: &str = "root";
/// An API token is this, its name, a dot and a secret.
pub const TOKEN_PREFIX: &str = "jetjob.";
/// A session's secret begins with so many hex digits, and a hyphen.
const OWNER_DIGITS: usize = 16;

/// Whether a bearer token has the form of a session's secret.
pub fn is_session(token: &str) -> bool {
    let is_owner = |part: &str| part.len() == OWNER_DIGITS && part.chars().all(|c| c.is_ascii_hexdigit());
    token.split_once('-').is_some_and(|(owner, _)| is_owner(owner))
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredUser {
    /// Argon2, in PHC form.
    pub password_hash: String,
    pub roles: Roles,
    pub created_at: Timestamp,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct StoredToken {
    pub sha256: String,
    pub roles: Roles,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Subject {
    Root,
    User(String),
    Token(String),
    /// From a provider, by the name on the record. It needs level 2.
    Member(String),
}

/// Its secret is its key, a dot, and a random part.
#[derive(Clone, Serialize, Deserialize)]
struct Session {
    sha256: String,
    subject: Subject,
    /// Ties it to the password or token that began it, so that it ends when that changes.
    seal: String,
}

/// How often someone has logged in.
#[derive(Clone, Serialize, Deserialize)]
struct Logins {
    count: u64,
}

/// Someone who has proved who they are.
pub struct Identity {
    subject: Subject,
    roles: Roles,
    credential: String,
    /// Of someone whom a provider has just accepted.
    proof: Option<Proof>,
}

impl Identity {
    fn new(subject: Subject, roles: Roles, credential: String) -> Self {
        Self { subject, roles, credential, proof: None }
    }

    pub fn member(Person { name, roles }: Person, proof: Proof) -> Self {
        Self { proof: Some(proof), ..Self::new(Subject::Member(name), roles, String::new()) }
    }

    pub fn root(token: &str) -> Self {
        Self::new(Subject::Root, Roles::from([(EVERY_APP.into(), Role::Admin)]), token.into())
    }

    pub fn user(name: &str, user: StoredUser) -> Self {
        Self::new(Subject::User(name.into()), user.roles, user.password_hash)
    }

    pub fn caller(self) -> Caller {
        let (name, is_user) = match self.subject {
            Subject::Root => (ROOT.into(), false),
            Subject::User(name) => (name, true),
            Subject::Token(name) => (format!("token:{name}"), false),
            Subject::Member(name) => (name, false),
        };
        Caller { name, is_user, roles: self.roles }
    }

    fn seal(&self, secret: &str) -> String {
        hex::encode(hmac_sha256(secret, &self.credential))
    }
}

pub struct People {
    pub(crate) users: Collection<StoredUser>,
    pub(crate) tokens: Collection<StoredToken>,
    sessions: Collection<Session>,
    logins: Collection<Logins>,
    pub(crate) passwords: Passwords,
    pub(crate) allowances: Allowances,
    pub(crate) members: Members,
    /// The longest that a new API token may last.
    pub(crate) token_lifetime: Option<Period>,
    root_token: String,
}

impl People {
    pub fn new(store: &Store, root_token: String, providers: Arc<Providers>, token_lifetime: Option<Period>) -> Self {
        Self {
            users: Collection::new(store, META_BUCKET, "user"),
            tokens: Collection::new(store, META_BUCKET, "token"),
            sessions: Collection::new(store, SESSIONS_BUCKET, "session"),
            logins: Collection::new(store, SESSIONS_BUCKET, "logins"),
            passwords: Passwords::new(store),
            allowances: Allowances::default(),
            members: Members::new(store, providers),
            token_lifetime,
            root_token,
        }
    }

    pub async fn by_token(&self, token: &str) -> Result<Option<Identity>, StoreError> {
        if is_same(token, &self.root_token) {
            return Ok(Some(Identity::root(token)));
        }
        let name = token.strip_prefix(TOKEN_PREFIX).and_then(|rest| Some(rest.split_once('.')?.0));
        let Some(name) = name.filter(|name| check_name(name).is_ok()) else { return Ok(None) };
        Ok(self.token(name).await?.filter(|identity| is_same(&identity.credential, &sha256(token))))
    }

    async fn token(&self, name: &str) -> Result<Option<Identity>, StoreError> {
        let is_current = |token: &StoredToken| token.expires_at.is_none_or(|at| at > Timestamp::now());
        let token = self.tokens.get(name).await?.value.filter(is_current);
        Ok(token.map(|it| Identity::new(Subject::Token(name.into()), it.roles, it.sha256)))
    }

    async fn session<'a>(&self, secret: &'a str) -> Result<Option<(&'a str, Session)>, StoreError> {
        let Some((key, _)) = secret.split_once('.').filter(|(key, _)| check_name(key).is_ok()) else { return Ok(None) };
        Ok(self.sessions.get(key).await?.value.filter(|it| is_same(&it.sha256, &sha256(secret))).map(|it| (key, it)))
    }

    pub async fn by_session(&self, secret: &str) -> Result<Option<Identity>> {
        let Some((key, session)) = self.session(secret).await? else { return Ok(None) };
        let identity = match &session.subject {
            Subject::Root => Some(Identity::root(&self.root_token)),
            Subject::User(name) => self.users.get(name).await?.value.map(|user| Identity::user(name, user)),
            Subject::Token(name) => self.token(name).await?,
            Subject::Member(name) => {
                let roles = self.members.roles(name, key, secret).await?;
                roles.map(|roles| Identity::new(session.subject.clone(), roles, String::new()))
            }
        };
        Ok(identity.filter(|identity| is_same(&identity.seal(secret), &session.seal)))
    }

    /// Returns its secret. The bucket ends it after [`SESSION_LASTS`].
    pub async fn begin_session(&self, identity: &Identity) -> Result<String, StoreError> {
        let owner = &sha256(&serde_json::json!(identity.subject).to_string())[..OWNER_DIGITS];
        let one_more = |old: Option<&Logins>| Ok(Some(Logins { count: old.map_or(0, |old| old.count) + 1 }));
        let (_, logins) = self.logins.change::<StoreError>(owner, one_more).await?;
        let key = format!("{owner}-{}", logins.map_or(0, |logins| logins.count) % MOST_SESSIONS);
        let secret = format!("{key}.{}", new_secret());
        let session =
            Session { sha256: sha256(&secret), subject: identity.subject.clone(), seal: identity.seal(&secret) };
        if let Some(proof) = &identity.proof {
            self.members.admit(&key, &secret, identity.roles.clone(), proof).await?;
        }
        self.sessions.put(&key, Some(&session), None).await.map(|_| secret)
    }

    pub async fn end_session(&self, secret: &str) -> Result<(), StoreError> {
        let Some((key, session)) = self.session(secret).await? else { return Ok(()) };
        if matches!(session.subject, Subject::Member(_)) {
            self.members.forget(key).await?;
        }
        self.sessions.put(key, None, None).await.map(drop)
    }
}
