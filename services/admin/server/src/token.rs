//! The bearer token that opens the API.

use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, ensure};
use jetjob_admin_control::new_secret;

const FILE: &str = "root-token";

/// The given token, or else the one in the data directory, which the first start makes.
pub fn load_or_create(given: Option<&str>, data_dir: &Path) -> anyhow::Result<String> {
    if let Some(given) = given {
        return check(given).context("--root-token (JETJOB_ROOT_TOKEN) cannot be used; unset it to have one made");
    }
    let path = data_dir.join(FILE);
    let token = kept_token(data_dir, FILE)?;
    tracing::info!("the API's root token is in {}; give it to the command line as JETJOB_TOKEN", path.display());
    Ok(token)
}

/// The token in the file `name`, which is made if it is absent.
pub fn kept_token(directory: &Path, name: &str) -> anyhow::Result<String> {
    let path = directory.join(name);
    if !path.exists() {
        create(directory, &path).with_context(|| format!("cannot write a token to {}", path.display()))?;
    }
    let token = std::fs::read_to_string(&path).map_err(anyhow::Error::from).and_then(|text| check(&text));
    token.with_context(|| format!("{} cannot be used; delete it to have a token made", path.display()))
}

fn check(text: &str) -> anyhow::Result<String> {
    let token = text.trim_start_matches('\u{feff}').trim();
    ensure!(!token.is_empty(), "the token is empty");
    ensure!(!token.contains(char::is_control), "the token holds a control character, which no header can carry");
    Ok(token.into())
}

fn create(directory: &Path, path: &Path) -> std::io::Result<()> {
    std::fs::create_dir_all(directory)?;
    // A temporary file is readable by its owner alone.
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    writeln!(file, "{}", new_secret())?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(refusal) if refusal.error.kind() != ErrorKind::AlreadyExists => Err(refusal.error),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn each_install_makes_and_keeps_a_private_token() {
        let (one, other) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let token = load_or_create(None, one.path()).unwrap();
        assert_eq!(load_or_create(None, one.path()).unwrap(), token);
        assert_ne!(load_or_create(None, other.path()).unwrap(), token);
        assert_eq!(one.path().join(FILE).metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }

    #[test]
    fn a_blank_token_is_refused_wherever_it_comes_from() {
        let directory = tempfile::tempdir().unwrap();
        for blank in ["", " ", "\r\n", "\u{feff}"] {
            assert!(format!("{:#}", load_or_create(Some(blank), directory.path()).unwrap_err()).contains("empty"));
            std::fs::write(directory.path().join(FILE), blank).unwrap();
            assert!(format!("{:#}", load_or_create(None, directory.path()).unwrap_err()).contains("empty"));
        }
        std::fs::write(directory.path().join(FILE), "\u{feff}mine\r\n").unwrap();
        assert_eq!(load_or_create(None, directory.path()).unwrap(), "mine");
    }
}
