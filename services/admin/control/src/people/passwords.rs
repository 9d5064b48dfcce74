//! Hashes and checks passwords, and slows those who guess.

use std::ops::RangeInclusive;

use argon2::{Argon2, PasswordHasher, PasswordVerifier};
use http::StatusCode;
use jetjob_jetstream::subjects::TRIES_BUCKET;
use jetjob_jetstream::{Collection, FORGIVE_AFTER, Store, StoreError};
use jetjob_protocol::{Period, Timestamp};
use serde::{Deserialize, Serialize};
use tokio::sync::Semaphore;

use super::secrets::sha256;
use crate::failure::Failure;

pub const PASSWORD_CHARS: RangeInclusive<usize> = 10..=1024;
/// Wrong passwords in a row before the waits begin.
const FREE_TRIES: u32 = 5;
const LONGEST_WAIT_MS: i64 = 300_000;
/// Logins under way on one admin.
const MOST_WAITING: usize = 32;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("the user name or the password is wrong")]
    Wrong,
    #[error("too many tries; wait {0} and try again")]
    SlowDown(Period),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Wrong => Self::new(StatusCode::UNAUTHORIZED, "wrong_login", refusal),
            Refusal::SlowDown(wait) => {
                Self { retry_after: Some(wait), ..Self::new(StatusCode::TOO_MANY_REQUESTS, "slow_down", refusal) }
            }
            Refusal::Store(cause) => cause.into(),
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Tries {
    count: u32,
    last_at: Timestamp,
}

impl Tries {
    fn one_more(earlier: Option<&Self>, now: Timestamp) -> Result<Self, Refusal> {
        let earlier = earlier.filter(|tries| (now - tries.last_at).abs() < FORGIVE_AFTER.0);
        let Some(Self { count, last_at }) = earlier else { return Ok(Self { count: 1, last_at: now }) };
        let wait = count.checked_sub(FREE_TRIES).map(|over| (1000 << over.min(20)).min(LONGEST_WAIT_MS));
        match wait.map(|wait| *last_at + wait - now).filter(|left| *left > 0) {
            Some(left) => Err(Refusal::SlowDown(Period::seconds((left + 999) / 1000))),
            None => Ok(Self { count: count + 1, last_at: now }),
        }
    }
}

pub struct Passwords {
    tries: Collection<Tries>,
    waiting: Semaphore,
    /// One hash at a time leaves the other processors to scheduling.
    hashing: Semaphore,
}

impl Passwords {
    pub fn new(store: &Store) -> Self {
        let tries = Collection::new(store, TRIES_BUCKET, "tries");
        Self { tries, waiting: Semaphore::new(MOST_WAITING), hashing: Semaphore::new(1) }
    }

    async fn aside<T: Send + 'static>(&self, work: impl FnOnce(Argon2) -> T + Send + 'static) -> T {
        let _turn = self.hashing.acquire().await;
        tokio::task::spawn_blocking(|| work(Argon2::default())).await.expect("hashing does not panic")
    }

    pub async fn hash_password(&self, password: &str) -> String {
        let password = password.to_owned();
        let hash = self.aside(move |argon2| argon2.hash_password(password.as_bytes())).await;
        hash.expect("the system has randomness for a salt").to_string()
    }

    /// Comes before the check, so that guesses at several admins at once all count.
    pub async fn count_try(&self, name: &str, now: Timestamp) -> Result<(), Refusal> {
        self.tries.change(&sha256(name), |earlier| Tries::one_more(earlier, now).map(Some)).await.map(drop)
    }

    /// A name that nobody has, and so has no `hash`, is treated alike, so that the answers do not tell which exist.
    pub async fn verify(
        &self,
        name: &str,
        hash: Option<String>,
        password: &str,
        now: Timestamp,
    ) -> Result<(), Refusal> {
        let _place = self.waiting.try_acquire().map_err(|_| Refusal::SlowDown(Period::seconds(1)))?;
        self.count_try(name, now).await?;
        let Some(hash) = hash else {
            self.hash_password(password).await;
            return Err(Refusal::Wrong);
        };
        let password = password.to_owned();
        let checked = self.aside(move |argon2| argon2.verify_password(password.as_bytes(), &hash[..])).await;
        checked.map_err(|_| Refusal::Wrong)?;
        Ok(self.forgive(name).await?)
    }

    /// Forgets a user's wrong passwords.
    pub async fn forgive(&self, name: &str) -> Result<(), StoreError> {
        self.tries.put(&sha256(name), None, None).await.map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_begin_after_five_tries_and_double_up_to_five_minutes() {
        let (mut tries, mut now, mut waits) = (None, Timestamp(0), Vec::new());
        while waits.len() < 11 {
            match Tries::one_more(tries.as_ref(), now) {
                Ok(more) => tries = Some(more),
                Err(Refusal::SlowDown(wait)) => {
                    waits.push(wait.0 / 1000);
                    now = now + wait.0;
                }
                Err(other) => panic!("{other}"),
            }
        }
        assert_eq!((waits, tries.as_ref().unwrap().count), (vec![1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300], 15));
        assert_eq!(Tries::one_more(tries.as_ref(), now + FORGIVE_AFTER.0).unwrap().count, 1);
    }
}
