//! `jetjob executor` and its subcommands.

use clap::{ArgMatches, Args, FromArgMatches};
use jetjob_api::{Executor, Page};
use reqwest::Method;

use super::near_miss::{self, Name};
use super::parse_name;
use crate::announcement::Announcement;
use crate::client::{Api, note_if_pending};
use crate::exit::Code;
use crate::{output, service};

pub enum Command {
    Serve(Box<jetjob_executor::Options>),
    Manage(Action),
}

#[derive(clap::Subcommand)]
pub enum Action {
    /// List executors
    List {
        /// Only this app's
        #[arg(long, env = "JETJOB_LIST_APP", value_parser = parse_name)]
        app: Option<String>,
        #[command(flatten)]
        api: Api,
    },
    /// Let an executor finish what it holds and take nothing new, also after a restart
    Drain(Target),
    /// Let a drained executor take work again
    Undrain(Target),
}

#[derive(Args)]
pub struct Target {
    /// The executor's app, and its name or instance ID
    #[arg(value_name = "APP/EXECUTOR", value_parser = parse_target)]
    executor: (String, String),
    #[command(flatten)]
    api: Api,
}

fn parse_target(text: &str) -> Result<(String, String), String> {
    match text.split_once('/') {
        Some((app, name)) if !matches!(name, "" | "." | "..") => {
            Ok((parse_name(app).map_err(|cause| cause.to_string())?, name.into()))
        }
        _ => Err("an executor is written as APP/NAME or APP/INSTANCE".into()),
    }
}

// By hand, since a derived parser would take a JETJOB_APP in the environment for a wish to serve.
impl FromArgMatches for Command {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        match matches.subcommand() {
            Some(_) => Action::from_arg_matches(matches).map(Self::Manage),
            None => FromArgMatches::from_arg_matches(matches).map(Self::Serve),
        }
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|command| *self = command)
    }
}

impl Args for Command {
    fn augment_args(command: clap::Command) -> clap::Command {
        <Action as clap::Subcommand>::augment_subcommands(jetjob_executor::Options::augment_args(command))
            .mut_arg("nats", |nats| nats.required(false))
            .subcommand_negates_reqs(true)
            .args_conflicts_with_subcommands(true)
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Serve(mut options) => {
                if options.nats.nats.is_empty() {
                    let missing =
                        || Code::BadInput.error("--nats (JETJOB_NATS) is needed, unless `jetjob dev` is running");
                    options.nats = Announcement::running().first().ok_or_else(missing)?.nats_options();
                }
                jetjob_executor::run(*options, service::shutdown_on_signal()?).await
            }
            Self::Manage(Action::List { app, api }) => {
                let client = api.client()?;
                let executors = client.list("executors", &[("app", app.as_deref())], usize::MAX).await?;
                if executors.is_empty() && !api.json {
                    return near_miss::note_none(&client, "executors", app.as_deref().map(Name::App)).await;
                }
                print(&executors, api.json)
            }
            Self::Manage(Action::Drain(target)) => target.change("drain").await,
            Self::Manage(Action::Undrain(target)) => target.change("undrain").await,
        }
    }
}

impl Target {
    async fn change(&self, action: &str) -> anyhow::Result<()> {
        let (client, (app, name)) = (self.api.client()?, &self.executor);
        let reply = client.send(client.request(Method::POST, &["apps", app, "executors", name, action])).await;
        let reply = near_miss::explain(&client, Name::Executor(&format!("{app}/{name}")), reply).await?;
        note_if_pending(&reply);
        print(&reply.document::<Page<Executor>>()?.items, self.api.json)
    }
}

fn print(executors: &[Executor], json: bool) -> anyhow::Result<()> {
    if json {
        return output::json(&executors);
    }
    let row = |executor: &Executor| {
        [
            format!("{}/{}", executor.app, executor.name),
            executor.instance.clone(),
            format!("{}{}", executor.state, if executor.drained { " (drained)" } else { "" }),
            executor.holding.to_string(),
            format!("{}/{}", executor.free, executor.slots),
            output::whole_seconds(executor.last_seen).to_string(),
            output::short(&executor.handlers.join(", ")),
            format!("{}{}", executor.labels, if executor.reserved { " (reserved)" } else { "" }),
        ]
    };
    output::table(
        ["EXECUTOR", "INSTANCE", "STATE", "HOLDS", "FREE", "LAST SEEN", "HANDLERS", "LABELS"],
        executors.iter().map(row),
    )?;
    for executor in executors {
        output::warnings(format_args!("{}/{}", executor.app, executor.name), executor.problem.as_slice());
    }
    Ok(())
}
