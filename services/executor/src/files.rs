//! The files that an attempt's program shares with the executor.

use std::io::{self, ErrorKind};
use std::path::Path;

use tempfile::TempDir;
use tokio::fs::File;
use tokio::io::AsyncReadExt;

/// One that only the executor's user can open.
pub fn private_directory(prefix: &str) -> io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    // On Windows, a user's temporary directory is private already.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix(prefix).tempdir()
}

/// The start of a file that a program wrote, and its whole size. A missing file counts as empty.
pub async fn read_start(path: &Path, most: usize) -> io::Result<(Vec<u8>, u64)> {
    let mut options = File::options();
    // Opening a FIFO would otherwise wait for a writer.
    #[cfg(unix)]
    options.custom_flags(nix::libc::O_NONBLOCK | nix::libc::O_NOCTTY);
    let file = match options.read(true).open(path).await {
        Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok((Vec::new(), 0)),
        opened => opened?,
    };
    let metadata = file.metadata().await?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::new();
    file.take(most as u64).read_to_end(&mut bytes).await?;
    Ok((bytes, metadata.len()))
}

pub fn as_text(bytes: &[u8]) -> io::Result<&str> {
    str::from_utf8(bytes).map_err(|cause| io::Error::other(format!("it is not UTF-8 ({cause})")))
}
