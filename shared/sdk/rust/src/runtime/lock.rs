//! The lock on the data directory. Whoever gets it knows that the earlier instances there are dead.

use std::fs::{DirBuilder, File, TryLockError};
use std::path::{self, Path, PathBuf};

use same_file::Handle;

use crate::Error;

const LOCK_FILE: &str = "executor.lock";

pub(super) struct DataDir {
    path: PathBuf,
    lock: File,
}

impl DataDir {
    pub fn lock(path: &Path) -> Result<Self, Error> {
        // A handler may change the working directory.
        let path = path::absolute(path).map_err(Error::disk(path))?;
        create_folder(&path)?;
        let lock_path = path.join(LOCK_FILE);
        let lock = File::create(&lock_path).map_err(Error::disk(&lock_path))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path, lock }),
            Err(TryLockError::WouldBlock) => Err(Error::DataDirTaken(path)),
            Err(TryLockError::Error(cause)) => Err(Error::Disk { path: lock_path, cause }),
        }
    }

    /// Locks the directory anew if the locked file is no longer the one in it, and says whether it had to.
    pub fn relock(&mut self) -> Result<bool, Error> {
        let held = self.lock.try_clone().and_then(Handle::from_file).map_err(Error::disk(&self.path))?;
        let is_lost = Handle::from_path(self.path.join(LOCK_FILE)).map_or(true, |found| found != held);
        if is_lost {
            *self = Self::lock(&self.path)?;
        }
        Ok(is_lost)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for DataDir {
    fn drop(&mut self) {
        // Closing is not enough while a child process is between fork and exec.
        _ = self.lock.unlock();
    }
}

/// Results may quote private data.
pub(super) fn create_folder(path: &Path) -> Result<(), Error> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path).map_err(Error::disk(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_executor_holds_a_directory_at_a_time() {
        let folder = tempfile::tempdir().unwrap();
        let first = DataDir::lock(folder.path()).unwrap();
        assert!(matches!(DataDir::lock(folder.path()), Err(Error::DataDirTaken(_))));
        drop(first);
        assert!(DataDir::lock(folder.path()).is_ok());
    }
}
