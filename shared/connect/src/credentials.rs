//! A `.creds` file or an NKey seed, read again for each dial. async-nats would keep what it read first, also once that has expired.

use std::path::PathBuf;

use async_nats::{Auth, AuthError, ConnectOptions};
use nkeys::KeyPair;

/// Answers the server's nonce from a file's text. Its errors never quote the text.
pub(crate) type Sign = fn(&str, &[u8]) -> Result<Auth, String>;

pub(crate) fn login(path: PathBuf, sign: Sign) -> ConnectOptions {
    ConnectOptions::with_auth_callback(move |nonce| {
        let text = std::fs::read_to_string(&path).map_err(|cause| cause.to_string());
        std::future::ready(text.and_then(|text| sign(&text, &nonce)).map_err(AuthError::new))
    })
}

/// The seed has a line of its own, as `nk` and `nats auth nkey gen` write it.
pub(crate) fn with_seed(text: &str, nonce: &[u8]) -> Result<Auth, String> {
    let seed = text.lines().map(str::trim).find(|line| line.starts_with("SU")).ok_or("it holds no user's NKey seed")?;
    let signed = KeyPair::from_seed(seed).and_then(|key| Ok((key.public_key(), key.sign(nonce)?)));
    let (key, signature) = signed.map_err(|_| "its NKey seed is damaged")?;
    let mut auth = Auth::new();
    (auth.nkey, auth.signature) = (Some(key), Some(signature));
    Ok(auth)
}

pub(crate) fn with_jwt(text: &str, nonce: &[u8]) -> Result<Auth, String> {
    let lines = Vec::from_iter(text.lines().map(str::trim));
    let is_rule = |line: &str| line.ends_with("---");
    let is_block = |three: &&[&str]| is_rule(three[0]) && is_word(three[1]) && is_rule(three[2]);
    let mut blocks = lines.windows(3).filter(is_block).map(|three| three[1]);
    let (jwt, seed) = (blocks.next().ok_or("it holds no user JWT")?, blocks.next().ok_or("it holds no NKey seed")?);
    let signature = KeyPair::from_seed(seed).and_then(|key| key.sign(nonce)).map_err(|_| "its NKey seed is damaged")?;
    let mut auth = Auth::new();
    (auth.jwt, auth.signature) = (Some(jwt.into()), Some(signature));
    Ok(auth)
}

fn is_word(line: &str) -> bool {
    !line.is_empty() && line.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.=".contains(&byte))
}
