//! Suggests the job, app or executor that was probably meant.

use jetjob_api::{App, Executor, JobView};
use jetjob_job::suggest;
use jetjob_protocol::JobKey;

use crate::client::Client;
use crate::exit::Code;

/// Names that are compared, at most.
const CANDIDATES: usize = 2000;

#[derive(Clone, Copy)]
pub enum Name<'a> {
    Job(&'a JobKey),
    App(&'a str),
    /// As `APP/NAME`.
    Executor(&'a str),
}

/// `; did you mean ...?`, or nothing if the name exists or has no near miss.
pub async fn hint(client: &Client, name: Name<'_>) -> String {
    let (word, known): (_, Vec<String>) = match name {
        Name::Job(job) => {
            let mut jobs: Vec<JobView> =
                client.list("jobs", &[("app", Some(job.app()))], CANDIDATES).await.unwrap_or_default();
            if jobs.is_empty() {
                jobs = client.list("jobs", &[], CANDIDATES).await.unwrap_or_default();
            }
            (job.as_str(), jobs.iter().map(|view| format!("{}/{}", view.job.app, view.job.name)).collect())
        }
        Name::App(app) => {
            let apps: Vec<App> = client.list("apps", &[], CANDIDATES).await.unwrap_or_default();
            (app, apps.into_iter().map(|app| app.name).collect())
        }
        Name::Executor(executor) => {
            let executors: Vec<Executor> = client.list("executors", &[], CANDIDATES).await.unwrap_or_default();
            (executor, executors.iter().map(|executor| format!("{}/{}", executor.app, executor.name)).collect())
        }
    };
    match suggest(word, known.iter().map(String::as_str)) {
        Some(near) if !known.iter().any(|name| name == word) => format!("; did you mean {near}?"),
        _ => String::new(),
    }
}

/// Adds a hint to a "not found" that has none.
pub async fn explain<T>(client: &Client, name: Name<'_>, result: anyhow::Result<T>) -> anyhow::Result<T> {
    match result {
        Err(error) if Code::of(&error) == Some(Code::NotFound) && !error.to_string().contains("; ") => {
            Err(Code::NotFound.error(format!("{error}{}", hint(client, name).await)))
        }
        other => other,
    }
}

/// `there is no app ...`, unless there is. The API answers for any name.
pub async fn unknown_app(client: &Client, app: &str) -> anyhow::Result<Option<String>> {
    if client.list::<App>("apps", &[], usize::MAX).await?.iter().any(|known| known.name == app) {
        return Ok(None);
    }
    Ok(Some(format!("there is no app {app}{}", hint(client, Name::App(app)).await)))
}

/// Says on standard error that a list is empty, and what its filter may have meant.
pub async fn note_none(client: &Client, things: &str, filter: Option<Name<'_>>) -> anyhow::Result<()> {
    let hint = match filter {
        Some(name) => hint(client, name).await,
        None => String::new(),
    };
    crate::output::note(format_args!("no {things}{hint}"));
    Ok(())
}
