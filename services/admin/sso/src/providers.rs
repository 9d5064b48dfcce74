//! The providers that an admin has, each asked in bounded time.

use std::time::Duration;

use anyhow::{anyhow, ensure};
use jetjob_api::{LoginWays, OidcStart};
use jetjob_protocol::Period;
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tracing::warn;
use url::Url;

use crate::ldap::Directory;
use crate::oidc::Oidc;
use crate::options::Options;
use crate::person::{Person, Proof, Refusal};

/// Less than the command line waits.
pub const ANSWER_WITHIN: Duration = Duration::from_secs(8);
const RECHECK: Period = Period::seconds(300);
const MOST_LOGINS: usize = 16;

pub struct Providers {
    oidc: Option<Oidc>,
    ldap: Option<Directory>,
    /// How long a provider's answer holds.
    pub recheck: Period,
    /// Anyone can begin a login. Rechecks do not wait for these turns, so strangers cannot hold them up.
    logins: Semaphore,
}

impl Providers {
    /// Asks no provider, so that an admin starts while one is down.
    pub fn new(options: &Options, public_url: Option<&Url>) -> anyhow::Result<Self> {
        let (rules, recheck) = (&options.group_role, options.sso_recheck.unwrap_or(RECHECK));
        let (oidc, ldap) = (Oidc::new(&options.oidc, rules, public_url)?, Directory::new(&options.ldap, rules)?);
        if oidc.is_some() || ldap.is_some() {
            ensure!(!rules.is_empty(), "single sign-on needs --group-role, since nobody has a role without it");
        } else {
            ensure!(rules.is_empty(), "--group-role needs --oidc-issuer or --ldap-url");
        }
        ensure!((Period::seconds(1)..=Period::seconds(86_400)).contains(&recheck), "--sso-recheck must be 1s to 1d");
        Ok(Self { oidc, ldap, recheck, logins: Semaphore::new(MOST_LOGINS) })
    }

    pub fn ways(&self) -> LoginWays {
        LoginWays { oidc: self.oidc.is_some(), ldap: self.ldap.is_some() }
    }

    /// Logs what is wrong before the first person finds out.
    pub async fn check(&self) {
        let _ = tokio::join!(self.begin_oidc(false), async { ask(self.ldap()?.check()).await });
    }

    pub async fn begin_oidc(&self, show_code: bool) -> Result<OidcStart, Refusal> {
        self.in_turn(self.oidc()?.begin(show_code)).await
    }

    pub async fn finish_oidc(&self, code: &str, verifier: &str) -> Result<(Person, Proof), Refusal> {
        self.in_turn(self.oidc()?.finish(code, verifier)).await
    }

    pub async fn log_in_to_ldap(&self, name: &str, password: &str) -> Result<(Person, Proof), Refusal> {
        self.in_turn(self.ldap()?.log_in(name, password)).await
    }

    /// `proof` may change whatever the outcome, and only the newest is good.
    pub async fn ask_again(&self, proof: &mut Proof) -> Result<Person, Refusal> {
        match proof {
            Proof::Ldap { name, entry } => ask(self.ldap()?.recheck(name, entry)).await,
            // One provider's token must not go to another.
            Proof::Oidc { issuer, subject, refresh_token: Some(token) } if *issuer == *self.oidc()?.issuer => {
                ask(self.oidc()?.recheck(subject, token)).await
            }
            Proof::Oidc { .. } => Err(Refusal::Denied(None)),
        }
    }

    fn oidc(&self) -> Result<&Oidc, Refusal> {
        self.oidc.as_ref().ok_or(Refusal::NotSetUp("--oidc-issuer"))
    }

    fn ldap(&self) -> Result<&Directory, Refusal> {
        self.ldap.as_ref().ok_or(Refusal::NotSetUp("--ldap-url"))
    }

    async fn in_turn<T>(&self, question: impl Future<Output = Result<T, Refusal>>) -> Result<T, Refusal> {
        ask(async {
            let _turn = self.logins.acquire().await;
            question.await
        })
        .await
    }
}

async fn ask<T>(question: impl Future<Output = Result<T, Refusal>>) -> Result<T, Refusal> {
    let silence = |_| Err(anyhow!("the provider has not answered within {ANSWER_WITHIN:?}").into());
    let answer = timeout(ANSWER_WITHIN, Box::pin(question)).await.unwrap_or_else(silence);
    if let Err(Refusal::Unavailable(cause)) = &answer {
        warn!("single sign-on has failed: {cause:#}");
    }
    answer
}
