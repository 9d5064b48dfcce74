//! The tree of commands.

use clap::builder::BoolishValueParser;
use clap::{ArgAction, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::commands::{app, apply, backup, cron, executor, import, job, run};

/// A distributed job scheduler on NATS JetStream. `jetjob dev` starts everything on this machine.
#[derive(Parser)]
#[command(name = "jetjob", version)]
pub struct Cli {
    /// error, warn, info, debug or trace, also per module as in info,jetjob_admin=debug [default: info]
    #[arg(long, global = true, env = "JETJOB_LOG", value_name = "LEVEL", display_order = 1000)]
    #[arg(value_parser = crate::service::check_log_level)]
    pub log_level: Option<String>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run NATS, an admin and an executor on this machine, with example jobs
    Dev(crate::dev::Options),
    /// Run an admin: the scheduler and its HTTP API
    Admin(Box<jetjob_admin::Options>),
    /// Run the stock executor, or list and drain executors
    Executor(executor::Command),
    /// Stand in for an XXL-JOB admin, so that its executors run jetjob's jobs
    XxlBridge(Box<jetjob_xxl_bridge::Options>),
    /// Show when a cron expression fires
    Cron(cron::Command),
    /// Create or update jobs from YAML or JSON files
    Apply(apply::Command),
    /// Bring jobs over from XXL-JOB
    #[command(subcommand)]
    Import(import::Command),
    /// List, show, run, pause, resume, delete and backfill jobs
    Job(job::Command),
    /// List, show and kill runs, and read their logs
    Run(run::Command),
    /// List, pause and resume apps
    App(app::Command),
    /// Copy a live cluster to a file
    Backup(backup::Backup),
    /// Fill an empty NATS from a backup
    Restore(backup::Restore),
}

pub fn parse() -> Cli {
    Cli::from_arg_matches(&command().get_matches()).unwrap_or_else(|error| error.exit())
}

fn command() -> clap::Command {
    lenient_switches(Cli::command())
}

/// Lets a switch's variable be `1`, `yes` or `on` as well as `true`.
fn lenient_switches(command: clap::Command) -> clap::Command {
    command.mut_subcommands(lenient_switches).mut_args(|flag| match flag.get_action() {
        ArgAction::SetTrue => flag.value_parser(BoolishValueParser::new()),
        _ => flag,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags(command: &clap::Command) -> Vec<&clap::Arg> {
        let own = command.get_arguments().filter(|argument| !argument.is_positional());
        own.chain(command.get_subcommands().flat_map(flags)).collect()
    }

    #[test]
    fn every_flag_has_a_variable_that_a_calling_script_does_not_hold_already() {
        let command = command();
        command.clone().debug_assert();
        for flag in flags(&command) {
            let variable = flag.get_env().and_then(|name| name.to_str()).unwrap_or_default();
            assert!(variable.starts_with("JETJOB_"), "{}", flag.get_id());
            assert!(!jetjob_executor::ATTEMPT_VARIABLES.contains(&variable), "{variable}");
            let is_secret = variable.ends_with("TOKEN") || variable.ends_with("PASSWORD");
            assert!(!is_secret || flag.is_hide_env_values_set(), "--help would show {variable}");
        }
    }

    #[test]
    fn executor_runs_one_unless_a_subcommand_follows() {
        let parse = |line: &str| Cli::from_arg_matches(&command().try_get_matches_from(line.split(' '))?);
        let runs = |line| matches!(parse(line).unwrap().command, Command::Executor(executor::Command::Serve(_)));
        assert!(runs("jetjob executor --nats nats://localhost --app billing --allow-scripts"));
        assert!(!runs("jetjob executor list --json"));
        assert!(!runs("jetjob executor drain billing/host-1"));
        assert!(parse("jetjob executor --nats nats://localhost").is_err());
    }
}
