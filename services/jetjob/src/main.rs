//! The `jetjob` binary.

#![cfg_attr(not(unix), allow(dead_code, reason = "only the command line is built there"))]

mod announcement;
mod cli;
mod client;
mod commands;
#[cfg(unix)]
mod dev;
mod differences;
mod exit;
mod job_files;
mod output;
mod saved_logins;
mod service;

use jetjob_protocol::Timestamp;
use serde_json::json;

use cli::Command;
use exit::Code;
use service::LogFormat;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    #[cfg(unix)]
    jetjob_executor::process::supervise_if_asked();
    let cli = cli::parse();
    let level = match cli.command {
        #[cfg(unix)]
        Command::Dev(_) => "warn",
        _ => "info",
    };
    service::start_logging(cli.log_format, cli.log_level.as_deref(), level);
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is what async-nats is built with")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    // Exits without dropping the runtime, which would wait for a blocked read or write.
    match tokio::runtime::Runtime::new() {
        Ok(runtime) => exit_with(runtime.block_on(run(cli.command)), cli.log_format),
        Err(cause) => exit_with(Err(cause.into()), cli.log_format),
    }
}

fn exit_with(result: anyhow::Result<()>, format: LogFormat) -> ! {
    let Err(error) = result else { std::process::exit(0) };
    let (code, message) = (Code::of(&error), exit::describe(&error));
    match (code, format) {
        // The output has said it all.
        (Some(Code::OutputClosed | Code::Unhealthy | Code::Changes), _) => {}
        (_, LogFormat::Text) => output::note(format_args!("error: {message}")),
        (_, LogFormat::Json) => {
            output::note(json!({"timestamp": Timestamp::now(), "level": "ERROR", "message": message}));
        }
    }
    std::process::exit(code.map_or(1, |code| code as i32))
}

async fn run(command: Command) -> anyhow::Result<()> {
    match command {
        #[cfg(unix)]
        Command::Dev(options) => dev::run(options, service::shutdown_on_signal()?).await,
        #[cfg(unix)]
        Command::Admin(mut options) => {
            options.console = Some(jetjob_console::file);
            let shutdown = service::shutdown_on_signal()?;
            jetjob_admin::Admin::start(*options).await?.run(shutdown).await
        }
        Command::Executor(command) => command.run().await,
        #[cfg(unix)]
        Command::XxlBridge(options) => jetjob_xxl_bridge::run(*options, service::shutdown_on_signal()?).await,
        Command::Cron(command) => command.run(),
        Command::Why(command) => command.run().await,
        Command::Doctor(command) => command.run().await,
        Command::Validate(command) => command.run(),
        Command::Plan(command) => command.run().await,
        Command::Apply(command) => command.run().await,
        Command::Export(command) => command.run().await,
        Command::Schema => output::json(&job_files::schema()),
        #[cfg(unix)]
        Command::Import(command) => command.run().await,
        Command::Job(command) => command.run().await,
        Command::Run(command) => command.run().await,
        Command::App(command) => command.run().await,
        Command::Calendar(command) => command.run().await,
        Command::Blackout(command) => command.run().await,
        Command::Task(command) => command.run().await,
        Command::Pool(command) => command.run().await,
        Command::Alert(command) => command.run().await,
        Command::Channel(command) => command.run().await,
        Command::Login(command) => command.run().await,
        Command::Logout(command) => command.run().await,
        Command::User(command) => command.run().await,
        Command::Token(command) => command.run().await,
        Command::Audit(command) => command.run().await,
        Command::Backup(command) => command.run().await,
        Command::Restore(command) => command.run().await,
        Command::Nats(command) => command.run().await,
        Command::Completions { shell } => cli::print_completions(shell),
    }
}
