//! The data directory.
//!
//! ```text
//! executor.lock
//! results/APP.CLUSTER/INSTANCE/N.jsonl    {"format":1}, then one result to a line
//! ```
//!
//! An instance's folder exists from its start, so that its successor knows whom it replaces.

use std::cmp::Reverse;
use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use jetjob_protocol::check_name;
use serde::{Deserialize, Serialize};
use tracing::{info, warn};

use crate::core::{Predecessor, SavedResult};
use crate::{Error, Uuid};

const FILE_FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
}

/// Holds the directory's lock.
pub(super) struct DataDir {
    path: PathBuf,
    lock: File,
}

/// This instance's folder.
pub(super) struct Store {
    folder: PathBuf,
    predecessors: Vec<PathBuf>,
}

impl DataDir {
    pub fn lock(path: PathBuf) -> Result<Self, Error> {
        create_folder(&path)?;
        let lock_path = path.join("executor.lock");
        let lock = File::create(&lock_path).map_err(Error::disk(&lock_path))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path, lock }),
            Err(TryLockError::WouldBlock) => Err(Error::DataDirTaken(path)),
            Err(TryLockError::Error(cause)) => Err(Error::Disk { path: lock_path, cause }),
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Reads what earlier instances left for this app and cluster, newest first.
    pub fn open(&self, app: &str, cluster: Uuid, instance: &str) -> Result<(Store, Vec<Predecessor>), Error> {
        let all = self.path.join("results");
        let ours = all.join(format!("{app}.{cluster}"));
        create_folder(&ours)?;
        for other in list(&all)?.iter().filter(|other| **other != ours && holds_results(other)) {
            warn!("{} is set aside: its results belong to another cluster or app", other.display());
        }

        let mut folders = list(&ours)?;
        folders.retain(|folder| folder.is_dir() && instance_of(folder).is_some());
        folders.sort_by_cached_key(|folder| Reverse(folder.metadata().and_then(|folder| folder.modified()).ok()));
        let predecessors = folders.iter().map(|folder| read_folder(folder)).collect::<Result<Vec<_>, _>>()?;
        let left: usize = predecessors.iter().map(|predecessor| predecessor.results.len()).sum();
        if left > 0 {
            info!("sending {left} results that an earlier executor left in {}", self.path.display());
        }

        let folder = ours.join(instance);
        create_folder(&folder)?;
        for parent in [&ours, &all, &self.path] {
            sync_folder(parent).map_err(Error::disk(parent))?;
        }
        Ok((Store { folder, predecessors: folders }, predecessors))
    }
}

impl Drop for DataDir {
    fn drop(&mut self) {
        // Closing is not enough while a child process is between fork and exec.
        _ = self.lock.unlock();
    }
}

impl Store {
    pub fn save(&self, file: u64, results: &[SavedResult]) -> Result<(), Error> {
        let path = self.path(file);
        let write = || {
            let mut bytes = serde_json::to_vec(&Header { format: FILE_FORMAT })?;
            for result in results {
                bytes.push(b'\n');
                serde_json::to_writer(&mut bytes, result)?;
            }
            bytes.push(b'\n');
            let mut file = File::create(&path)?;
            file.write_all(&bytes)?;
            file.sync_data()?;
            sync_folder(&self.folder)
        };
        write().map_err(Error::disk(&path))
    }

    /// Not synced: a result that comes back after a power cut is a repeat, which the owner ignores.
    pub fn forget(&self, file: u64) -> Result<(), Error> {
        let path = self.path(file);
        unless_absent(fs::remove_file(&path)).map_err(Error::disk(path))
    }

    pub fn forget_predecessors(&self) -> Result<(), Error> {
        let remove = |folder| unless_absent(fs::remove_dir_all(folder)).map_err(Error::disk(folder));
        self.predecessors.iter().try_for_each(remove)
    }

    fn path(&self, file: u64) -> PathBuf {
        self.folder.join(format!("{file:012}.jsonl"))
    }
}

fn read_folder(folder: &Path) -> Result<Predecessor, Error> {
    let mut results = Vec::new();
    for path in list(folder)?.iter().filter(|path| is_result_file(path)) {
        read_file(path, &mut results)?;
    }
    Ok(Predecessor { instance: instance_of(folder).unwrap_or_default().into(), results })
}

fn read_file(path: &Path, results: &mut Vec<SavedResult>) -> Result<(), Error> {
    let lines = BufReader::new(File::open(path).map_err(Error::disk(path))?).split(b'\n');
    for (index, line) in lines.enumerate() {
        let line = line.map_err(Error::disk(path))?;
        let read = match (index, serde_json::from_slice(&line)) {
            (0, Ok(Header { format })) if format > FILE_FORMAT => {
                return Err(Error::NewerFile { path: path.into(), format });
            }
            (0, header) => header.map(drop),
            _ => serde_json::from_slice(&line).map(|result| results.push(result)),
        };
        if read.is_err() {
            warn!("skipped line {} of {}, which was not written whole", index + 1, path.display());
        }
    }
    Ok(())
}

fn holds_results(cluster_folder: &Path) -> bool {
    let inside = |folder: &Path| list(folder).unwrap_or_default();
    inside(cluster_folder).iter().any(|instance| inside(instance).iter().any(|path| is_result_file(path)))
}

fn is_result_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "jsonl")
}

fn instance_of(folder: &Path) -> Option<&str> {
    folder.file_name()?.to_str().filter(|name| check_name(name).is_ok())
}

fn list(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<_> = entries.map_err(Error::disk(folder))?;
    paths.sort();
    Ok(paths)
}

/// Results may quote private data.
fn create_folder(path: &Path) -> Result<(), Error> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).map_err(Error::disk(path))
}

fn sync_folder(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

fn unless_absent(removed: io::Result<()>) -> io::Result<()> {
    removed.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

#[cfg(test)]
mod tests {
    use jetjob_protocol::wire::{Outcome, Report};

    use super::*;

    const CLUSTER: Uuid = Uuid::from_u128(1);

    fn result(run: u64) -> SavedResult {
        let (attempt, message) = (format!("0-{run}-0-1").parse().unwrap(), "对账\n完成".into());
        let outcome = Outcome::Succeeded;
        let report = Report { attempt, nonce: 1, outcome, message, after_ms: None, shard_ignored: false };
        SavedResult { callback: "jetjob.callback.billing.0".into(), report }
    }

    fn left_by(data: &DataDir, cluster: Uuid, instance: &str) -> Vec<SavedResult> {
        let (_, predecessors) = data.open("billing", cluster, "reader").unwrap();
        predecessors.into_iter().filter(|found| found.instance == instance).flat_map(|found| found.results).collect()
    }

    #[test]
    fn a_file_torn_at_any_byte_gives_its_whole_lines() {
        let folder = tempfile::tempdir().unwrap();
        let data = DataDir::lock(folder.path().into()).unwrap();
        let (store, _) = data.open("billing", CLUSTER, "old").unwrap();
        let saved = [result(1), result(2)];
        store.save(0, &saved).unwrap();
        let bytes = fs::read(store.path(0)).unwrap();
        for length in 0..=bytes.len() {
            fs::write(store.path(0), &bytes[..length]).unwrap();
            let lines = bytes.iter().take(length + 1).filter(|byte| **byte == b'\n').count();
            let mut read = Vec::new();
            read_file(&store.path(0), &mut read).unwrap();
            assert_eq!(read, saved[..lines.saturating_sub(1)], "cut at {length}");
        }
    }

    #[test]
    fn results_for_another_cluster_are_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        let data = DataDir::lock(folder.path().into()).unwrap();
        data.open("billing", CLUSTER, "old").unwrap().0.save(0, &[result(1)]).unwrap();
        let (elsewhere, predecessors) = data.open("billing", Uuid::from_u128(2), "moved").unwrap();
        assert_eq!(predecessors, []);
        elsewhere.forget_predecessors().unwrap();
        assert_eq!(left_by(&data, CLUSTER, "old"), [result(1)]);
    }

    #[test]
    fn a_newer_file_is_refused_by_name() {
        let folder = tempfile::tempdir().unwrap();
        let data = DataDir::lock(folder.path().into()).unwrap();
        fs::write(data.open("billing", CLUSTER, "old").unwrap().0.path(0), "{\"format\":2}\n").unwrap();
        let refused = data.open("billing", CLUSTER, "new").err().unwrap();
        assert!(matches!(refused, Error::NewerFile { format: 2, .. }), "{refused}");
    }

    #[test]
    fn one_executor_holds_a_directory_at_a_time() {
        let folder = tempfile::tempdir().unwrap();
        let first = DataDir::lock(folder.path().into()).unwrap();
        assert!(matches!(DataDir::lock(folder.path().into()), Err(Error::DataDirTaken(_))));
        drop(first);
        assert!(DataDir::lock(folder.path().into()).is_ok());
    }
}
