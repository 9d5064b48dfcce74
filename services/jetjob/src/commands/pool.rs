//! `jetjob pool`.

use jetjob_api::{Named, PoolUser};
use jetjob_job::{Pool, Rate, RuleKind};

use super::values::OrNone;
use super::{parse_name, rules};
use crate::client::Api;
use crate::output::{self, or_empty};

#[derive(clap::Args)]
pub struct Command {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    api: Api,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Create a pool, or change the settings that are given
    Set {
        #[arg(value_parser = parse_name)]
        name: String,
        /// The most attempts at once, for each key
        #[arg(long, env = "JETJOB_POOL_LIMIT", value_name = "N|none")]
        limit: Option<OrNone<u32>>,
        /// The most starts in a stretch of time, for each key, such as 100/1m
        #[arg(long, env = "JETJOB_POOL_RATE", value_name = "N/DURATION|none")]
        rate: Option<OrNone<Rate>>,
        /// The apps that may use it, or * [default: only an admin of all apps can put a job in it]
        #[arg(long, env = "JETJOB_POOL_APPS", value_name = "APP,...", value_delimiter = ',')]
        apps: Option<Vec<String>>,
        #[arg(long, env = "JETJOB_POOL_DESCRIPTION", value_name = "TEXT")]
        description: Option<String>,
    },
    /// List pools
    List,
    /// Show who holds a pool's permits, and who waits
    Show {
        #[arg(value_parser = parse_name)]
        name: String,
    },
    /// Delete a pool that no job names
    Delete {
        #[arg(value_parser = parse_name)]
        name: String,
    },
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let (client, json) = (&self.api.client()?, self.api.json);
        match self.action {
            Action::Set { name, limit, rate, apps, description } => {
                let known = rules::get_if_any::<Pool>(client, &name).await?;
                let old = known.as_ref().map(|known| known.rule.clone()).unwrap_or_default();
                let pool = Pool {
                    description: description.unwrap_or(old.description),
                    limit: limit.map_or(old.limit, |limit| limit.0),
                    rate: rate.map_or(old.rate, |rate| rate.0),
                    apps: apps.map_or(old.apps, |it| {
                        it.iter().filter(|app| !app.is_empty()).map(|app| app.trim().into()).collect()
                    }),
                };
                print(&rules::save(client, &name, known.as_ref(), &pool).await?, json)
            }
            Action::List => {
                let row = |Named::<Pool> { name, rule, state, .. }: &_| {
                    let (holding, waiting) = state.as_ref().map(|state| (state.holding, state.waiting)).unzip();
                    let apps = output::short(&rule.apps.join(", "));
                    [
                        name.clone(),
                        or_empty(rule.limit),
                        or_empty(rule.rate),
                        or_empty(holding),
                        or_empty(waiting),
                        apps,
                    ]
                };
                rules::list((client, json), ["POOL", "LIMIT", "RATE", "HOLDING", "WAITING", "APPS"], row).await
            }
            Action::Show { name } => print(&rules::get(client, &name).await?, json),
            Action::Delete { name } => rules::delete(client, RuleKind::Pool, &name, json).await,
        }
    }
}

fn print(pool @ Named { name, rule, state, used_by, .. }: &Named<Pool>, json: bool) -> anyhow::Result<()> {
    if json {
        return output::json(pool);
    }
    output::facts([
        ("pool", name.clone()),
        ("description", rule.description.clone()),
        ("limit", or_empty(rule.limit)),
        ("rate", or_empty(rule.rate)),
        ("apps", rule.apps.join(", ")),
        ("used by", rules::names(used_by)),
        ("holding", or_empty(state.as_ref().map(|state| state.holding))),
        ("waiting", or_empty(state.as_ref().map(|state| state.waiting))),
    ])?;
    let Some(state) = state.as_ref().filter(|state| state.holding + state.waiting > 0) else { return Ok(()) };
    let row = |(state, user): (&str, &PoolUser)| {
        let (key, since) = (or_empty(user.key.as_ref()), output::whole_seconds(user.since).to_string());
        [state.into(), key, user.job.to_string(), or_empty(user.run_id), user.priority.to_string(), since]
    };
    let users =
        state.holders.iter().map(|user| ("holds", user)).chain(state.waiters.iter().map(|user| ("waits", user)));
    output::table(["STATE", "KEY", "JOB", "RUN", "PRIORITY", "SINCE"], users.map(row))
}
