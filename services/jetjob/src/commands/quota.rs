//! `app quota`.

use jetjob_api::{Quotas, QuotasView};
use jetjob_messages::size;
use reqwest::Method;

use super::values::OrNone;
use super::{near_miss, parse_name};
use crate::client::Client;
use crate::output;

#[derive(clap::Args)]
pub struct Command {
    #[arg(value_parser = parse_name)]
    app: String,
    /// A job beyond this many is refused
    #[arg(long, env = "JETJOB_QUOTA_JOBS", value_name = "N|none")]
    jobs: Option<OrNone<u32>>,
    /// Runs beyond this rate wait
    #[arg(long, env = "JETJOB_QUOTA_RUNS_PER_SECOND", value_name = "N|none")]
    runs_per_second: Option<OrNone<u32>>,
    /// The app's oldest logs beyond this size are removed
    #[arg(long, env = "JETJOB_QUOTA_LOG_MEGABYTES", value_name = "N|none")]
    log_megabytes: Option<OrNone<u32>>,
    /// A pending task beyond this many is refused
    #[arg(long, env = "JETJOB_QUOTA_TASKS", value_name = "N|none")]
    tasks: Option<OrNone<u32>>,
}

impl Command {
    pub async fn run(&self, client: &Client, json: bool) -> anyhow::Result<()> {
        let path = ["apps", &self.app, "quotas"];
        let mut view: QuotasView = client.fetch(client.request(Method::GET, &path)).await?;
        // Only a warning: quotas may come before an app's first job.
        if let Some(unknown) = near_miss::unknown_app(client, &self.app).await? {
            output::note(format_args!("warning: {unknown}"));
        }
        let old = view.quotas;
        let new = Quotas {
            jobs: self.jobs.map_or(old.jobs, |OrNone(jobs)| jobs.map(u64::from)),
            tasks: self.tasks.map_or(old.tasks, |OrNone(tasks)| tasks.map(u64::from)),
            runs_per_second: self.runs_per_second.map_or(old.runs_per_second, |OrNone(rate)| rate),
            log_bytes: self.log_megabytes.map_or(old.log_bytes, |OrNone(most)| most.map(|most| u64::from(most) << 20)),
        };
        if new != old {
            view = client.replace(&path, view.revision, &new).await?;
        }
        if json {
            return output::json(&view);
        }
        let or_none = |quota: Option<String>| quota.unwrap_or_else(|| "none".into());
        output::facts([
            ("app", self.app.clone()),
            ("jobs", or_none(new.jobs.map(|it| it.to_string()))),
            ("runs a second", or_none(new.runs_per_second.map(|it| it.to_string()))),
            ("logs", or_none(new.log_bytes.map(size))),
            ("pending tasks", or_none(new.tasks.map(|it| it.to_string()))),
        ])
    }
}
