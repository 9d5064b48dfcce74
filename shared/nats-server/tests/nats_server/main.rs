mod config;
mod find;
mod release;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use jetjob_nats_server::{FindError, Search, Server};
use tempfile::TempDir;

/// A machine with nothing installed, and nowhere to download from.
struct Machine {
    search: Search,
    reports: Mutex<Vec<String>>,
    dir: TempDir,
}

impl Machine {
    fn new() -> Self {
        let dir = TempDir::new().unwrap();
        let path = vec![dir.path().join("bin"), dir.path().join("later")];
        let search =
            Search { named: None, path, cache_dir: Some(dir.path().join("my cache")), download_url: "none".into() };
        Self { search, reports: Mutex::default(), dir }
    }

    fn install(&self, name: &str, script: &str) -> PathBuf {
        let path = self.dir.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        // Written by a child: a file that this process holds open could be busy when it is run.
        let mut write = std::process::Command::new("sh");
        assert!(write.args(["-c", r#"printf %s "$1" > "$0""#]).arg(&path).arg(script).status().unwrap().success());
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    async fn find(&self) -> Result<Server, FindError> {
        self.search.find(|line| self.reports.lock().unwrap().push(line.into())).await
    }

    fn reported(&self, text: &str) -> usize {
        self.reports.lock().unwrap().iter().filter(|line| line.contains(text)).count()
    }

    /// The names in the cache's directory for the pinned version.
    fn cached(&self) -> Vec<String> {
        let only = fs::read_dir(self.search.cache_dir.as_ref().unwrap()).unwrap().next().unwrap().unwrap();
        names_in(&only.path())
    }
}

fn names_in(dir: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// Stands in for a server that is only asked for its version.
fn server_script(version: impl std::fmt::Display) -> String {
    format!("#!/bin/sh\necho nats-server: v{version}\n")
}
