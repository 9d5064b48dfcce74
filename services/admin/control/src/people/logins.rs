//! Logins, and the change of a password. Each is on record.

use http::StatusCode;
use jetjob_admin_sso::{self as sso, Person, Proof};
use jetjob_api::{AuditEntry, Difference, Login, PasswordChange};
use jetjob_jetstream::StoreError;
use jetjob_protocol::check_name;
use serde_json::json;

use super::identities::{Identity, StoredUser};
use super::operations::check_password;
use super::passwords::Refusal;
use crate::caller::Caller;
use crate::failure::{Failure, Given, Result};
use crate::operations::Operations;
use crate::precondition::Precondition;

const NOBODY: &str = "(nobody)";
const UNKNOWN_USER: &str = "(unknown user)";

impl Operations {
    /// Returns the session's secret, and who has logged in.
    pub async fn log_in(&self, login: Login) -> Result<(String, Caller)> {
        let wrong = |detail: &str| Failure::new(StatusCode::UNAUTHORIZED, "wrong_login", detail);
        let Login { user, password, token, ldap, code, verifier, bearer: _ } = login;
        let (identity, session) = match (user, password, token, code, verifier) {
            (Some(user), Some(password), None, None, None) if ldap => {
                (self.by_ldap(user.trim(), &password).await?, None)
            }
            (Some(user), Some(password), None, None, None) => {
                (self.by_password(user.trim(), &password, Refusal::Wrong.into()).await?, None)
            }
            (None, None, Some(token), None, None) => match self.people.by_token(token.trim()).await? {
                Some(identity) => (identity, None),
                // A login link holds a session, which is taken up and not renewed.
                None => match self.people.by_session(token.trim()).await? {
                    Some(identity) => (identity, Some(token.trim().to_owned())),
                    None => {
                        self.audit_attempt("login.failed", NOBODY, "(token)").await?;
                        return Err(wrong("the token or the link is wrong, revoked or expired"));
                    }
                },
            },
            (None, None, None, Some(code), Some(verifier)) => {
                let asking = self.people.members.providers.finish_oidc(&code, &verifier);
                let refused = "the identity provider has refused the code, which may be used or too old; begin again";
                (self.by_provider(asking, "(code)", wrong(refused)).await?, None)
            }
            _ => {
                let ways = "needs either `user` and `password`, or `token`, or `code` and `verifier`";
                return Err(Failure::field("body", ways));
            }
        };
        let session = match session {
            Some(session) => session,
            None => self.people.begin_session(&identity).await?,
        };
        let caller = identity.caller();
        self.audit_attempt("login", &caller.name, &caller.name).await?;
        Ok((session, caller))
    }

    /// Returns the secret of a new session, since the change ends all others.
    pub async fn change_password(&self, change: Given<PasswordChange>) -> Result<String> {
        let name = &self.caller.name;
        if !self.caller.is_user {
            return Err(Failure::forbidden(format!("{name} is no user, and has no password")));
        }
        let PasswordChange { old, new } = change?;
        check_password("new", &new)?;
        self.by_password(name, &old, Failure::field("old", "is not the current password")).await?;
        let password_hash = self.people.passwords.hash_password(&new).await;
        let replace = |user: Option<&StoredUser>| {
            Ok(user.map(|user| StoredUser { password_hash: password_hash.clone(), ..user.clone() }))
        };
        let entry = self.entry("user.password", None, name, Vec::new());
        let (_, user) = self
            .change_on_record(&self.people.users, name, &Precondition::default(), replace, |_, _| entry.clone())
            .await?;
        let user = user.value.ok_or_else(|| Failure::forbidden(format!("the user {name} has been deleted")))?;
        Ok(self.people.begin_session(&Identity::user(name, user)).await?)
    }

    async fn by_password(&self, name: &str, password: &str, wrong: Failure) -> Result<Identity> {
        let user = if check_name(name).is_ok() { self.people.users.get(name).await?.value } else { None };
        let hash = user.as_ref().map(|user| user.password_hash.clone());
        match (self.people.passwords.verify(name, hash, password, self.clock.now().wall).await, user) {
            (Ok(()), Some(user)) => Ok(Identity::user(name, user)),
            (Err(refusal @ (Refusal::Store(_) | Refusal::SlowDown(_))), _) => Err(refusal.into()),
            // A name that nobody has is not kept: it may be a password, typed into the wrong field.
            (_, user) => {
                self.audit_attempt("login.failed", NOBODY, user.map_or(UNKNOWN_USER, |_| name)).await?;
                Err(wrong)
            }
        }
    }

    async fn by_ldap(&self, name: &str, password: &str) -> Result<Identity> {
        let (people, counted_as) = (&self.people, format!("ldap:{}", name.to_lowercase()));
        people.passwords.count_try(&counted_as, self.clock.now().wall).await?;
        let asking = people.members.providers.log_in_to_ldap(name, password);
        let identity = self.by_provider(asking, UNKNOWN_USER, Refusal::Wrong.into()).await?;
        people.passwords.forgive(&counted_as).await?;
        Ok(identity)
    }

    /// `unknown` stands on the record for someone whom the provider does not know.
    async fn by_provider(
        &self,
        asking: impl Future<Output = Result<(Person, Proof), sso::Refusal>>,
        unknown: &str,
        wrong: Failure,
    ) -> Result<Identity> {
        self.need_level(2, "single sign-on")?;
        let (name, failure) = match asking.await {
            Ok((person, proof)) => return Ok(Identity::member(person, proof)),
            Err(sso::Refusal::Denied(name)) => (name, wrong),
            Err(sso::Refusal::NoRole(name)) => (Some(name.clone()), sso::Refusal::NoRole(name).into()),
            Err(other) => return Err(other.into()),
        };
        self.audit_attempt("login.failed", NOBODY, name.as_deref().unwrap_or(unknown)).await?;
        Err(failure)
    }

    async fn audit_attempt(&self, action: &'static str, by: &str, target: &str) -> Result<(), StoreError> {
        let now = self.clock.now();
        let Some(left_out) = self.people.allowances.take(action, target, now.mono) else { return Ok(()) };
        let entry = AuditEntry {
            at: now.wall,
            by: by.into(),
            action: action.into(),
            app: None,
            target: target.into(),
            run_id: None,
            differences: Difference::between(
                &(),
                &json!({"more_since_the_last_entry": (left_out > 0).then_some(left_out)}),
            ),
            unconfirmed: false,
        };
        self.trail.write(vec![entry]).await.map(drop)
    }
}
