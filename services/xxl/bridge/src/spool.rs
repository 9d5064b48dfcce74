//! Results that wait on disk while NATS is away. Executors have been told that they arrived.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use jetjob_protocol::Timestamp;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};
use tracing::warn;
use uuid::Uuid;

use crate::Throttle;
use crate::results::{self, Received};
use crate::store::{Store, read_versioned, versioned};

const MOST_FILES: usize = 10_000;
const MOST_BYTES: u64 = 256 << 20;
const DELIVER_EVERY: Duration = Duration::from_millis(250);
const FILE_WITHIN: Duration = Duration::from_secs(60);

#[derive(Serialize, Deserialize)]
struct Batch {
    results: Vec<Received>,
}

pub struct Spool {
    root: PathBuf,
}

impl Spool {
    pub fn open(root: PathBuf) -> anyhow::Result<Self> {
        ensure!(!root.as_os_str().is_empty(), "--data-dir must not be empty");
        let spool = Self { root };
        let writable = fs::create_dir_all(spool.dir()).and_then(|()| NamedTempFile::new_in(spool.dir()));
        writable.with_context(|| format!("cannot use {}", spool.root.display()))?;
        Ok(spool)
    }

    fn dir(&self) -> PathBuf {
        self.root.join("xxl-results")
    }

    /// Sets aside the results of another cluster, which this one would take for repeats and drop.
    pub fn keep_to(&self, cluster: Uuid) -> anyhow::Result<()> {
        let mark = self.root.join("xxl-cluster");
        let earlier = fs::read_to_string(&mark).ok().and_then(|text| text.parse::<Uuid>().ok());
        let move_files = |from: &Path, to: &Path| {
            files(from)?.iter().try_for_each(|(file, _)| {
                fs::create_dir_all(to).and_then(|()| fs::rename(file, to.join(file.file_name().unwrap_or_default())))
            })
        };
        let aside = |cluster| self.root.join(format!("xxl-results.{cluster}"));
        let swap = || {
            if let Some(other) = earlier.filter(|earlier| *earlier != cluster) {
                move_files(&self.dir(), &aside(other))?;
            }
            fs::write(&mark, cluster.to_string())?;
            if aside(cluster).exists() { move_files(&aside(cluster), &self.dir()) } else { Ok(()) }
        };
        swap().with_context(|| format!("cannot use {}", self.root.display()))
    }

    pub async fn save(&self, results: Vec<Received>) -> io::Result<()> {
        let dir = self.dir();
        let write = move || {
            let waiting = files(&dir)?;
            if waiting.len() >= MOST_FILES || waiting.iter().map(|(_, bytes)| bytes).sum::<u64>() >= MOST_BYTES {
                return Err(io::Error::other("too many results wait for NATS already"));
            }
            let mut file = NamedTempFile::new_in(&dir)?;
            file.write_all(&versioned(&Batch { results }))?;
            file.as_file().sync_all()?;
            file.persist(dir.join(format!("{}-{}.json", Timestamp::now().0, Uuid::new_v4().simple())))?;
            File::open(dir)?.sync_all()
        };
        spawn_blocking(write).await?
    }

    pub async fn deliver(&self, store: &Store) {
        let complaints = Throttle::default();
        loop {
            if store.connection().is_some()
                && let Err(cause) = self.deliver_all(store).await
                && complaints.is_due()
            {
                warn!("results wait in {}: {cause:#}", self.dir().display());
            }
            sleep(DELIVER_EVERY).await;
        }
    }

    /// A file that cannot be delivered stays, and does not hold up the others.
    async fn deliver_all(&self, store: &Store) -> anyhow::Result<()> {
        let (dir, mut outcome) = (self.dir(), Ok(()));
        for (file, _) in spawn_blocking(move || files(&dir)).await?? {
            outcome = outcome.and(deliver_file(store, &file).await);
        }
        outcome
    }
}

async fn deliver_file(store: &Store, file: &Path) -> anyhow::Result<()> {
    let Batch { results } = read_versioned(file.display(), &tokio::fs::read(file).await?)?;
    if results::store_all(store, results, Instant::now() + FILE_WITHIN).await.is_empty() {
        tokio::fs::remove_file(file).await?;
    }
    Ok(())
}

/// Oldest first, each with its size.
fn files(dir: &Path) -> io::Result<Vec<(PathBuf, u64)>> {
    let sized = |entry: fs::DirEntry| Some((entry.path(), entry.metadata().ok()?.len()));
    let mut files: Vec<_> = fs::read_dir(dir)?.flatten().filter_map(sized).collect();
    files.retain(|(file, _)| file.extension().is_some_and(|extension| extension == "json"));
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
        spool.save(vec![Received { log_id: 7, ending: Ending::NotStarted }]).await.unwrap();
        for (cluster, waiting) in [(ours, 1), (ours, 1), (other, 0), (ours, 1)] {
            spool.keep_to(cluster).unwrap();
            assert_eq!(files(&spool.dir()).unwrap().len(), waiting);
        }
    }
}
