//! The stock executor: runs jobs' scripts, and the commands and HTTP calls of its config file.

pub mod process;

mod bar;
mod checkpoint;
mod command;
mod config;
mod files;
mod http;
mod lines;
mod options;
mod outcome;
mod program;
mod script;
mod step;

use std::sync::Arc;

use anyhow::ensure;
use jetjob_sdk::{Context, Executor, Language};
use tokio_util::sync::CancellationToken;

use config::Config;
pub use options::Options;
use process::Supervisor;
pub use program::ATTEMPT_VARIABLES;
use program::Launcher;

/// Works until `shutdown`, then finishes what it holds. The binary's `main` must begin with
/// [`process::supervise_if_asked`].
pub async fn run(options: Options, shutdown: CancellationToken) -> anyhow::Result<()> {
    let config = options.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
    ensure!(
        options.allow_scripts || !config.commands.is_empty() || !config.calls.is_empty(),
        "this executor could run nothing: give it --allow-scripts, or a --config with commands or HTTP calls"
    );
    let launcher = Arc::new(Launcher {
        supervisor: Supervisor::this_binary()?,
        kill_grace: options.kill_grace.into(),
        variables: config.env,
        withheld: config.secret_variables,
    });

    let mut executor = Executor::new(&options.app, options.nats)
        .concurrency(options.concurrency)
        .grace(options.grace.into())
        .log_limit(options.log_limit)
        .reserved(options.reserved);
    for (name, value) in options.labels.iter().flat_map(|labels| labels.iter()) {
        executor = executor.label(name.as_str(), value.as_str());
    }
    if let Some(name) = options.name {
        executor = executor.name(name);
    }
    if let Some(path) = options.data_dir {
        executor = executor.data_dir(path);
    }
    for language in Language::ALL.into_iter().filter(|_| options.allow_scripts) {
        let launcher = launcher.clone();
        executor = executor.handler(language.handler_name(), move |context: Context| {
            let launcher = launcher.clone();
            async move { script::run(&launcher, &context).await.into_result() }
        });
    }
    for (name, command) in config.commands {
        let shared = Arc::new((command, launcher.clone()));
        executor = executor.handler(name, move |context: Context| {
            let shared = shared.clone();
            async move { shared.0.run(&shared.1, &context).await.into_result() }
        });
    }
    for (name, call) in config.calls {
        let call = Arc::new(call);
        executor = executor.handler(name, move |context: Context| {
            let call = call.clone();
            async move { call.run(&context).await.into_result() }
        });
    }
    Ok(executor.run(shutdown).await?)
}
