//! Users and API tokens.

use http::StatusCode;
use jetjob_api::{Difference, Token, TokenRequest, User, UserRequest};
use jetjob_jetstream::Document;
use jetjob_messages::tr;
use jetjob_protocol::check_name;
use serde_json::json;

use super::identities::{ROOT, StoredToken, StoredUser, TOKEN_PREFIX};
use super::passwords::PASSWORD_CHARS;
use super::roles::{administers_all, check_roles};
use super::secrets::{new_secret, sha256};
use crate::failure::{Failure, Given, Result, did_you_mean};
use crate::operations::Operations;
use crate::precondition::Precondition;

pub fn check_password(field: &str, password: &str) -> Result<()> {
    let (least, most) = PASSWORD_CHARS.into_inner();
    match PASSWORD_CHARS.contains(&password.chars().count()) {
        true => Ok(()),
        false => Err(Failure::field(field, format!("a password has {least} to {most} characters"))),
    }
}

/// On the record, `Ann` could be taken for `ann`.
fn check_distinct<'a>(name: &str, mut taken: impl Iterator<Item = &'a String>) -> Result<()> {
    match taken.find(|other| *other != name && other.eq_ignore_ascii_case(name)) {
        Some(other) => Err(Failure::field("name", format!("differs from {other} only in letter case"))),
        None => Ok(()),
    }
}

fn user_view(name: &str, stored: &Document<StoredUser>, admins: &[String]) -> Option<User> {
    let StoredUser { roles, created_at, .. } = stored.value.clone()?;
    let is_last_admin = administers_all(&roles) && admins.iter().all(|admin| admin == name);
    Some(User { name: name.into(), roles, created_at, revision: stored.revision, is_last_admin, warnings: Vec::new() })
}

fn token_view(name: &str, StoredToken { roles, created_at, expires_at, .. }: StoredToken) -> Token {
    Token { name: name.into(), roles, created_at, expires_at, token: None, warnings: Vec::new() }
}

impl Operations {
    pub async fn users(&self) -> Result<Vec<User>> {
        self.caller.need_cluster_admin()?;
        let (users, admins) = (self.people.users.all().await?, self.administrators().await?);
        Ok(users.iter().filter_map(|(name, user)| user_view(name, user, &admins)).collect())
    }

    pub async fn user(&self, name: &str) -> Result<User> {
        let users = self.users().await?;
        users.iter().find(|user| user.name == name).cloned().ok_or_else(|| {
            let near = did_you_mean(name, users.iter().map(|user| user.name.as_str()));
            Failure::not_found("user_not_found", format!("there is no user {name}{near}"))
        })
    }

    /// The users who are admins of all apps.
    async fn administrators(&self) -> Result<Vec<String>> {
        let users = self.people.users.values().await?.into_iter();
        Ok(users.filter(|(_, user)| administers_all(&user.roles)).map(|(name, _)| name).collect())
    }

    /// A token may take the last administrator away, since it can make another.
    fn refuse_lockout(&self, name: &str, admins: &[String]) -> Result<()> {
        if self.caller.is_user && admins == [name] {
            let detail = format!("{name} is the last administrator; make another user an admin of all apps first");
            return Err(Failure::new(StatusCode::CONFLICT, "last_administrator", detail));
        }
        Ok(())
    }

    /// Also returns whether the user is new.
    pub async fn put_user(
        &self,
        name: &str,
        request: Given<UserRequest>,
        condition: &Precondition,
    ) -> Result<(User, bool)> {
        self.caller.need_cluster_admin()?;
        let (UserRequest { password, roles }, people) = (request?, &self.people);
        if name.eq_ignore_ascii_case(ROOT) {
            return Err(Failure::field("name", format!("{ROOT} stands for the root token; choose another")));
        }
        check_distinct(name, people.users.all().await?.keys())?;
        let admins = self.administrators().await?;
        let mut password_hash = None;
        if let Some(password) = &password {
            check_password("password", password)?;
            password_hash = Some(people.passwords.hash_password(password).await);
        }
        let missing = |field| move || Failure::field(field, format!("is missing, and there is no user {name} yet"));
        let edit = |old: Option<&StoredUser>| {
            // What was read can be sent back, even if an earlier version saved it with no role.
            if let Some(roles) = roles.as_ref().filter(|roles| old.is_none_or(|old| old.roles != **roles)) {
                check_roles(name, roles)?;
                if !administers_all(roles) {
                    self.refuse_lockout(name, &admins)?;
                }
            }
            Result::<_>::Ok(Some(StoredUser {
                password_hash: password_hash
                    .as_ref()
                    .or(old.map(|it| &it.password_hash))
                    .cloned()
                    .ok_or_else(missing("password"))?,
                roles: roles.as_ref().or(old.map(|old| &old.roles)).cloned().ok_or_else(missing("roles"))?,
                created_at: old.map_or(self.clock.now().wall, |old| old.created_at),
            }))
        };
        let describe = |old: Option<&StoredUser>, new: Option<&StoredUser>| {
            let before = json!({"roles": old.map(|old| &old.roles)});
            let after = json!({"roles": new.map(|new| &new.roles), "password": password.as_ref().map(|_| "(set)")});
            let action = if old.is_some() { "user.update" } else { "user.create" };
            self.entry(action, None, name, Difference::between(&before, &after))
        };
        let (old, user) = self.change_on_record(&people.users, name, condition, edit, describe).await?;
        if password.is_some() {
            people.passwords.forgive(name).await?;
        }
        let mut user = user_view(name, &user, &admins).expect("the edit makes one");
        user.warnings = self.unknown_apps(&user.roles).await;
        if admins == [name] && !user.is_last_admin {
            user.warnings.push(tr!(
                self.lang,
                "no user is an admin of all apps now, so only a token can manage users",
                "现在没有用户是所有应用的管理员，只有令牌才能管理用户",
            ));
        }
        Ok((user, old.is_none()))
    }

    pub async fn delete_user(&self, name: &str, condition: &Precondition) -> Result<()> {
        self.caller.need_cluster_admin()?;
        self.refuse_lockout(name, &self.administrators().await?)?;
        let absent = || Failure::not_found("user_not_found", format!("there is no user {name}"));
        let describe = |old: Option<&StoredUser>, _: Option<&_>| {
            self.entry("user.delete", None, name, Difference::between(&json!({"roles": old.map(|it| &it.roles)}), &()))
        };
        let delete = |old: Option<&_>| old.map(|_| None).ok_or_else(absent);
        self.change_on_record(&self.people.users, name, condition, delete, describe).await?;
        Ok(())
    }

    pub async fn revoke_token(&self, name: &str) -> Result<()> {
        self.caller.need_cluster_admin()?;

        let absent = || Failure::not_found("token_not_found", format!("there is no token {name}"));
        let describe = |old: Option<&StoredToken>, _: Option<&_>| {
            self.entry("token.revoke", None, name, Difference::between(&json!({"roles": old.map(|it| &it.roles)}), &()))
        };
        let delete = |old: Option<&_>| old.map(|_| None).ok_or_else(absent);
        self.change_on_record(&self.people.tokens, name, &Precondition::default(), delete, describe).await?;
        Ok(())
    }

    pub async fn tokens(&self) -> Result<Vec<Token>> {
        self.caller.need_cluster_admin()?;
        let tokens = self.people.tokens.values().await?.into_iter();
        Ok(tokens.map(|(name, token)| token_view(&name, token)).collect())
    }

    pub async fn create_token(&self, request: Given<TokenRequest>) -> Result<Token> {
        self.caller.need_cluster_admin()?;
        let TokenRequest { name, roles, expires_in } = request?;
        check_name(&name).map_err(|cause| Failure::field("name", cause))?;
        check_roles(&name, &roles)?;
        check_distinct(&name, self.people.tokens.all().await?.keys())?;
        if expires_in.is_some_and(|lasts| lasts.0 < 1000) {
            return Err(Failure::field(
                "expires_in",
                "must be at least 1s; leave it out for a token that does not expire",
            ));
        }
        if let Some(longest) = self.people.token_lifetime.filter(|longest| expires_in > Some(*longest)) {
            return Err(Failure::field(
                "expires_in",
                format!("must be at most {longest}, the admin's --token-lifetime"),
            ));
        }
        let (token, created_at) = (format!("{TOKEN_PREFIX}{name}.{}", new_secret()), self.clock.now().wall);
        let expires_at = expires_in.or(self.people.token_lifetime).map(|lasts| created_at + lasts.0);
        let stored = StoredToken { sha256: sha256(&token), roles, created_at, expires_at };
        let create = |old: Option<&StoredToken>| match old {
            Some(_) => Err(Failure::new(
                StatusCode::CONFLICT,
                "token_exists",
                format!("there is a token {name}; revoke it first"),
            )),
            None => Ok(Some(stored.clone())),
        };
        let differences = Difference::between(&(), &json!({"roles": stored.roles, "expires_at": expires_at}));
        let entry = self.entry("token.create", None, &name, differences);
        self.change_on_record(&self.people.tokens, &name, &Precondition::default(), create, |_, _| entry.clone())
            .await?;
        Ok(Token { token: Some(token), warnings: self.unknown_apps(&stored.roles).await, ..token_view(&name, stored) })
    }
}
