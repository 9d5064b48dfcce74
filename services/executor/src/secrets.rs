//! Finds the values of the secrets that an attempt names.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, anyhow, bail, ensure};
use jetjob_protocol::{SmolStr, check_secret_name};

use crate::files::{as_text, read_start};
use crate::mask::Mask;

/// Anything shorter is in too much other text to be masked.
const LEAST_BYTES: usize = 4;
const MOST_BYTES: usize = 64 * 1024;

/// Where an executor's operator lets it look.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct SecretSources {
    /// A directory with a file for each secret that jobs may name
    #[arg(long, env = "JETJOB_SECRETS_DIR", value_name = "DIR")]
    pub secrets_dir: Option<PathBuf>,
    /// Variables of the executor that jobs may name as secrets. No other program gets them
    #[arg(long, env = "JETJOB_SECRET_VARS", value_name = "NAME[,NAME]", value_delimiter = ',')]
    pub secret_vars: Vec<String>,
}

/// Those of one attempt.
#[derive(Default)]
pub struct Secrets {
    values: Vec<(SmolStr, String)>,
    pub mask: Mask,
}

impl Secrets {
    pub fn new(values: Vec<(SmolStr, String)>) -> Self {
        Self { mask: Mask::new(values.iter().map(|(_, value)| value.as_str())), values }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.values.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn get(&self, wanted: &str) -> Option<&str> {
        self.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value)
    }
}

impl SecretSources {
    /// Files may come later, so only their directory must be there.
    pub async fn check(&self) -> anyhow::Result<()> {
        if let Some(directory) = &self.secrets_dir {
            ensure!(directory.is_dir(), "--secrets-dir: {} is not a directory", directory.display());
        }
        for name in self.secret_vars.iter().filter(|name| !name.is_empty()) {
            check_secret_name(name).map_err(|cause| anyhow!("--secret-vars takes only names: {cause}"))?;
            self.value(name).await.with_context(|| format!("--secret-vars: the variable {name}"))?;
        }
        Ok(())
    }

    /// An error names the secret, and holds nothing of its value.
    pub async fn resolve(&self, names: &[SmolStr]) -> anyhow::Result<Secrets> {
        let mut values = Vec::new();
        for name in names {
            let value = self.value(name).await.with_context(|| format!("cannot use the secret {name}"))?;
            values.push((name.clone(), value));
        }
        Ok(Secrets::new(values))
    }

    async fn value(&self, name: &str) -> anyhow::Result<String> {
        // The name has come over the network, and must not lead out of the directory.
        check_secret_name(name).map_err(anyhow::Error::msg)?;
        let bytes = match &self.secrets_dir {
            _ if self.secret_vars.iter().any(|allowed| allowed == name) => {
                std::env::var_os(name).context("it is not set")?.into_encoded_bytes()
            }
            Some(directory) => read(&directory.join(name)).await?,
            None => bail!("this executor has no --secrets-dir, and its --secret-vars does not list it"),
        };
        ensure!(bytes.len() <= MOST_BYTES, "it is larger than {} KiB", MOST_BYTES / 1024);
        let text = as_text(&bytes)?;
        ensure!(!text.contains('\0'), "it holds a NUL character");
        ensure!(text.trim().len() >= LEAST_BYTES, "it has fewer than {LEAST_BYTES} bytes, which cannot be masked");
        // `echo` and editors end a password with a line feed. A key of several lines needs its last one.
        let line = text.trim_end_matches(['\r', '\n']);
        Ok(if line.contains('\n') { text } else { line }.into())
    }
}

async fn read(path: &Path) -> anyhow::Result<Vec<u8>> {
    if tokio::fs::metadata(path).await.is_err_and(|cause| cause.kind() == ErrorKind::NotFound) {
        bail!("this executor has no file {}, and its --secret-vars does not list it", path.display());
    }
    let read = read_start(path, MOST_BYTES + 1).await;
    Ok(read.with_context(|| format!("cannot read {}", path.display()))?.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_file_gives_its_text_or_a_cause_without_it() {
        let directory = tempfile::tempdir().unwrap();
        let inner = directory.path().join("inner");
        std::fs::create_dir_all(inner.join("FOLDER")).unwrap();
        std::fs::write(directory.path().join("OUTSIDE"), "hush-hush").unwrap();
        let sources = SecretSources { secrets_dir: Some(inner.clone()), secret_vars: Vec::new() };
        let large = "hush".repeat(MOST_BYTES / 4 + 1);
        for (name, bytes, expected) in [
            ("A", Some(&b" hush \r\n"[..]), Ok(" hush ")),
            ("A", Some(b"one\ntwo\n"), Ok("one\ntwo\n")),
            ("A", Some(b"abc\n"), Err("fewer than 4 bytes")),
            ("A", Some(b"hush\0"), Err("NUL")),
            ("A", Some(b"hush\xff"), Err("not UTF-8")),
            ("A", Some(large.as_bytes()), Err("larger than 64 KiB")),
            ("FOLDER", None, Err("not a regular file")),
            ("PATH", None, Err("has no file")),
            ("../OUTSIDE", None, Err("letters, digits")),
        ] {
            bytes.into_iter().for_each(|bytes| std::fs::write(inner.join(name), bytes).unwrap());
            match (sources.resolve(&[name.into()]).await.map_err(|cause| format!("{cause:#}")), expected) {
                (Ok(secrets), Ok(value)) => assert_eq!(secrets.get(name), Some(value)),
                (Err(message), Err(cause)) => {
                    assert!(message.contains(name) && message.contains(cause) && !message.contains("hush"), "{message}")
                }
                (found, _) => panic!("wanted {expected:?}, and got {:?}", found.err()),
            }
        }
    }
}
