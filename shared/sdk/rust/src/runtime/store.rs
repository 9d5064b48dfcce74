//! The data directory.
//!
//! ```text
//! executor.lock
//! results/APP.CLUSTER/INSTANCE/N.jsonl    {"format":1}, then one result to a line
//! ```
//!
//! An instance's folder exists from its start, so that its successor knows whom it replaces. It is made only under
//! the directory's lock, or a successor would take a live instance for a dead one.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufRead, ErrorKind, Write};
use std::path::{Path, PathBuf};

use jetjob_protocol::check_name;
use serde::{Deserialize, Serialize};
use tracing::{info, warn};

use super::lock::{DataDir, create_folder};
use crate::core::{Predecessor, SavedResult};
use crate::{Error, Uuid};

const FILE_FORMAT: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    format: u32,
}

/// This instance's folder, and every file that the directory should hold.
pub(super) struct Store {
    dir: DataDir,
    folder: PathBuf,
    predecessors: Vec<PathBuf>,
    files: BTreeMap<PathBuf, Kept>,
    /// Something has gone missing, and has not been made again yet.
    is_damaged: bool,
}

struct Kept {
    bytes: Vec<u8>,
    is_written: bool,
}

impl Store {
    /// Also reads what earlier instances left for this app and cluster, newest first.
    pub fn open(mut dir: DataDir, app: &str, cluster: Uuid, instance: &str) -> Result<(Self, Vec<Predecessor>), Error> {
        let is_damaged = dir.relock()?;
        let all = dir.path().join("results");
        let ours = all.join(format!("{app}.{cluster}"));
        create_folder(&ours)?;
        for other in list(&all)?.iter().filter(|other| **other != ours && holds_results(other)) {
            warn!("{} is set aside: its results belong to another cluster or app", other.display());
        }

        let mut folders = list(&ours)?;
        folders.retain(|folder| folder.is_dir() && instance_of(folder).is_some());
        folders.sort_by_cached_key(|folder| Reverse(folder.metadata().and_then(|folder| folder.modified()).ok()));
        let mut files = BTreeMap::new();
        let predecessors =
            folders.iter().map(|folder| read_folder(folder, &mut files)).collect::<Result<Vec<_>, _>>()?;
        let left: usize = predecessors.iter().map(|predecessor| predecessor.results.len()).sum();
        if left > 0 {
            info!("sending {left} results that an earlier executor left in {}", dir.path().display());
        }

        let folder = ours.join(instance);
        make_instance_folder(&folder)?;
        Ok((Self { dir, folder, predecessors: folders, files, is_damaged }, predecessors))
    }

    /// It is on the disk after the next [`tend`](Self::tend).
    pub fn keep(&mut self, file: u64, results: &[SavedResult]) {
        let lines = results.iter().map(json_line);
        let bytes = std::iter::once(json_line(&Header { format: FILE_FORMAT })).chain(lines).flatten().collect();
        self.files.insert(self.path(file), Kept { bytes, is_written: false });
    }

    /// Not synced: a result that comes back after a power cut is a repeat, which the owner ignores.
    pub fn forget(&mut self, file: u64) -> Result<(), Error> {
        let path = self.path(file);
        self.files.remove(&path);
        unless_absent(fs::remove_file(&path)).map_err(Error::disk(path))
    }

    pub fn forget_predecessors(&mut self) -> Result<(), Error> {
        self.files.retain(|path, _| path.starts_with(&self.folder));
        let remove = |folder| unless_absent(fs::remove_dir_all(folder)).map_err(Error::disk(folder));
        self.predecessors.iter().try_for_each(remove)
    }

    /// Makes what the disk lacks: the lock first, then the folder, then the files.
    pub fn tend(&mut self) -> Result<(), Error> {
        if self.dir.relock()? || !self.folder.is_dir() {
            self.is_damaged = true;
            self.files.values_mut().for_each(|kept| kept.is_written = false);
            make_instance_folder(&self.folder)?;
        }
        for (path, kept) in self.files.iter_mut().filter(|(path, kept)| !kept.is_written || !path.exists()) {
            self.is_damaged |= std::mem::take(&mut kept.is_written);
            write_file(path, &kept.bytes)?;
            kept.is_written = true;
        }
        if std::mem::take(&mut self.is_damaged) {
            let path = self.dir.path().display();
            warn!("the data directory {path} was deleted or replaced: made it again, with the unsent results");
        }
        Ok(())
    }

    /// Fails if a result is neither in NATS nor on the disk. The directory stays locked.
    pub fn close(mut self) -> (DataDir, Result<(), Error>) {
        let saved = if self.files.is_empty() { Ok(()) } else { self.tend() };
        (self.dir, saved)
    }

    fn path(&self, file: u64) -> PathBuf {
        self.folder.join(format!("{file:012}.jsonl"))
    }
}

fn json_line(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("results are plain JSON");
    line.push(b'\n');
    line
}

fn make_instance_folder(folder: &Path) -> Result<(), Error> {
    create_folder(folder)?;
    folder.ancestors().skip(1).take(3).try_for_each(sync_folder)
}

fn write_file(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    let folder = path.parent().expect("it is in an instance's folder");
    if !folder.is_dir() {
        make_instance_folder(folder)?;
    }
    let written = File::create(path).and_then(|mut file| file.write_all(bytes).and_then(|()| file.sync_data()));
    written.map_err(Error::disk(path))?;
    sync_folder(folder)
}

fn read_folder(folder: &Path, files: &mut BTreeMap<PathBuf, Kept>) -> Result<Predecessor, Error> {
    let mut results = Vec::new();
    for path in list(folder)?.into_iter().filter(|path| is_result_file(path)) {
        let bytes = read_file(&path, &mut results)?;
        files.insert(path, Kept { bytes, is_written: true });
    }
    Ok(Predecessor { instance: instance_of(folder).unwrap_or_default().into(), results })
}

/// Adds the file's results, and returns its bytes.
fn read_file(path: &Path, results: &mut Vec<SavedResult>) -> Result<Vec<u8>, Error> {
    let bytes = fs::read(path).map_err(Error::disk(path))?;
    for (index, line) in BufRead::split(&bytes[..], b'\n').enumerate() {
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
    Ok(bytes)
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

fn sync_folder(path: &Path) -> Result<(), Error> {
    // Windows cannot open a folder so, and its file systems journal their names.
    if cfg!(windows) {
        return Ok(());
    }
    File::open(path).and_then(|folder| folder.sync_all()).map_err(Error::disk(path))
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
        let report = Report {
            attempt,
            nonce: 1,
            outcome,
            message,
            after_ms: None,
            shard_ignored: false,
            output: Some("[1]".into()),
            output_bytes: None,
        };
        SavedResult { callback: "jetjob.callback.billing.0".into(), report }
    }

    fn open(path: &Path, cluster: Uuid, instance: &str) -> Result<(Store, Vec<Predecessor>), Error> {
        Store::open(DataDir::lock(path)?, "billing", cluster, instance)
    }

    /// The store of an instance that has saved these results.
    fn saved(path: &Path, instance: &str, results: &[SavedResult]) -> Store {
        let (mut store, _) = open(path, CLUSTER, instance).unwrap();
        store.keep(0, results);
        store.tend().unwrap();
        store
    }

    fn left_by(path: &Path, instance: &str) -> Vec<SavedResult> {
        let (_, predecessors) = open(path, CLUSTER, "reader").unwrap();
        predecessors.into_iter().filter(|found| found.instance == instance).flat_map(|found| found.results).collect()
    }

    #[test]
    fn a_file_torn_at_any_byte_gives_its_whole_lines() {
        let folder = tempfile::tempdir().unwrap();
        let results = [result(1), result(2)];
        let store = saved(folder.path(), "old", &results);
        let bytes = fs::read(store.path(0)).unwrap();
        for length in 0..=bytes.len() {
            fs::write(store.path(0), &bytes[..length]).unwrap();
            let lines = bytes.iter().take(length + 1).filter(|byte| **byte == b'\n').count();
            let mut read = Vec::new();
            read_file(&store.path(0), &mut read).unwrap();
            assert_eq!(read, results[..lines.saturating_sub(1)], "cut at {length}");
        }
    }

    #[test]
    fn results_for_another_cluster_are_left_alone() {
        let folder = tempfile::tempdir().unwrap();
        saved(folder.path(), "old", &[result(1)]);
        let (mut elsewhere, predecessors) = open(folder.path(), Uuid::from_u128(2), "moved").unwrap();
        assert_eq!(predecessors, []);
        elsewhere.forget_predecessors().unwrap();
        drop(elsewhere);
        assert_eq!(left_by(folder.path(), "old"), [result(1)]);
    }

    #[test]
    fn a_newer_file_is_refused_by_name() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(saved(folder.path(), "old", &[]).path(0), "{\"format\":2}\n").unwrap();
        let refused = open(folder.path(), CLUSTER, "new").err().unwrap();
        assert!(matches!(refused, Error::NewerFile { format: 2, .. }), "{refused}");
    }

    #[test]
    fn whatever_is_deleted_is_made_again() {
        let own = format!("results/billing.{CLUSTER}/new/000000000000.jsonl");
        for deleted in ["", "results", "executor.lock", &own] {
            let folder = tempfile::tempdir().unwrap();
            saved(folder.path(), "old", &[result(1)]);
            let mut store = saved(folder.path(), "new", &[result(2)]);
            let path = folder.path().join(deleted);
            fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path)).unwrap();
            store.tend().unwrap();
            assert!(matches!(DataDir::lock(folder.path()), Err(Error::DataDirTaken(_))), "{deleted}");
            drop(store);
            assert_eq!(["old", "new"].map(|instance| left_by(folder.path(), instance)), [[result(1)], [result(2)]]);
        }
    }

    #[test]
    fn nothing_is_written_under_the_lock_of_another_executor() {
        let folder = tempfile::tempdir().unwrap();
        let mut store = saved(folder.path(), "old", &[result(1)]);
        fs::remove_dir_all(&folder).unwrap();
        let other = DataDir::lock(folder.path()).unwrap();
        assert!(matches!(store.tend(), Err(Error::DataDirTaken(_))));
        assert!(!folder.path().join("results").exists());
        drop(other);
        store.close().1.unwrap();
        assert_eq!(left_by(folder.path(), "old"), [result(1)]);
    }
}
