//! Makes and compares secrets.

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use uuid::Uuid;

/// 244 random bits from the system, as 64 hex digits.
pub fn new_secret() -> String {
    format!("{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())
}

pub fn sha256(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

/// Takes as long wherever the two differ.
pub fn is_same(secret: &str, other: &str) -> bool {
    secret.as_bytes().ct_eq(other.as_bytes()).into()
}
