//! `jetjob job versions`, `diff` and `restore`.

use jetjob_api::{Difference, JobView, Page, Version};
use jetjob_protocol::JobKey;
use reqwest::Method;

use crate::client::{Client, note_if_pending};
use crate::exit::Code;
use crate::{differences, output};

/// Newest first.
async fn fetch(client: &Client, job: &JobKey) -> anyhow::Result<Vec<Version>> {
    Ok(client.fetch::<Page<Version>>(client.job_request(Method::GET, job, Some("versions"))).await?.items)
}

pub async fn list(client: &Client, job: &JobKey, json: bool) -> anyhow::Result<()> {
    let versions = fetch(client, job).await?;
    if json {
        return output::json(&versions);
    }
    let row = |(index, version): (usize, &Version)| {
        let fields: Vec<_> = version.differences.iter().map(|difference| difference.field.as_str()).collect();
        let change = match (&version.job, versions.get(index + 1).map(|earlier| &earlier.job)) {
            (None, _) => "(deleted)".into(),
            (_, None) => "(the oldest that is kept)".into(),
            (_, Some(None)) => "(created again)".into(),
            _ => output::short(&fields.join(", ")),
        };
        let at = output::whole_seconds(version.at).to_string();
        [version.revision.to_string(), at, output::or_empty(version.by.as_ref()), change]
    };
    output::table(["REVISION", "SAVED", "BY", "CHANGED"], versions.iter().enumerate().map(row))
}

pub async fn diff(client: &Client, job: &JobKey, from: Option<u64>, to: Option<u64>, json: bool) -> anyhow::Result<()> {
    let versions = fetch(client, job).await?;
    let find = |revision: Option<u64>, otherwise: usize| match revision {
        None => versions.get(otherwise).ok_or_else(|| Code::NotFound.error(format!("{job} has only one version"))),
        Some(revision) => versions.iter().find(|version| version.revision == revision).ok_or_else(|| {
            let kept: Vec<_> = versions.iter().map(|version| version.revision.to_string()).collect();
            Code::NotFound.error(format!("{job} has no revision {revision}; those kept are {}", kept.join(", ")))
        }),
    };
    let (from, to) = (find(from, 1)?, find(to, 0)?);
    let found = Difference::between_jobs(from.job.as_ref(), to.job.as_ref());
    if json {
        return output::json(&found);
    }
    let verdict = if found.is_empty() { " no difference" } else { "" };
    output::line(format_args!("{job} from revision {} to {}:{verdict}", from.revision, to.revision))?;
    differences::print(&found, "    ")
}

pub async fn restore(client: &Client, job: &JobKey, revision: u64, json: bool) -> anyhow::Result<()> {
    let path = ["apps", job.app(), "jobs", job.name(), "versions", &revision.to_string(), "restore"];
    let reply = client.send(client.request(Method::POST, &path)).await?;
    note_if_pending(&reply);
    let view: JobView = reply.document()?;
    if json {
        return output::json(&view);
    }
    let paused = if view.job.paused { "; it is paused" } else { "" };
    output::line(format_args!("{job} restored from revision {revision}, and now at {}{paused}", view.revision))?;
    output::warnings(job, &view.warnings);
    Ok(())
}
