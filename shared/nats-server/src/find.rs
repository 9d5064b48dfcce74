//! Looks for a usable nats-server, and installs one if there is none.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fmt, io};

use crate::release::{self, PROGRAM};
use crate::{Version, go};

const RELEASES: &str = "https://github.com/nats-io/nats-server/releases/download";
const STAGING_PREFIX: &str = "staging-";

/// A nats-server program that runs and is new enough.
#[derive(Clone, Debug)]
pub struct Server {
    /// Absolute.
    pub path: PathBuf,
    pub version: Version,
    pub source: Source,
}

/// The places where a server is sought, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Variable,
    Path,
    Cache,
    GoInstall,
    Release,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Variable => "NATS_SERVER",
            Self::Path => "PATH",
            Self::Cache => "jetjob's cache",
            Self::GoInstall => "go install",
            Self::Release => "the official release",
        })
    }
}

/// Says why each source failed, and what to install.
#[derive(Debug, thiserror::Error)]
#[error(
    "no usable nats-server was found:\n{}Install nats-server {} or later \
     (https://github.com/nats-io/nats-server/releases) and put it on PATH or name it in NATS_SERVER. \
     Or install Go, with which jetjob builds it.",
    failures.iter().map(|(source, cause)| format!("  {source}: {cause}\n")).collect::<String>(),
    Version::OLDEST
)]
pub struct FindError {
    failures: Vec<(Source, String)>,
}

/// Finds a server where the environment says, installing one if need be. `report` gets lines for the user.
pub async fn find(report: impl Fn(&str)) -> Result<Server, FindError> {
    Search::from_env().find(report).await
}

/// Where to look.
#[derive(Clone, Debug)]
pub struct Search {
    /// `NATS_SERVER`: a path, or a name on `path`.
    pub named: Option<PathBuf>,
    /// `PATH`, for nats-server and Go.
    pub path: Vec<PathBuf>,
    /// `JETJOB_CACHE_DIR`, or `jetjob` in the user's cache directory.
    pub cache_dir: Option<PathBuf>,
    /// `JETJOB_NATS_DOWNLOAD_URL`. A release's files are under `<this>/v<version>/`.
    pub download_url: String,
}

impl Search {
    /// An empty variable counts as unset.
    pub fn from_env() -> Self {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let path = variable("PATH").unwrap_or_default();
        Self {
            named: variable("NATS_SERVER").map(PathBuf::from),
            path: env::split_paths(&path).filter(|dir| !dir.as_os_str().is_empty()).collect(),
            cache_dir: variable("JETJOB_CACHE_DIR")
                .map(PathBuf::from)
                .or_else(|| Some(dirs::cache_dir()?.join("jetjob"))),
            download_url: variable("JETJOB_NATS_DOWNLOAD_URL")
                .map_or(RELEASES.into(), |url| url.to_string_lossy().into()),
        }
    }

    pub async fn find(&self, report: impl Fn(&str)) -> Result<Server, FindError> {
        let mut failures = Vec::new();
        for source in [Source::Variable, Source::Path, Source::Cache, Source::GoInstall, Source::Release] {
            match self.try_source(source, &report).await {
                Ok(server) => {
                    let Server { path, version, source } = &server;
                    report(&format!("using nats-server {version} from {source}: {}", path.display()));
                    return Ok(server);
                }
                Err(Miss::Absent(cause)) => failures.push((source, cause)),
                Err(Miss::Failed(cause)) => {
                    report(&format!("cannot use nats-server from {source}: {cause}"));
                    failures.push((source, cause));
                }
            }
        }
        Err(FindError { failures })
    }

    async fn try_source(&self, source: Source, report: &impl Fn(&str)) -> Result<Server, Miss> {
        match source {
            Source::Variable => {
                let named = self.named.as_deref().ok_or(Miss::Absent("not set".into()))?;
                let is_bare_name = named.components().count() == 1;
                let on_path = self.programs(named).next().filter(|_| is_bare_name);
                usable(on_path.as_deref().unwrap_or(named), source).await
            }
            Source::Path => {
                let mut miss = Miss::Absent("no nats-server there".into());
                for program in self.programs(Path::new(PROGRAM)).collect::<Vec<_>>() {
                    match usable(&program, source).await {
                        Ok(server) => return Ok(server),
                        Err(failure) => miss = failure,
                    }
                }
                Err(miss)
            }
            Source::Cache => match self.cache()?.join(PROGRAM) {
                program if program.exists() => usable(&program, source).await,
                program => Err(Miss::Absent(format!("{program:?} does not exist"))),
            },
            Source::GoInstall => {
                let go = self.programs(Path::new("go")).next().ok_or(Miss::Absent("Go is not on PATH".into()))?;
                self.install(source, report, |dir| go::install(&go, dir, report)).await
            }
            Source::Release => {
                self.install(source, report, |dir| release::install(&self.download_url, dir, report)).await
            }
        }
    }

    fn programs(&self, name: &Path) -> impl Iterator<Item = PathBuf> {
        let candidates = self.path.iter().filter_map(move |dir| std::path::absolute(dir.join(name)).ok());
        candidates
            .filter(|path| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0))
    }

    fn cache(&self) -> Result<PathBuf, Miss> {
        let root = self.cache_dir.as_deref().and_then(|dir| std::path::absolute(dir).ok());
        let root = root.ok_or(Miss::Absent("this user has no cache directory; set JETJOB_CACHE_DIR".into()))?;
        Ok(root.join(format!("{PROGRAM}-{}", Version::pinned())))
    }

    /// Has `make` put the program into a directory of its own, and moves it into the cache once it is
    /// known to run. So the cache never holds half a program, and readers need no lock.
    async fn install<F: Future<Output = Result<(), String>>>(
        &self,
        source: Source,
        report: &impl Fn(&str),
        make: impl FnOnce(PathBuf) -> F,
    ) -> Result<Server, Miss> {
        let cache = self.cache()?;
        let unwritable = |cause| Miss::Failed(format!("cannot write to {cache:?} ({cause}); set JETJOB_CACHE_DIR"));
        let _lock = lock(&cache, report).await.map_err(unwritable)?;
        let path = cache.join(PROGRAM);
        if let Ok(installed_meanwhile) = usable(&path, Source::Cache).await {
            return Ok(installed_meanwhile);
        }
        remove_abandoned_staging(&cache);
        let staging = tempfile::TempDir::with_prefix_in(STAGING_PREFIX, &cache).map_err(unwritable)?;
        make(staging.path().into()).await.map_err(Miss::Failed)?;
        let staged = usable(&staging.path().join(PROGRAM), source).await?;
        File::open(&staged.path).and_then(|file| file.sync_all()).map_err(unwritable)?;
        fs::rename(&staged.path, &path).map_err(unwritable)?;
        Ok(Server { path, ..staged })
    }
}

enum Miss {
    /// Ordinary, and worth telling only if every source fails.
    Absent(String),
    Failed(String),
}

async fn usable(program: &Path, source: Source) -> Result<Server, Miss> {
    let path = std::path::absolute(program).map_err(|cause| Miss::Failed(format!("{program:?}: {cause}")))?;
    let version = Version::of_usable(&path).await.map_err(Miss::Failed)?;
    Ok(Server { path, version, source })
}

/// Polls, so that the caller can give up at any time.
async fn lock(cache: &Path, report: &impl Fn(&str)) -> io::Result<File> {
    fs::create_dir_all(cache)?;
    let file = File::create(cache.join("lock"))?;
    let mut told = false;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(cause)) => return Err(cause),
            Err(TryLockError::WouldBlock) if told => {}
            Err(TryLockError::WouldBlock) => {
                report("waiting for another process that is installing nats-server");
                told = true;
            }
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

fn remove_abandoned_staging(cache: &Path) {
    for entry in fs::read_dir(cache).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(STAGING_PREFIX) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
