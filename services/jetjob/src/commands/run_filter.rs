//! The flags that choose runs by their job and their creation.

use jetjob_protocol::{JobKey, Timestamp};

use super::moment::{Moment, resolve_optional};
use super::parse_name;
use crate::client::Client;
use crate::exit::Code;

const STATUSES: [&str; 8] = ["waiting", "running", "succeeded", "failed", "timed_out", "cancelled", "lost", "skipped"];

#[derive(clap::Args)]
pub struct Filter {
    /// Only this app's
    #[arg(long, env = "JETJOB_LIST_APP", value_parser = parse_name)]
    app: Option<String>,
    /// Only this job's
    #[arg(long, env = "JETJOB_LIST_JOB", value_name = "[APP/]JOB")]
    job: Option<String>,
    /// Only those created at or after this time, such as 03:00, 'yesterday 03:00' or 8h
    #[arg(long, env = "JETJOB_LIST_FROM", value_name = "TIME")]
    from: Option<Moment>,
    /// Only those created at or before this time
    #[arg(long, env = "JETJOB_LIST_TO", value_name = "TIME")]
    to: Option<Moment>,
    /// Only failures that are neither mended nor dismissed
    #[arg(long, env = "JETJOB_LIST_UNRESOLVED")]
    pub unresolved: bool,
}

pub struct Chosen {
    pub app: Option<String>,
    pub job: Option<String>,
    pub key: Option<JobKey>,
    pub created: [Option<Timestamp>; 2],
}

impl Filter {
    /// `target` is `APP` or `APP/JOB`, and goes before the flags.
    pub async fn resolve(&self, client: &Client, target: Option<&str>) -> anyhow::Result<Chosen> {
        let (mut app, mut job) = (self.app.as_deref(), self.job.as_deref());
        if let Some((its_app, name)) = job.and_then(|job| job.split_once('/')) {
            (app, job) = (Some(its_app), Some(name));
        }
        (app, job) = match target.map(|target| target.split_once('/').ok_or(target)) {
            Some(Ok((app, job))) => (Some(app), Some(job)),
            Some(Err(app)) => (Some(app), job),
            None => (app, job),
        };
        for name in app.into_iter().chain(job) {
            parse_name(name).map_err(|cause| Code::BadInput.error(format!("{name}: {cause}")))?;
        }
        let key = app.zip(job).and_then(|(app, job)| JobKey::new(app, job).ok());
        let created = range(client, key.as_ref(), [("--from", &self.from), ("--to", &self.to)]).await?;
        Ok(Chosen { app: app.map(String::from), job: job.map(String::from), key, created })
    }
}

/// Each end with its flag.
pub async fn range(
    client: &Client,
    job: Option<&JobKey>,
    [(first, from), (last, to)]: [(&str, &Option<Moment>); 2],
) -> anyhow::Result<[Option<Timestamp>; 2]> {
    match [resolve_optional(from, client, job).await?, resolve_optional(to, client, job).await?] {
        [Some(from), Some(to)] if to < from => {
            Err(Code::BadInput.error(format!("{last}, {to}, is before {first}, {from}")))
        }
        range => Ok(range),
    }
}

/// What `run list` and `run kill --all` have beside [`Filter`].
#[derive(clap::Args)]
pub struct Search {
    /// Only those of the jobs that have this tag
    #[arg(long, env = "JETJOB_LIST_TAG")]
    tag: Option<String>,
    /// Only those with this status
    #[arg(long, env = "JETJOB_LIST_STATUS", value_parser = STATUSES, ignore_case = true)]
    status: Option<String>,
    /// Only those with all these words in their params, results, executors, note or the name of who asked
    #[arg(long, env = "JETJOB_LIST_SEARCH", value_name = "WORDS", allow_hyphen_values = true)]
    search: Option<String>,
    /// Only those that ran on the executor with this name or instance ID
    #[arg(long, env = "JETJOB_LIST_EXECUTOR", value_name = "NAME")]
    executor: Option<String>,
    /// Only those that this user or token asked for
    #[arg(long, env = "JETJOB_LIST_BY", value_name = "NAME")]
    by: Option<String>,
}

impl Search {
    /// The parameters of the API's list.
    pub fn query(&self, Chosen { app, job, created: [from, to], .. }: &Chosen) -> Vec<(&'static str, Option<String>)> {
        vec![
            ("app", app.clone()),
            ("job", job.clone()),
            ("tag", self.tag.clone()),
            ("status", self.status.as_deref().map(str::to_lowercase)),
            ("q", self.search.clone()),
            ("executor", self.executor.clone()),
            ("by", self.by.clone()),
            ("from", from.map(|at| at.to_string())),
            ("to", to.map(|at| at.to_string())),
        ]
    }
}
