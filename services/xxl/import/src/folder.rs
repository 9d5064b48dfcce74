//! The files of an import: `APP/NAME.yaml` for each job, and `report.md`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use jetjob_job::{Job, Shadow};
use jetjob_protocol::JobKey;

use crate::mark::Mark;

/// The file of a job that came from XXL-JOB. People may have edited, renamed or moved it.
pub struct JobFile {
    pub key: JobKey,
    pub was_running: bool,
    pub paused: bool,
    pub shadow: Option<Shadow>,
    pub(crate) path: PathBuf,
    pub(crate) text: String,
}

#[derive(Default)]
pub struct Folder {
    /// By the job's ID in XXL-JOB.
    pub files: BTreeMap<i64, JobFile>,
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
        let shadow = job.shadow.as_deref().copied();
        let file = JobFile { key: job.key()?, was_running, paused: job.paused, shadow, path: path.into(), text };
        match self.files.insert(id, file) {
            Some(other) if other.path != path => {
                bail!("both {} and {} are XXL-JOB's job {id}", other.path.display(), path.display())
            }
            _ => Ok(()),
        }
    }
}

impl JobFile {
    /// Whether jetjob runs it now, or will.
    pub fn has_moved(&self) -> bool {
        !self.paused && self.shadow.is_none_or(Shadow::ends)
    }

    /// Changes that one field, so that applying the file again does not undo a cut-over or a rollback.
    pub fn set_shadow(&self, shadow: Shadow) -> Result<()> {
        let (mut text, mut is_in_field) = (String::new(), false);
        for line in self.text.split_inclusive('\n') {
            let key = line.split(':').next().unwrap_or_default().trim_end();
            is_in_field = key.eq_ignore_ascii_case("shadow") || is_in_field && line.starts_with([' ', '\t']);
            if Mark::read(line).is_some() {
                let end = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
                text += &format!("shadow: {}{end}", serde_json::to_string(&shadow)?);
            }
            text += if is_in_field { "" } else { line };
        }
        replace(&self.path, &text)
    }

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
pub fn replace(path: &Path, text: &str) -> Result<()> {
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
