//! The files of an import.

use std::path::{Path, PathBuf};

use anyhow::anyhow;
use jetjob_api::JobView;
use jetjob_job::Job;
use jetjob_xxl_import::{Folder, JobFile};
use reqwest::Method;

use crate::client::Client;
use crate::exit::Code;
use crate::job_files::Batch;
use crate::output;

/// Those of the jobs that were running in XXL-JOB, by their ID there.
pub fn were_running(paths: &[PathBuf]) -> anyhow::Result<Vec<(i64, JobFile)>> {
    let files = read_folder(paths)?.files;
    if files.is_empty() {
        return Err(Code::BadInput.error("no file there was written by `jetjob import xxl`"));
    }
    let running: Vec<_> = files.into_iter().filter(|(_, file)| file.was_running).collect();
    if running.is_empty() {
        output::note("none of these jobs was running in XXL-JOB");
    }
    Ok(running)
}

/// The jobs as the cluster has them, in the same order.
pub async fn views(client: &Client, files: &[(i64, JobFile)]) -> anyhow::Result<Vec<JobView>> {
    let mut views = Vec::new();
    for (_, JobFile { key, .. }) in files {
        let unapplied = |cause| match Code::of(&cause) {
            Some(Code::NotFound) => {
                Code::NotFound.error(format!("nothing was done: there is no job {key}; apply the files first"))
            }
            _ => cause,
        };
        views.push(client.fetch(client.job_request(Method::GET, key, None)).await.map_err(unapplied)?);
    }
    Ok(views)
}

pub fn read_folder<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> anyhow::Result<Folder> {
    let mut folder = Folder::default();
    let read = paths.into_iter().try_for_each(|path| folder.add(path, &read_job));
    read.map(|()| folder).map_err(|cause| Code::BadInput.error(format!("{cause:#}")))
}

fn read_job(path: &Path) -> anyhow::Result<Job> {
    let mut batch = Batch::default();
    batch.add_path(path);
    match (&batch.mistakes[..], &batch.jobs[..]) {
        ([mistake, ..], _) => Err(anyhow!("{mistake}")),
        (_, [only]) => Ok(only.job.clone()),
        _ => Err(anyhow!("{}: an imported job needs a file of its own", path.display())),
    }
}
