//! The keys with which an admin opens channels' secrets. All encryption is NaCl's sealed box.

use std::alloc::System;
use std::collections::BTreeMap;

use argon2::{Algorithm, Argon2, Block, Params, Version};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use crypto_box::aead::OsRng;
use crypto_box::{KEY_SIZE, PublicKey, SecretKey};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use uuid::Uuid;

/// This admin's secret keys, by their public ones. One comes from the root token, and outlasts the data directory.
/// The other is in that directory, and outlasts a change of the token.
pub struct Keys(BTreeMap<String, SecretKey>);

/// Text that only the holders of certain keys can read.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sealed {
    /// Under a key that was made for it alone.
    text: String,
    /// That key, under each holder's public key.
    keys: BTreeMap<String, String>,
}

impl Keys {
    /// `kept` is the secret in the data directory.
    pub async fn load(root_token: String, kept: &str, cluster: Uuid) -> anyhow::Result<Self> {
        let kept: [u8; KEY_SIZE] = Sha256::digest(kept).into();
        let derived = tokio::task::spawn_blocking(move || derive(&root_token, cluster)).await?;
        let keys = [derived, kept].map(SecretKey::from);
        Ok(Self(keys.map(|key| (STANDARD.encode(key.public_key().as_bytes()), key)).into()))
    }

    pub(super) fn public(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    pub(super) fn fit(&self, sealed: &Sealed) -> bool {
        self.public().any(|key| sealed.keys.contains_key(key))
    }

    pub(super) fn open(&self, sealed: &Sealed) -> Option<Vec<u8>> {
        let open = |key: &SecretKey, text: &String| key.unseal(&STANDARD.decode(text).ok()?).ok();
        let key = self.0.iter().find_map(|(public, secret)| open(secret, sealed.keys.get(public)?))?;
        open(&SecretKey::from_slice(&key).ok()?, &sealed.text)
    }
}

/// Slow, since a backup lets anyone test guesses at the token. The costs are part of the stored format.
fn derive(root_token: &str, cluster: Uuid) -> [u8; KEY_SIZE] {
    let (costs, mut key) = (Params::new(19 << 10, 2, 1, None).expect("these are in range"), [0; KEY_SIZE]);
    // The program's own allocator would keep these 19 MB, which is two fifths of an idle admin's memory.
    let memory = allocator_api2::vec![in System; Block::new(); costs.block_count()];
    let argon2 = Argon2::new(Algorithm::Argon2id, Version::V0x13, costs);
    let hashed = argon2.hash_password_into_with_memory(root_token.as_bytes(), cluster.as_bytes(), &mut key, memory);
    hashed.expect("the sizes are in range");
    key
}

impl Sealed {
    pub(super) fn new<'a>(text: &[u8], holders: impl Iterator<Item = &'a String>) -> Self {
        let seal =
            |key: PublicKey, text: &[u8]| STANDARD.encode(key.seal(&mut OsRng, text).expect("the text is short"));
        let own = SecretKey::generate(&mut OsRng);
        let for_holder = |holder: &String| {
            let key = PublicKey::from_slice(&STANDARD.decode(holder).ok()?).ok()?;
            Some((holder.clone(), seal(key, &own.to_bytes())))
        };
        Self { keys: holders.filter_map(for_holder).collect(), text: seal(own.public_key(), text) }
    }

    pub(super) fn holders(&self) -> impl Iterator<Item = &String> {
        self.keys.keys()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Stored channels depend on this text still opening.
    const STORED: &str = r#"{"text":"8CiBM7mXJV1JaCDwdXDRddeFgkoAdpXvJmqjJpxLPhcYSnsnJQFQge+NmFJwdvjjktp+Rw==",
        "keys":{"y0RKV4Wlyb9WwHVqqP25Opl781t20AX+02AI5c366U0=":
        "K3lie1O+7bWs5c0HMlJHeIlUl9VR71+afEQEJftB/xiTFPguMfiwYRcnDGkoQbeBkBTK3JjV/1vTex+/GjPSeM4ZE1r7/tmTrqC3OWdnziE="}}"#;

    #[tokio::test]
    async fn stored_text_opens_with_its_root_token_in_its_cluster_and_with_no_other() {
        let sealed = serde_json::from_str(STORED).unwrap();
        let keys = async |token: &str, id| Keys::load(token.into(), "kept", Uuid::from_u128(id)).await.unwrap();
        assert_eq!(keys("root", 1).await.open(&sealed).unwrap(), b"hush");
        assert_eq!((keys("other", 1).await.open(&sealed), keys("root", 2).await.open(&sealed)), (None, None));
    }
}
