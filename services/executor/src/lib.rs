//! The stock executor: runs jobs' scripts, and the commands and HTTP calls of its config file.

pub mod process;

mod bar;
mod checkpoint;
mod command;
mod config;
mod files;
mod http;
mod lines;
mod mask;
mod options;
mod outcome;
mod program;
mod script;
mod secrets;
mod step;

use std::sync::Arc;

use anyhow::ensure;
use jetjob_sdk::{Context, Executor, Language};
use tokio_util::sync::CancellationToken;

use command::NamedCommand;
use config::Config;
use http::HttpCall;
pub use options::Options;
use outcome::Outcome;
use process::Supervisor;
pub use program::ATTEMPT_VARIABLES;
use program::Launcher;
pub use secrets::SecretSources;
use secrets::Secrets;

/// Works until `shutdown`, then finishes what it holds. The binary's `main` must begin with
/// [`process::supervise_if_asked`].
pub async fn run(options: Options, shutdown: CancellationToken) -> anyhow::Result<()> {
    let config = options.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
    ensure!(
        options.allow_scripts || !config.commands.is_empty() || !config.calls.is_empty(),
        "this executor could run nothing: give it --allow-scripts, or a --config with commands or HTTP calls"
    );
    options.secrets.check().await?;
    let launcher = Arc::new(Launcher {
        supervisor: Supervisor::this_binary()?,
        kill_grace: options.kill_grace.into(),
        variables: config.env,
        withheld: [&config.secret_variables[..], &options.secrets.secret_vars].concat(),
    });

    let mut executor = Executor::new(&options.app, options.nats)
        .concurrency(options.concurrency)
        .grace(options.grace.into())
        .log_limit(options.log_limit)
        .reserved(options.reserved)
        .reading_secrets();
    for (name, value) in options.labels.iter().flat_map(|labels| labels.iter()) {
        executor = executor.label(name.as_str(), value.as_str());
    }
    if let Some(name) = options.name {
        executor = executor.name(name);
    }
    if let Some(path) = options.data_dir {
        executor = executor.data_dir(path);
    }
    let languages = Language::ALL.into_iter().filter(|_| options.allow_scripts);
    let scripts = languages.map(|language| (language.handler_name().to_string(), Handler::Script));
    let commands = config.commands.into_iter().map(|(name, command)| (name, Handler::Command(command)));
    let calls = config.calls.into_iter().map(|(name, call)| (name, Handler::Call(Box::new(call))));
    for (name, handler) in scripts.chain(commands).chain(calls) {
        let shared = Arc::new((handler, launcher.clone(), options.secrets.clone()));
        executor = executor.handler(name, move |context: Context| {
            let shared = shared.clone();
            async move {
                let (handler, launcher, sources) = &*shared;
                match sources.resolve(context.secret_names()).await {
                    Ok(secrets) => handler.run(launcher, &context, &secrets).await.into_result(),
                    Err(cause) => Outcome::Failed(format!("{cause:#}")).into_result(),
                }
            }
        });
    }
    Ok(executor.run(shutdown).await?)
}

enum Handler {
    Script,
    Command(NamedCommand),
    Call(Box<HttpCall>),
}

impl Handler {
    async fn run(&self, launcher: &Launcher, context: &Context, secrets: &Secrets) -> Outcome {
        match self {
            Self::Script => script::run(launcher, context, secrets).await,
            Self::Command(command) => command.run(launcher, context, secrets).await,
            Self::Call(call) => call.run(context, secrets).await,
        }
    }
}
