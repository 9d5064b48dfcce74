//! A server on loopback that keeps everything in one directory.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

/// Lets the server choose. [`listening_port`] tells what it chose.
pub const ANY_PORT: i32 = -1;

const SINGLE: &str = include_str!("../../../nats/single.conf");

/// `nats/single.conf` for a server on 127.0.0.1. A setting appended to the text replaces one of the same name.
pub fn loopback_config(data_dir: &Path, port: i32, token: Option<&str>) -> io::Result<String> {
    // The server would take either of these as no setting: port 4222, and no login at all.
    if port != ANY_PORT && !(1..=65535).contains(&port) {
        return Err(io::Error::new(ErrorKind::InvalidInput, format!("{port} is not a port for NATS")));
    }
    if token == Some("") {
        return Err(io::Error::new(ErrorKind::InvalidInput, "the token for NATS is empty"));
    }
    let dir = quoted(std::path::absolute(data_dir)?.as_os_str().as_encoded_bytes());
    let mut config = format!("{SINGLE}\n# These replace the settings above.\n");
    config += &format!("listen: \"127.0.0.1:{port}\"\nstore_dir: {dir}\nports_file_dir: {dir}\n");
    if let Some(token) = token {
        config += &format!("authorization {{ token: {} }}\n", quoted(token.as_bytes()));
    }
    Ok(config)
}

/// Readies `data_dir` for a start of `nats-server -c <the returned path>`. Only the user can read the
/// file, which may hold a token. No other server may be using the directory.
pub fn write_config(data_dir: &Path, config: &str) -> io::Result<PathBuf> {
    fs::create_dir_all(data_dir)?;
    // A server that was killed leaves its ports file behind.
    ports_files(data_dir).try_for_each(fs::remove_file)?;
    let path = std::path::absolute(data_dir.join("nats.conf"))?;
    let mut file = tempfile::NamedTempFile::new_in(data_dir)?;
    file.write_all(config.as_bytes())?;
    file.persist(&path)?;
    Ok(path)
}

/// The port of the server started after [`write_config`], once it accepts clients.
pub fn listening_port(data_dir: &Path) -> Option<u16> {
    let ports: serde_json::Value = serde_json::from_slice(&fs::read(ports_files(data_dir).next()?).ok()?).ok()?;
    ports["nats"][0].as_str()?.rsplit_once(':')?.1.parse().ok()
}

fn ports_files(data_dir: &Path) -> impl Iterator<Item = PathBuf> {
    let paths = fs::read_dir(data_dir).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "ports"))
}

/// A string of the server's config language, which has `\xNN` for any byte.
fn quoted(bytes: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        b' '..=b'~' if !b"\"\\".contains(&byte) => char::from(byte).to_string(),
        _ => format!("\\x{byte:02x}"),
    };
    format!("\"{}\"", bytes.iter().map(escape).collect::<String>())
}
