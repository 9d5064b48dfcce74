//! Keeps reading within the folder that was given.
//!
//! The files may come from a pull request. What is read gets printed, in a plan or in a mistake, so neither a path
//! nor a link in them may lead to the secrets of the machine that reads them.

use std::path::{Path, PathBuf};
use std::{fs, io};

/// Where a shell's `<(command)` and standard input have their names.
const STREAM_FOLDERS: [&str; 3] = ["/dev", "/dev/fd", "/proc/self/fd"];

/// The path with its links resolved, if that is under `folder` and not hidden there, as `.git` and `.env` are.
pub fn resolve(path: &Path, folder: &Path) -> io::Result<PathBuf> {
    let (real, root) = (fs::canonicalize(path)?, fs::canonicalize(folder)?);
    // A Kubernetes volume links its files into a folder such as `..data`.
    let is_hidden = |name: &[u8]| name.starts_with(b".") && !name.starts_with(b"..");
    let cause = match real.strip_prefix(&root) {
        Ok(inside) if !inside.iter().any(|name| is_hidden(name.as_encoded_bytes())) => return Ok(real),
        Ok(_) => "it leads to a hidden file or folder, which may hold secrets: rename that".into(),
        Err(_) => format!("it leads out of {}, and only files under that folder are read", root.display()),
    };
    Err(io::Error::other(cause))
}

/// Refuses a link that leads out of `folder`.
pub fn check_link(path: &Path, folder: &Path) -> io::Result<()> {
    // With a slash at its end, a link would be followed.
    if path.components().as_path().is_symlink() { resolve(path, folder).map(drop) } else { Ok(()) }
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."))
}

pub fn is_stream(path: &Path) -> bool {
    !path.is_dir() && STREAM_FOLDERS.iter().any(|folder| folder_of(path) == Path::new(folder))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::super::Batch;
    use super::*;

    const SECRET: &str = "s3cret";

    /// Reads `given` in a tree where `jobs/app/a.yaml` names `script`, and `link` leads to `target`.
    fn read(given: &str, script: &str, (link, target): (&str, &str)) -> Result<String, String> {
        let directory = tempfile::tempdir().unwrap();
        let root = directory.path().join("checkout");
        let script = script.replace("ROOT", root.to_str().unwrap());
        let job = format!("{{app: x, name: a, script: {{language: shell, file: {script}}}}}");
        let secret = format!("{SECRET}: {SECRET}");
        for (name, text) in [
            ("jobs/app/a.yaml", &*job),
            ("jobs/app/own.sh", "own"),
            ("jobs/app/..data/mounted.sh", "mounted"),
            ("jobs/common.sh", "common"),
            ("jobs/.git/config", &secret),
            ("jobs-private/key", &secret),
            ("../home/key.json", &secret),
        ] {
            fs::create_dir_all(folder_of(&root.join(name))).unwrap();
            fs::write(root.join(name), text).unwrap();
        }
        symlink(target, root.join(link)).unwrap();
        let mut batch = Batch::default();
        batch.add_path(&root.join(given));
        match &batch.mistakes[..] {
            [] => Ok(batch.jobs.remove(0).job.script.unwrap().source),
            mistakes => Err(format!("{mistakes:?}")),
        }
    }

    const NO_LINK: (&str, &str) = ("unused", ".");

    #[test]
    fn whatever_is_under_the_folder_is_read() {
        for (given, script, link, source) in [
            ("jobs", "../common.sh", NO_LINK, "common"),
            ("jobs", "ROOT/jobs/common.sh", NO_LINK, "common"),
            ("jobs", "x.sh", ("jobs/app/x.sh", "../common.sh"), "common"),
            ("jobs/app/a.yaml", "own.sh", NO_LINK, "own"),
            ("jobs/app", "x.sh", ("jobs/app/x.sh", "..data/mounted.sh"), "mounted"),
            ("current", "own.sh", ("current", "jobs"), "own"),
        ] {
            assert_eq!(read(given, script, link).as_deref(), Ok(source), "{given}, {script}");
        }
    }

    #[test]
    fn no_path_or_link_leads_to_a_secret() {
        for (given, script, link, cause) in [
            ("jobs", "../../jobs-private/key", NO_LINK, "leads out of"),
            ("jobs", "ROOT/jobs-private/key", NO_LINK, "leads out of"),
            ("jobs", "x.sh", ("jobs/app/x.sh", "../../jobs-private/key"), "leads out of"),
            ("jobs", "up/key", ("jobs/app/up", "../../jobs-private"), "leads out of"),
            ("jobs", "../.git/config", NO_LINK, "hidden"),
            ("jobs", "own.sh", ("jobs/b.yaml", "../jobs-private/key"), "leads out of"),
            ("jobs", "own.sh", ("jobs/b.yaml", ".git/config"), "hidden"),
            ("jobs/app/a.yaml", "../common.sh", NO_LINK, "leads out of"),
            ("jobs/b.yaml", "own.sh", ("jobs/b.yaml", "../jobs-private/key"), "leads out of"),
            ("more", "own.sh", ("more", "../home"), "leads out of"),
            ("more/", "own.sh", ("more", "../home"), "leads out of"),
        ] {
            let found = read(given, script, link).unwrap_err();
            assert!(found.contains(cause) && !found.contains(SECRET), "{given}, {script}, {link:?}: {found}");
        }
    }

    #[test]
    fn standard_input_reaches_only_the_working_directory() {
        let mistakes = |script: &str| {
            let job = format!("{{app: x, name: a, script: {{language: shell, file: {script}}}}}");
            let mut batch = Batch::default();
            batch.add_file("standard input", Ok(job.as_bytes()));
            format!("{:?}", batch.mistakes)
        };
        assert_eq!(mistakes("Cargo.toml"), "[]");
        assert!(mistakes("../../Cargo.toml").contains("leads out of"));
    }
}
