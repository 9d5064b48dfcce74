//! How other commands find a running `jetjob dev`.
//!
//! Each dev keeps a private file in the user's state directory, and holds a lock on it. A file
//! without a lock is a dead dev's, whose port may belong to someone else by now.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use jetjob_connect::NatsOptions;
use jetjob_protocol::{Timestamp, WIRE};
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

#[derive(Default, Serialize, Deserialize)]
pub struct Announcement {
    pub format: u32,
    pub started_at: Timestamp,
    pub url: String,
    pub token: String,
    pub nats_url: String,
    pub nats_token: String,
}

impl Announcement {
    /// The newest first.
    pub fn running() -> Vec<Self> {
        directory().map(|directory| Self::running_in(&directory)).unwrap_or_default()
    }

    /// The announcement lasts until the file is dropped.
    pub fn publish(&self) -> io::Result<NamedTempFile> {
        self.publish_in(&directory()?)
    }

    pub fn nats_options(&self) -> NatsOptions {
        NatsOptions { nats_token: Some(self.nats_token.clone()), ..NatsOptions::at(&self.nats_url) }
    }

    fn running_in(directory: &Path) -> Vec<Self> {
        let read = |(_, file): (_, File)| serde_json::from_reader(io::BufReader::new(file)).ok();
        let mut running: Vec<Self> = files(directory).filter(|(_, file)| is_held(file)).filter_map(read).collect();
        running.retain(|dev| dev.format == WIRE);
        running.sort_by_key(|dev| std::cmp::Reverse(dev.started_at));
        running
    }

    fn publish_in(&self, directory: &Path) -> io::Result<NamedTempFile> {
        create_private_directory(directory)?;
        // An empty file is one whose dev has yet to take the lock.
        let is_stale = |file: &File| file.metadata().is_ok_and(|file| file.len() > 0) && !is_held(file);
        for (path, _) in files(directory).filter(|(_, file)| is_stale(file)) {
            let _ = fs::remove_file(path);
        }
        let mut file = tempfile::Builder::new().prefix("dev-").suffix(".json").tempfile_in(directory)?;
        file.as_file().lock()?;
        serde_json::to_writer_pretty(&mut file, self)?;
        Ok(file)
    }
}

pub fn create_private_directory(path: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    // On Windows, a user's profile is private already.
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

fn directory() -> io::Result<PathBuf> {
    Ok(state_directory()?.join("running"))
}

pub fn state_directory() -> io::Result<PathBuf> {
    let base = dirs::state_dir().or_else(dirs::data_local_dir);
    Ok(base.ok_or(io::Error::other("this user has no home directory"))?.join("jetjob"))
}

fn files(directory: &Path) -> impl Iterator<Item = (PathBuf, File)> {
    let paths = fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter_map(|path| File::open(&path).ok().map(|file| (path, file)))
}

fn is_held(file: &File) -> bool {
    matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn only_living_devs_are_found_and_the_newest_comes_first() {
        let directory = tempfile::tempdir().unwrap();
        let publish = |at| {
            let dev = Announcement { format: WIRE, started_at: Timestamp(at), ..Announcement::default() };
            dev.publish_in(directory.path()).unwrap()
        };
        let found =
            || Announcement::running_in(directory.path()).iter().map(|dev| dev.started_at.0).collect::<Vec<_>>();
        let (older, newer) = (publish(1), publish(2));
        assert_eq!(older.as_file().metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert_eq!(found(), [2, 1]);

        // A killed dev leaves its file, but not its lock.
        let (_, left_behind) = newer.keep().unwrap();
        assert_eq!(found(), [1]);
        let _next = publish(3);
        assert!(!left_behind.exists());
    }
}
