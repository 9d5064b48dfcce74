use std::fmt;
use std::io::ErrorKind;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use tokio::process::Command;
use tokio::time::{sleep, timeout};

const ANSWER_TIMEOUT: Duration = Duration::from_secs(30);

/// Major, minor and patch. A pre-release counts as its release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32, pub u32);

impl Version {
    /// Earlier servers can lose whole streams when they are killed.
    pub const OLDEST: Self = Self(2, 10, 23);

    /// The version that is installed when none is found.
    pub fn pinned() -> Self {
        Self::parse(include_str!("../../../nats/VERSION")).expect("nats/VERSION holds a version")
    }

    fn parse(text: &str) -> Option<Self> {
        let mut numbers = text.trim().split(['.', '-', '+']).map(|number| number.parse().ok());
        Some(Self(numbers.next()??, numbers.next()??, numbers.next()??))
    }

    /// Asks a program for its version, or says why it will not do as a server.
    pub(crate) async fn of_usable(program: &Path) -> Result<Self, String> {
        let mut command = Command::new(program);
        command.arg("--version").stdin(Stdio::null()).kill_on_drop(true);
        let run = async {
            loop {
                match command.output().await {
                    // A child that another thread is starting can briefly hold a new file open for writing.
                    Err(cause) if cause.kind() == ErrorKind::ExecutableFileBusy => {
                        sleep(Duration::from_millis(10)).await
                    }
                    outcome => break outcome,
                }
            }
        };
        let output = timeout(ANSWER_TIMEOUT, run)
            .await
            .map_err(|_| format!("{program:?} does not answer --version"))?
            .map_err(|cause| format!("{program:?} cannot be run: {cause}"))?;
        match String::from_utf8_lossy(&output.stdout).strip_prefix("nats-server: v").and_then(Self::parse) {
            Some(version) if version >= Self::OLDEST => Ok(version),
            Some(version) => Err(format!("{program:?} is version {version}, older than {}", Self::OLDEST)),
            None => Err(format!("{program:?} does not answer --version as nats-server does")),
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}
