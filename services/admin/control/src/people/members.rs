//! Keeps the logins of people from a provider in line with what that provider says.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use crypto_box::SecretKey;
use crypto_box::aead::OsRng;
use http::StatusCode;
use jetjob_admin_sso::{ANSWER_WITHIN, Proof, Providers, Refusal};
use jetjob_api::Roles;
use jetjob_jetstream::subjects::SESSIONS_BUCKET;
use jetjob_jetstream::{Collection, Document, Store, StoreError, to_json};
use jetjob_protocol::Timestamp;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::time::sleep;
use tracing::info;

use super::secrets::{is_same, sha256};
use crate::failure::{Failure, Result};

/// After this, an admin that began to ask is taken for dead.
const ASKING_MS: i64 = 2 * ANSWER_WITHIN.as_millis() as i64;
const LOOK_EVERY: Duration = Duration::from_millis(50);

/// What the provider last said about the holder of one session. It has that session's key.
#[derive(Clone, Serialize, Deserialize)]
struct Standing {
    /// Of the session's secret, since a later session may have the same key.
    sha256: String,
    roles: Roles,
    checked_at: Timestamp,
    /// Set while an admin asks. Only one may, since a provider takes a refresh token used twice for a stolen one.
    asking_since: Option<Timestamp>,
    /// Encrypted under the session's secret, so that it is of no use in NATS or in a backup.
    proof: String,
}

impl Standing {
    fn is_being_checked(&self) -> bool {
        self.asking_since.is_some_and(|since| (Timestamp::now() - since).abs() < ASKING_MS)
    }
}

#[derive(Clone)]
pub struct Members {
    pub providers: Arc<Providers>,
    standings: Arc<Collection<Standing>>,
}

impl Members {
    pub fn new(store: &Store, providers: Arc<Providers>) -> Self {
        Self { providers, standings: Arc::new(Collection::new(store, SESSIONS_BUCKET, "standing")) }
    }

    pub async fn admit(&self, key: &str, secret: &str, roles: Roles, proof: &Proof) -> Result<(), StoreError> {
        let (sha256, checked_at, proof) = (sha256(secret), Timestamp::now(), seal(proof, secret));
        let standing = Standing { sha256, roles, checked_at, asking_since: None, proof };
        self.standings.put(key, Some(&standing), None).await.map(drop)
    }

    pub async fn forget(&self, key: &str) -> Result<(), StoreError> {
        self.standings.put(key, None, None).await.map(drop)
    }

    /// `None` if the login has ended. The provider is asked first if its last answer is too old.
    pub async fn roles(&self, name: &str, key: &str, secret: &str) -> Result<Option<Roles>> {
        let Some((revision, old)) = self.read(key, secret).await? else { return Ok(None) };
        if (Timestamp::now() - old.checked_at).abs() < self.providers.recheck.0 {
            return Ok(Some(old.roles));
        }
        if !old.is_being_checked() {
            // A task of its own, so that a client that hangs up does not lose the new refresh token.
            let (members, old, [name, key, secret]) =
                (self.clone(), old.clone(), [name, key, secret].map(String::from));
            let asking = tokio::spawn(async move { members.ask(&name, &key, &secret, revision, old).await });
            match asking.await.map_err(Failure::unavailable)? {
                Ok(()) | Err(StoreError::Conflict) => {}
                Err(cause) => return Err(cause.into()),
            }
        }
        for _ in 0..ASKING_MS / LOOK_EVERY.as_millis() as i64 {
            match self.read(key, secret).await? {
                None => return Ok(None),
                Some((_, new)) if new.checked_at != old.checked_at => return Ok(Some(new.roles)),
                Some((_, new)) if new.is_being_checked() => sleep(LOOK_EVERY).await,
                Some(_) => break,
            }
        }
        Err(Refusal::Unavailable(anyhow::anyhow!("the admin that asked has logged the cause")).into())
    }

    async fn read(&self, key: &str, secret: &str) -> Result<Option<(u64, Standing)>, StoreError> {
        let Document { revision, value } = self.standings.get(key).await?;
        Ok(value.filter(|it| is_same(&it.sha256, &sha256(secret))).map(|it| (revision, it)))
    }

    async fn ask(&self, name: &str, key: &str, secret: &str, revision: u64, old: Standing) -> Result<(), StoreError> {
        let now = Timestamp::now();
        let claimed = Standing { asking_since: Some(now), ..old.clone() };
        let revision = self.standings.put(key, Some(&claimed), Some(revision)).await?;
        let mut new = None;
        if let Some(mut proof) = open(&old.proof, secret) {
            let answer = self.providers.ask_again(&mut proof).await;
            let kept = Standing { asking_since: None, proof: seal(&proof, secret), ..old };
            match answer {
                Ok(person) => new = Some(Standing { roles: person.roles, checked_at: now, ..kept }),
                Err(Refusal::Unavailable(_)) => new = Some(kept),
                Err(cause) => info!("a login of {name} has ended: {cause}"),
            }
        }
        self.standings.put(key, new.as_ref(), Some(revision)).await.map(drop)
    }
}

/// It differs from the hash of the secret that is stored.
fn key_of(secret: &str) -> SecretKey {
    SecretKey::from_bytes(Sha256::digest(format!("proof {secret}")).into())
}

fn seal(proof: &Proof, secret: &str) -> String {
    STANDARD.encode(key_of(secret).public_key().seal(&mut OsRng, &to_json(proof)).expect("the text is short"))
}

fn open(sealed: &str, secret: &str) -> Option<Proof> {
    serde_json::from_slice(&key_of(secret).unseal(&STANDARD.decode(sealed).ok()?).ok()?).ok()
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Denied(_) => Self::new(StatusCode::UNAUTHORIZED, "wrong_login", refusal),
            Refusal::NoRole(_) => Self::new(StatusCode::FORBIDDEN, "no_role", refusal),
            Refusal::NotSetUp(_) => Self::not_found("no_provider", refusal),
            Refusal::Unavailable(_) => Self::new(StatusCode::SERVICE_UNAVAILABLE, "provider_unavailable", refusal),
        }
    }
}
