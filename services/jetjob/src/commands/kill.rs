//! `run kill`.

use jetjob_api::{KillAllRequest, KillRequest, Killed};
use reqwest::Method;

use super::print_pending;
use super::run_filter::{Filter, Search};
use super::run_output::print_briefly;
use super::values::parse_run_id;
use crate::client::{Answer, Client};
use crate::output;

#[derive(clap::Args)]
pub struct Kill {
    /// Whole, or its first 8 or more digits
    #[arg(value_parser = parse_run_id, required_unless_present = "all", conflicts_with_all = ["all", "Filter", "Search", "dry_run"])]
    id: Option<String>,
    /// Declare running attempts lost, without waiting for them to stop
    #[arg(long, env = "JETJOB_KILL_FORCE")]
    force: bool,
    /// Every waiting or running run that the other flags choose, as in `run list`
    #[arg(long, env = "JETJOB_KILL_ALL")]
    all: bool,
    /// Count them, and kill none
    #[arg(long, env = "JETJOB_DRY_RUN")]
    dry_run: bool,
    #[command(flatten)]
    filter: Filter,
    #[command(flatten)]
    search: Search,
}

impl Kill {
    pub async fn run(self, client: &Client, json: bool) -> anyhow::Result<()> {
        let Self { id, force, all, dry_run, filter, search } = self;
        if let Some(id) = id {
            let request = client.request(Method::POST, &["runs", &id, "kill"]);
            return match client.send(request.json(&KillRequest { force })).await?.answer()? {
                Answer::Done(run) => print_briefly(&run, json),
                Answer::Pending(pending) => print_pending(&pending, json),
            };
        }
        let mut query = search.query(&filter.resolve(client, None).await?);
        query.push(("unresolved", filter.unresolved.then(|| "true".into())));
        query.retain(|(_, value)| value.is_some());
        let request = client.request(Method::POST, &["runs", "kill"]).query(&query);
        let killed: Killed = client.fetch(request.json(&KillAllRequest { all, force, dry_run })).await?;
        if json {
            return output::json(&killed);
        }
        let Killed { waiting, running, jobs, more_jobs, newest: Some(newest), is_pending } = killed else {
            return output::line("no waiting or running run matches");
        };
        let rows = jobs.iter().map(|it| [it.job.to_string(), it.waiting.to_string(), it.running.to_string()]);
        let more = (more_jobs > 0).then(|| [format!("and {more_jobs} more jobs"), String::new(), String::new()]);
        output::table(["JOB", "WAITING", "RUNNING"], rows.chain(more))?;
        if is_pending {
            output::note("some kills are stored, but not in effect yet: no admin has confirmed them");
        }
        output::line(match dry_run {
            true => {
                format!("would kill {waiting} waiting and {running} running; add --to {newest} to kill no later run")
            }
            false => format!("killed {waiting} waiting, and told {running} running to stop"),
        })
    }
}
