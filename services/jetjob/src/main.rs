//! The `jetjob` binary.

mod cli;
mod client;
mod commands;
mod dev;
mod exit;
mod job_files;
mod output;
mod service;

use cli::Command;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    jetjob_executor::process::supervise_if_asked();
    let cli = cli::parse();
    service::start_logging(
        cli.log_level.as_deref(),
        if matches!(cli.command, Command::Dev(_)) { "warn" } else { "info" },
    );
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is what async-nats is built with")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // Exits without dropping the runtime, which would wait for a blocked read or write.
    match tokio::runtime::Runtime::new() {
        Ok(runtime) => exit::with(runtime.block_on(run(cli.command))),
        Err(cause) => exit::with(Err(cause.into())),
    }
}

async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Dev(options) => dev::run(options, service::shutdown_on_signal()?).await,
        Command::Admin(options) => {
            let shutdown = service::shutdown_on_signal()?;
            jetjob_admin::Admin::start(*options).await?.run(shutdown).await
        }
        Command::Executor(command) => command.run().await,
        Command::XxlBridge(options) => jetjob_xxl_bridge::run(*options, service::shutdown_on_signal()?).await,
        Command::Cron(command) => command.run(),
        Command::Apply(command) => command.run().await,
        Command::Import(command) => command.run().await,
        Command::Job(command) => command.run().await,
        Command::Run(command) => command.run().await,
        Command::App(command) => command.run().await,
        Command::Backup(command) => command.run().await,
        Command::Restore(command) => command.run().await,
    }
}
