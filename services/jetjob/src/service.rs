//! Logging and signals, for the commands that keep running.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

#[cfg(unix)]
use tokio::signal::unix::{SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{ctrl_break, ctrl_c};
use tokio_util::sync::CancellationToken;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

pub fn check_log_level(text: &str) -> Result<String, String> {
    // A bare word that is no level would pass as the name of a module, and silence all the others.
    let is_valid = |part: &str| part.contains('=') || part.parse::<LevelFilter>().is_ok();
    if text.split(',').all(is_valid) && text.parse::<Targets>().is_ok() {
        Ok(text.into())
    } else {
        Err("a level is error, warn, info, debug or trace".into())
    }
}

pub fn start_logging(format: LogFormat, level: Option<&str>, default: &str) {
    // jetjob reports on its connections itself, and these libraries would do so on every try.
    let level = level.filter(|level| !level.is_empty()).unwrap_or(default);
    let filter: Targets =
        format!("{default},async_nats=off,ldap3=off,rustls_platform_verifier=off,{level}").parse().unwrap_or_default();
    let lines =
        tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false).log_internal_errors(false);
    let has_colours = std::io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none();
    let lines = match format {
        LogFormat::Text => lines.with_ansi(has_colours).boxed(),
        LogFormat::Json => lines.json().flatten_event(true).boxed(),
    };
    tracing_subscriber::registry().with(lines).with(filter).init();
}

/// A token that SIGTERM or SIGINT cancels. A second Ctrl-C exits at once.
pub fn shutdown_on_signal() -> std::io::Result<CancellationToken> {
    #[cfg(unix)]
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    #[cfg(windows)]
    let (mut terminate, mut interrupt) = (ctrl_break()?, ctrl_c()?);
    let shutdown = CancellationToken::new();
    let token = shutdown.clone();
    tokio::spawn(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
        token.cancel();
        // Wrappers such as `timeout` deliver one signal twice: to the process and to its group.
        let first = Instant::now();
        while interrupt.recv().await.is_some() && first.elapsed() < Duration::from_millis(500) {}
        std::process::exit(130);
    });
    Ok(shutdown)
}
