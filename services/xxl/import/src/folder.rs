//! The files of an import: `APP/NAME.yaml` for each job, and `report.md`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use jetjob_job::Job;
use jetjob_protocol::JobKey;

use crate::convert::Import;
use crate::mark::Mark;
use crate::report;

/// The file of a job that came from XXL-JOB. People may have edited, renamed or moved it.
pub struct JobFile {
    pub key: JobKey,
    pub was_running: bool,
    pub paused: bool,
    path: PathBuf,
    text: String,
}

#[derive(Default)]
pub struct Folder {
    /// By the job's ID in XXL-JOB.
    pub files: BTreeMap<i64, JobFile>,
}

/// What became of the files.
#[derive(Default)]
pub struct Saved {
    pub written: usize,
    pub unchanged: usize,
    /// Jobs that are jetjob's now, so XXL-JOB has no more say in them.
    pub resumed: usize,
    /// A line for each file that does not match XXL-JOB, and was left as it is.
    pub conflicts: Vec<String>,
    /// A line for each job whose file went to another app.
    pub moves: Vec<String>,
    pub report: PathBuf,
}

impl Folder {
    /// Adds a file, or those in and below a directory, except hidden ones as `apply` does.
    pub fn add(&mut self, path: &Path, read_job: &impl Fn(&Path) -> Result<Job>) -> Result<()> {
        let unreadable = || format!("cannot read {}", path.display());
        if !path.is_dir() {
            return self.add_file(path, fs::read_to_string(path).with_context(unreadable)?, read_job);
        }
        for entry in fs::read_dir(path).with_context(unreadable)? {
            let entry = entry.with_context(unreadable)?;
            let is_yaml = entry.path().extension().is_some_and(|extension| {
                extension.eq_ignore_ascii_case("yaml") || extension.eq_ignore_ascii_case("yml")
            });
            if !entry.file_name().as_encoded_bytes().starts_with(b".") && (is_yaml || entry.file_type()?.is_dir()) {
                self.add(&entry.path(), read_job)?;
            }
        }
        Ok(())
    }

    fn add_file(&mut self, path: &Path, text: String, read_job: &impl Fn(&Path) -> Result<Job>) -> Result<()> {
        let Some(Mark { id, was_running }) = text.lines().find_map(Mark::read) else { return Ok(()) };
        let job = read_job(path)?;
        let file = JobFile { key: job.key()?, was_running, paused: job.paused, path: path.into(), text };
        match self.files.insert(id, file) {
            Some(other) if other.path != path => {
                bail!("both {} and {} are XXL-JOB's job {id}", other.path.display(), path.display())
            }
            _ => Ok(()),
        }
    }

    /// Replaces a job's file only with `overwrite`, and never once the job has been resumed.
    pub fn save(
        &self,
        import: &Import,
        directory: &Path,
        overwrite: bool,
        to_yaml: impl Fn(&Job) -> Result<String>,
    ) -> Result<Saved> {
        let mut saved = Saved { report: directory.join("report.md"), ..Saved::default() };
        let is_foreign = fs::read(&saved.report).is_ok_and(|text| !text.starts_with(report::TITLE.as_bytes()));
        ensure!(!is_foreign, "{} is not the report of an import: move it away", saved.report.display());
        for (id, imported) in &import.jobs {
            let (old, mark) = (self.files.get(id), Mark { id: *id, was_running: imported.was_running }.line(true));
            let text = format!("{}{mark}\n", to_yaml(&Job { paused: false, ..imported.job.clone() })?);
            let new_path = || directory.join(imported.key.app()).join(format!("{}.yaml", imported.key.name()));
            // An app is cut over by its directory, so a job that has changed groups must change that too.
            let moved = old.filter(|old| old.key.app() != imported.key.app() && old.path != new_path());
            let path = old.filter(|_| moved.is_none()).map_or_else(new_path, |old| old.path.clone());
            match old {
                Some(old) if !old.paused => saved.resumed += 1,
                Some(old) if old.text.lines().eq(text.lines()) => saved.unchanged += 1,
                Some(old) if !overwrite => {
                    let cause = match old.was_running && !imported.was_running {
                        true => "was running, and is stopped now",
                        false => "differs from it",
                    };
                    saved.conflicts.push(format!("{}: XXL-JOB's job {id} {cause}", old.path.display()));
                }
                _ if (old.is_none() || moved.is_some()) && path.exists() => {
                    saved.conflicts.push(format!("{}: is in the way of XXL-JOB's job {id}", path.display()));
                }
                _ => {
                    if let Some(JobFile { path: left, key, .. }) = moved {
                        fs::remove_file(left).with_context(|| format!("cannot remove {}", left.display()))?;
                        saved.moves.push(format!("{key} is now {}; if it was applied, delete it", imported.key));
                    }
                    replace(&path, &text)?;
                    saved.written += 1;
                }
            }
        }
        for (id, old) in self.files.iter().filter(|(id, old)| old.paused && !import.jobs.contains_key(id)) {
            saved
                .conflicts
                .push(format!("{}: XXL-JOB's job {id} is gone; delete the file and the job", old.path.display()));
        }
        replace(&saved.report, &report::write(import))?;
        Ok(saved)
    }
}

impl JobFile {
    /// Changes that one line, so that applying the file again does not undo a cut-over or a rollback.
    pub fn set_paused(&self, paused: bool) -> Result<()> {
        let edit = |line: &str| match Mark::read(line) {
            Some(mark) => mark.line(paused) + &line[line.trim_end().len()..],
            None => line.into(),
        };
        match paused == self.paused {
            true => Ok(()),
            false => replace(&self.path, &self.text.split_inclusive('\n').map(edit).collect::<String>()),
        }
    }
}

/// A file that was cut off could be a job without its `paused`.
fn replace(path: &Path, text: &str) -> Result<()> {
    let unfinished = path.with_extension("unfinished");
    let write = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        fs::write(&unfinished, text)?;
        if let Ok(old) = fs::metadata(path) {
            fs::set_permissions(&unfinished, old.permissions())?;
        }
        fs::rename(&unfinished, path)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
