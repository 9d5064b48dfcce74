//! Results that wait on disk while NATS is away. Executors have been told that they arrived.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use jetjob_protocol::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};
use tracing::warn;
use uuid::Uuid;

use crate::results::{self, Received};
use crate::store::{Store, read_versioned, versioned};
use crate::throttle::Throttle;

const MOST_FILES: usize = 10_000;
const MOST_BYTES: usize = 256 << 20;
const DELIVER_EVERY: Duration = Duration::from_millis(250);
const TEND_EVERY: Duration = Duration::from_secs(1);
const FILE_WITHIN: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
struct Batch {
    results: Vec<Received>,
}

pub struct Spool {
    root: PathBuf,
    folder: Arc<Mutex<Folder>>,
}

/// The files that wait, with a copy of each from which it is made again if the directory is deleted.
struct Folder {
    root: PathBuf,
    cluster: Option<Uuid>,
    files: BTreeMap<PathBuf, Vec<u8>>,
}

impl Spool {
    pub fn open(root: PathBuf) -> anyhow::Result<Self> {
        ensure!(!root.as_os_str().is_empty(), "--data-dir must not be empty");
        let mut folder = Folder { root: root.clone(), cluster: None, files: BTreeMap::new() };
        folder.cluster = fs::read_to_string(folder.mark()).ok().and_then(|text| text.parse().ok());
        let writable = fs::create_dir_all(folder.dir()).and_then(|()| NamedTempFile::new_in(folder.dir()));
        writable.and_then(|_| folder.tend()).with_context(|| format!("cannot use {}", root.display()))?;
        Ok(Self { root, folder: Arc::new(Mutex::new(folder)) })
    }

    /// Moves another cluster's results to a separate directory. This cluster has no records for them and would drop
    /// them.
    pub async fn keep_to(&self, cluster: Uuid) -> anyhow::Result<()> {
        let swapped = self.with_folder(move |folder| folder.keep_to(cluster)).await;
        swapped.with_context(|| format!("cannot use {}", self.root.display()))
    }

    pub async fn save(&self, results: Vec<Received>) -> io::Result<()> {
        self.with_folder(move |folder| folder.save(versioned(&Batch { results }).into())).await
    }

    /// Makes the directory again whenever it is deleted.
    pub async fn tend(&self) -> Infallible {
        let complaints = Throttle::default();
        loop {
            sleep(TEND_EVERY).await;
            if let Err(cause) = self.with_folder(Folder::tend).await
                && complaints.is_due()
            {
                warn!("cannot use {}: {cause}", self.root.display());
            }
        }
    }

    pub async fn deliver(&self, store: &Store) {
        let complaints = Throttle::default();
        loop {
            if store.connection().is_some()
                && let Err(cause) = self.deliver_all(store).await
                && complaints.is_due()
            {
                warn!("results wait in {}: {cause:#}", self.root.display());
            }
            sleep(DELIVER_EVERY).await;
        }
    }

    /// A file that cannot be delivered stays, and does not hold up the others.
    async fn deliver_all(&self, store: &Store) -> anyhow::Result<()> {
        let mut outcome = Ok(());
        for file in self.with_folder(|folder| Ok(folder.waiting())).await? {
            outcome = outcome.and(self.deliver_file(store, file).await);
        }
        outcome
    }

    async fn deliver_file(&self, store: &Store, file: PathBuf) -> anyhow::Result<()> {
        let path = file.clone();
        let read = move |folder: &mut Folder| folder.files.get(&path).cloned().map_or_else(|| fs::read(&path), Ok);
        let Batch { results } = read_versioned(file.display(), &self.with_folder(read).await?)?;
        if results::store_all(store, results, Instant::now() + FILE_WITHIN).await.is_empty() {
            self.with_folder(move |folder| folder.remove(&file)).await?;
        }
        Ok(())
    }

    async fn with_folder<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Folder) -> io::Result<T> + Send + 'static,
    ) -> io::Result<T> {
        let folder = self.folder.clone();
        spawn_blocking(move || work(&mut folder.lock())).await?
    }
}

impl Folder {
    fn dir(&self) -> PathBuf {
        self.root.join("xxl-results")
    }

    fn mark(&self) -> PathBuf {
        self.root.join("xxl-cluster")
    }

    /// Oldest first. What is in memory is delivered even while the disk fails.
    fn waiting(&self) -> BTreeSet<PathBuf> {
        files(&self.dir()).into_iter().flatten().chain(self.files.keys().cloned()).collect()
    }

    /// Writes what the disk lacks, and reads what only the disk has.
    fn tend(&mut self) -> io::Result<()> {
        let mut is_damaged = !self.dir().is_dir();
        fs::create_dir_all(self.dir())?;
        if let Some(cluster) = self.cluster.filter(|_| !self.mark().exists()) {
            is_damaged = true;
            fs::write(self.mark(), cluster.to_string())?;
        }
        for (file, bytes) in self.files.iter().filter(|(file, _)| !file.exists()) {
            is_damaged = true;
            self.write(file, bytes)?;
        }
        if is_damaged {
            let root = self.root.display();
            warn!("the data directory {root} was deleted or replaced: made it again, with the unsent results");
        }
        // Skip a file that cannot be read. Delivery warns about it.
        let found = files(&self.dir())?.into_iter().filter(|file| !self.files.contains_key(file));
        let found: Vec<_> = found.filter_map(|file| fs::read(&file).ok().map(|bytes| (file, bytes))).collect();
        self.files.extend(found);
        Ok(())
    }

    fn keep_to(&mut self, cluster: Uuid) -> io::Result<()> {
        self.tend()?;
        let move_files = |from: &Path, to: &Path| {
            files(from)?.iter().try_for_each(|file| {
                fs::create_dir_all(to).and_then(|()| fs::rename(file, to.join(file.file_name().unwrap_or_default())))
            })
        };
        let aside = |cluster| self.root.join(format!("xxl-results.{cluster}"));
        if let Some(other) = self.cluster.filter(|earlier| *earlier != cluster) {
            move_files(&self.dir(), &aside(other))?;
            self.files.clear();
        }
        fs::write(self.mark(), cluster.to_string())?;
        if aside(cluster).exists() {
            move_files(&aside(cluster), &self.dir())?;
        }
        self.cluster = Some(cluster);
        self.tend()
    }

    fn save(&mut self, bytes: Vec<u8>) -> io::Result<()> {
        if self.files.len() >= MOST_FILES || self.files.values().map(Vec::len).sum::<usize>() >= MOST_BYTES {
            return Err(io::Error::other("too many results wait for NATS already"));
        }
        if !self.dir().is_dir() {
            self.tend()?;
        }
        let file = self.dir().join(format!("{}-{}.json", Timestamp::now().0, Uuid::new_v4().simple()));
        self.write(&file, &bytes)?;
        self.files.insert(file, bytes);
        Ok(())
    }

    fn remove(&mut self, file: &Path) -> io::Result<()> {
        self.files.remove(file);
        fs::remove_file(file).or_else(|cause| if cause.kind() == ErrorKind::NotFound { Ok(()) } else { Err(cause) })
    }

    fn write(&self, path: &Path, bytes: &[u8]) -> io::Result<()> {
        let mut file = NamedTempFile::new_in(self.dir())?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        File::open(self.dir())?.sync_all()
    }
}

/// Oldest first.
fn files(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files: Vec<_> = fs::read_dir(dir)?.flatten().map(|entry| entry.path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
    files.sort_unstable();
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::Ending;

    #[tokio::test]
    async fn results_wait_for_their_own_cluster() {
        let root = tempfile::tempdir().unwrap();
        let spool = Spool::open(root.path().into()).unwrap();
        let (ours, other) = (Uuid::new_v4(), Uuid::new_v4());
        spool.save(vec![Received { log_id: 7, ending: Ending::NotStarted, scope: Default::default() }]).await.unwrap();
        for (cluster, waiting) in [(ours, 1), (ours, 1), (other, 0), (ours, 1)] {
            spool.keep_to(cluster).await.unwrap();
            assert_eq!(files(&root.path().join("xxl-results")).unwrap().len(), waiting);
        }
    }

    #[tokio::test]
    async fn a_deleted_directory_is_made_again_with_its_results_and_its_cluster() {
        let (root, cluster) = (tempfile::tempdir().unwrap(), Uuid::new_v4());
        let result = |log_id| vec![Received { log_id, ending: Ending::NotStarted, scope: Default::default() }];
        let earlier = Spool::open(root.path().into()).unwrap();
        earlier.keep_to(cluster).await.unwrap();
        earlier.save(result(7)).await.unwrap();

        let spool = Spool::open(root.path().into()).unwrap();
        for log_id in [8, 9] {
            fs::remove_dir_all(&root).unwrap();
            spool.save(result(log_id)).await.unwrap();
        }
        let read = |file| read_versioned::<Batch>("", &fs::read(file).unwrap()).unwrap().results[0].log_id;
        let mut kept: Vec<_> = files(&root.path().join("xxl-results")).unwrap().into_iter().map(read).collect();
        kept.sort_unstable();
        assert_eq!(kept, [7, 8, 9]);
        assert_eq!(fs::read_to_string(root.path().join("xxl-cluster")).unwrap(), cluster.to_string());
    }
}
