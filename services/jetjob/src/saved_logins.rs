//! The logins that `jetjob login` has made, in a private file of the user's state directory.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use anyhow::Context;
use reqwest::Url;
use tempfile::NamedTempFile;

use crate::announcement::{create_private_directory, state_directory};

/// Tokens by an admin's address.
type Logins = BTreeMap<String, String>;

fn path() -> io::Result<PathBuf> {
    Ok(state_directory()?.join("logins.json"))
}

fn read() -> Logins {
    path().and_then(std::fs::read).ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
}

fn address(url: &Url) -> String {
    url.as_str().trim_end_matches('/').into()
}

/// A login goes only to the addresses that it was made for.
pub fn find(urls: &[Url]) -> Option<String> {
    let logins = read();
    let token = logins.get(&address(urls.first()?))?;
    urls.iter().all(|url| logins.get(&address(url)) == Some(token)).then(|| token.clone())
}

pub fn save(urls: &[Url], token: &str) -> anyhow::Result<()> {
    change(|logins| logins.extend(urls.iter().map(|url| (address(url), token.into()))))
}

pub fn forget(token: &str) -> anyhow::Result<()> {
    change(|logins| logins.retain(|_, saved| saved != token))
}

fn change(edit: impl FnOnce(&mut Logins)) -> anyhow::Result<()> {
    let (directory, path, mut logins) = (state_directory()?, path()?, read());
    edit(&mut logins);
    let write = || {
        create_private_directory(&directory)?;
        // A temporary file is readable by its owner alone.
        let mut file = NamedTempFile::new_in(&directory)?;
        serde_json::to_writer_pretty(&mut file, &logins)?;
        anyhow::Ok(file.persist(&path)?)
    };
    write().map(drop).with_context(|| format!("cannot write {}", path.display()))
}
