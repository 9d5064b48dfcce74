//! Writes an import into a folder, and tells what became of each file.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jetjob_job::{Job, Shadow};

use crate::convert::Import;
use crate::folder::{Folder, JobFile, replace};
use crate::mark::Mark;
use crate::report;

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
            let (old, is_shadow) = (self.files.get(id), import.is_shadow && imported.was_running);
            let mark = Mark { id: *id, was_running: imported.was_running }.line(!is_shadow);
            let shadow = is_shadow.then(|| Box::new(Shadow::Always(true)));
            let text = format!("{}{mark}\n", to_yaml(&Job { paused: false, shadow, ..imported.job.clone() })?);
            let new_path = || directory.join(imported.key.app()).join(format!("{}.yaml", imported.key.name()));
            // An app is cut over by its directory, so a job that has changed groups must change that too.
            let moved = old.filter(|old| old.key.app() != imported.key.app() && old.path != new_path());
            let path = old.filter(|_| moved.is_none()).map_or_else(new_path, |old| old.path.clone());
            match old {
                Some(old) if old.has_moved() => saved.resumed += 1,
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
        for (id, old) in self.files.iter().filter(|(id, old)| !old.has_moved() && !import.jobs.contains_key(id)) {
            saved
                .conflicts
                .push(format!("{}: XXL-JOB's job {id} is gone; delete the file and the job", old.path.display()));
        }
        replace(&saved.report, &report::write(import))?;
        Ok(saved)
    }
}
