//! The tree of commands.

use clap::builder::BoolishValueParser;
use clap::{ArgAction, CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::commands::{
    alert, app, apply, audit, backup, blackout, calendar, channel, cron, doctor, executor, export, job, login, nats,
    plan, pool, run, task, token, user, why,
};
use crate::service::LogFormat;

/// A distributed job scheduler on NATS JetStream. `jetjob dev` starts everything on this machine.
#[derive(Parser)]
#[command(name = "jetjob", version)]
pub struct Cli {
    /// error, warn, info, debug or trace, also per module as in info,jetjob_admin=debug [default: info]
    #[arg(long, global = true, env = "JETJOB_LOG", value_name = "LEVEL", display_order = 1000)]
    #[arg(value_parser = crate::service::check_log_level)]
    pub log_level: Option<String>,
    /// How the log on standard error is written
    #[arg(long, global = true, env = "JETJOB_LOG_FORMAT", value_name = "FORMAT", display_order = 1001)]
    #[arg(default_value = "text", ignore_case = true)]
    pub log_format: LogFormat,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run NATS, an admin and an executor on this machine, with example jobs
    #[cfg(unix)]
    Dev(crate::dev::Options),
    /// Run an admin: the scheduler and its HTTP API
    #[cfg(unix)]
    Admin(Box<jetjob_admin::Options>),
    /// Run the stock executor, or list and drain executors
    Executor(executor::Command),
    /// Stand in for an XXL-JOB admin, so that its executors run jetjob's jobs
    #[cfg(unix)]
    XxlBridge(Box<jetjob_xxl_bridge::Options>),
    /// Show when a cron expression fires
    Cron(cron::Command),
    /// Explain what became of a job's tick, or of a run
    Why(why::Command),
    /// Look for trouble, and exit with 8 if there are errors
    Doctor(doctor::Command),
    /// Check job files, which needs no admin
    Validate(apply::Validate),
    /// Show what `apply` would change
    Plan(plan::Command),
    /// Create or update jobs from YAML or JSON files
    Apply(apply::Command),
    /// Bring jobs over from XXL-JOB
    #[command(subcommand)]
    #[cfg(unix)]
    Import(crate::commands::import::Command),
    /// Write jobs as files that `apply` reads
    Export(export::Command),
    /// Print the JSON Schema of job files, for editors
    Schema,
    /// List, show, run, pause, resume, delete and backfill jobs, and go back to earlier versions
    Job(job::Command),
    /// List, show and kill runs, and read their logs
    Run(run::Command),
    /// List, pause and resume apps, and set their alerts
    App(app::Command),
    /// Import, list, show and delete business calendars
    Calendar(calendar::Command),
    /// Set, list and delete times in which jobs do not start
    Blackout(blackout::Command),
    /// Set, list, show and delete limits that jobs share
    Pool(pool::Command),
    /// Set, cancel, show and list future runs of a job, each under a key
    Task(task::Command),
    /// List open alerts
    Alert(alert::Command),
    /// List, set, test and delete the channels that carry alerts
    Channel(channel::Command),
    /// Log in to an admin, so that later commands need no token
    Login(login::LogIn),
    /// End the login that `jetjob login` has saved
    Logout(login::LogOut),
    /// List, add, change and delete users
    User(user::Command),
    /// List, create and revoke API tokens
    Token(token::Command),
    /// Show who changed or ran what, newest first
    Audit(audit::Command),
    /// Copy a live cluster to a file
    Backup(backup::Backup),
    /// Fill an empty NATS from a backup
    Restore(backup::Restore),
    /// Give an app a login of its own on running NATS servers
    #[command(subcommand)]
    Nats(nats::Command),
    /// Print a script with which a shell completes commands and flags
    Completions {
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
}

pub fn parse() -> Cli {
    Cli::from_arg_matches(&command().get_matches()).unwrap_or_else(|error| error.exit())
}

pub fn print_completions(shell: clap_complete::Shell) -> anyhow::Result<()> {
    // Not straight to the output, where a closed pipe would be a panic.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command(), "jetjob", &mut script);
    String::from_utf8(script)?.lines().try_for_each(crate::output::line)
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
            let is_secret = ["TOKEN", "PASSWORD", "SECRET", "CHANNEL_URL"].iter().any(|end| variable.ends_with(end));
            assert!(!is_secret || flag.is_hide_env_values_set(), "--help would show {variable}");
        }
    }

    #[test]
    fn a_variable_that_destroys_or_grants_reaches_one_command() {
        let command = command();
        let variables: Vec<_> = flags(&command).iter().filter_map(|flag| flag.get_env()?.to_str()).collect();
        let uses = |name: &str| variables.iter().filter(|variable| **variable == name).count();
        let guarded = ["FORCE", "OVERWRITE", "ROLE", "RESET", "SECRET", "CHANNEL_URL"];
        for variable in variables.iter().filter(|variable| guarded.iter().any(|end| variable.ends_with(end))) {
            assert_eq!(uses(variable), 1, "{variable}");
        }
        // `plan` reads it too, so that it shows what `apply` would delete.
        assert_eq!(uses("JETJOB_APPLY_PRUNE"), 2);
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
