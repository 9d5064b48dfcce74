//! `jetjob dev`: NATS, an admin and executors on one machine.

mod events;
mod examples;
mod nats;

use std::fs::{File, TryLockError};
use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail};
use jetjob_admin::Admin;
use jetjob_protocol::{Period, Timestamp, WIRE};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::announcement::{Announcement, create_private_directory};
use crate::client::{Client, DEFAULT_ADDRESS, POLL_EVERY};
use crate::commands::{apply, parse_name};
use crate::exit::Code;
use crate::output;
use nats::Nats;

/// How long running attempts may go on after Ctrl-C.
const GRACE: Period = Period::seconds(2);
/// How long executors and then the admin get to stop. They need that only if NATS has gone.
const STOP_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub struct Options {
    /// The address of the admin's HTTP API
    #[arg(long, env = "JETJOB_LISTEN", value_name = "ADDR", default_value = DEFAULT_ADDRESS)]
    listen: SocketAddr,
    /// Allow an address beyond loopback, though the API speaks plain HTTP
    #[arg(long, env = "JETJOB_PLAIN_HTTP")]
    plain_http: bool,
    /// Where jobs and runs are kept between starts [default: jetjob/dev in the user's data directory]
    #[arg(long, env = "JETJOB_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// Stop this long after everything has started
    #[arg(long = "for", env = "JETJOB_FOR", value_name = "DURATION")]
    duration: Option<Period>,
    /// Run an executor for this app too, beside the one for `demo`; may be repeated
    #[arg(long, env = "JETJOB_APP", value_delimiter = ',', value_parser = parse_name)]
    app: Vec<String>,
    /// A TOML file of named commands and HTTP calls for the executors
    #[arg(long, env = "JETJOB_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// The port of NATS on 127.0.0.1 [default: any that is free]
    #[arg(long, env = "JETJOB_NATS_PORT", value_name = "PORT", value_parser = clap::value_parser!(u16).range(1..))]
    nats_port: Option<u16>,
    /// The API's bearer token [default: made on the first start]
    #[arg(long, env = "JETJOB_ROOT_TOKEN", hide_env_values = true, value_name = "TOKEN", allow_hyphen_values = true)]
    root_token: Option<String>,
    /// Do not add the example jobs on the first start
    #[arg(long, env = "JETJOB_NO_EXAMPLES")]
    no_examples: bool,
    #[command(flatten)]
    secrets: jetjob_executor::SecretSources,
}

pub async fn run(options: Options, shutdown: CancellationToken) -> anyhow::Result<()> {
    let data_dir = options.data_dir.clone().or_else(|| Some(dirs::data_local_dir()?.join("jetjob/dev")));
    let data_dir = data_dir.context("this user has no home directory: set --data-dir")?;
    let _lock = lock(&data_dir)?;
    // The same on every start, so that people's own executors can reconnect.
    let nats_token = jetjob_admin::kept_token(&data_dir, "nats-token")?;
    let nats_dir = data_dir.join("nats");
    let Some(nats) = shutdown.run_until_cancelled(Nats::spawn(&nats_dir, options.nats_port, &nats_token)).await else {
        return Ok(());
    };
    let mut dev = Dev { options, data_dir, nats: nats?, admin: Tasks::default(), executors: Tasks::default() };
    let result = shutdown.run_until_cancelled(dev.serve(nats_token)).await.unwrap_or(Ok(()));
    // In this order, so that the last results are recorded.
    let stopped = dev.executors.stop().await.and(dev.admin.stop().await);
    dev.nats.stop().await;
    result.and(stopped)
}

struct Dev {
    options: Options,
    data_dir: PathBuf,
    nats: Nats,
    admin: Tasks,
    executors: Tasks,
}

impl Dev {
    async fn serve(&mut self, nats_token: String) -> anyhow::Result<()> {
        let nats_url = self.nats.url().await?;
        let mut announcement = Announcement {
            format: WIRE,
            started_at: Timestamp::now(),
            nats_url,
            nats_token,
            ..Announcement::default()
        };
        let nats = announcement.nats_options();
        let start = async {
            let link = nats.connect("jetjob dev", None).await?;
            let events = link.client.subscribe(events::SUBJECT).await?;
            let mut options =
                jetjob_admin::Options::new(nats.clone(), self.options.listen, self.data_dir.join("admin"));
            options.root_token = self.options.root_token.clone();
            options.plain_http = self.options.plain_http;
            options.console = Some(jetjob_console::file);
            let admin = Admin::start(options).await?;
            announcement.url = format!("http://{}", reachable(admin.address()));
            announcement.token = admin.token().into();
            // Before the API is ready, so that whoever has waited for that finds the file.
            let announced = announcement.publish();
            let logins = admin.login_links();
            self.admin.set.spawn(admin.run(self.admin.shutdown.clone()));
            anyhow::Ok((link, events, announced, logins))
        };
        let (_link, events, announced, logins) = tokio::select! {
            started = start => started?,
            error = self.nats.failure() => return Err(error),
        };

        let client = Client::new(vec![announcement.url.parse()?], Some(&announcement.token), STOP_TIMEOUT)?;
        let mut apps = [&[examples::APP.to_string()], &self.options.app[..]].concat();
        apps.sort();
        apps.dedup();
        let (options, data_dir, executors) = (&self.options, &self.data_dir, &mut self.executors);
        let work = async {
            while !client.is_ready().await {
                tokio::time::sleep(POLL_EVERY / 5).await;
            }
            for app in &apps {
                let options = jetjob_executor::Options {
                    name: Some("dev".into()),
                    data_dir: Some(data_dir.join("executors").join(app)),
                    allow_scripts: true,
                    config: options.config.clone(),
                    secrets: options.secrets.clone(),
                    grace: GRACE,
                    ..jetjob_executor::Options::new(app, nats.clone())
                };
                executors.set.spawn(jetjob_executor::run(options, executors.shutdown.clone()));
            }
            let first_start_done = data_dir.join("started");
            if !first_start_done.exists() && !options.no_examples {
                let added = apply::submit(&client, apply::Step::Apply, &examples::batch(), Vec::new(), false).await;
                added.context("cannot add the example jobs")?;
            }
            File::create(first_start_done)?;
            let login = logins.make().await.context("cannot make a login link")?;
            greet(&announcement, &login, announced.as_ref().map(|file| file.path()), data_dir, &apps)?;
            tokio::select! {
                printed = events::print(events) => printed,
                error = executors.failure() => Err(error),
                () = tokio::time::sleep(options.duration.map_or(Duration::MAX, Duration::from)) => Ok(()),
            }
        };
        tokio::select! {
            result = work => result,
            error = self.admin.failure() => Err(error),
            error = self.nats.failure() => Err(error),
        }
    }
}

fn greet(
    dev: &Announcement,
    login: &str,
    file: Result<&Path, &io::Error>,
    data_dir: &Path,
    apps: &[String],
) -> anyhow::Result<()> {
    output::line(format_args!("jetjob is running at {}", dev.url))?;
    output::facts([
        ("  console", format!("{}{login}", dev.url)),
        ("  NATS", dev.nats_url.clone()),
        ("  tokens", output::or_empty(file.ok().map(Path::display))),
        ("  data", data_dir.display().to_string()),
        ("  executors for", apps.join(", ")),
    ])?;
    match file {
        Ok(_) => output::line("Try `jetjob job list` in another terminal. Ctrl-C stops everything.")?,
        Err(cause) => output::note(format_args!(
            "warning: other commands need --url and --token, since the state directory cannot be written: {cause}"
        )),
    }
    Ok(())
}

/// Parts that run until they are told to stop.
#[derive(Default)]
struct Tasks {
    set: JoinSet<anyhow::Result<()>>,
    shutdown: CancellationToken,
}

impl Tasks {
    async fn failure(&mut self) -> anyhow::Error {
        match self.set.join_next().await {
            Some(Ok(Err(error))) => error,
            Some(Err(panic)) => panic.into(),
            Some(Ok(Ok(()))) | None => anyhow::anyhow!("a part of jetjob dev stopped unasked"),
        }
    }

    async fn stop(self) -> anyhow::Result<()> {
        self.shutdown.cancel();
        let results = tokio::time::timeout(STOP_TIMEOUT, self.set.join_all()).await;
        results.context("gave up waiting for an orderly stop")?.into_iter().collect()
    }
}

fn reachable(mut address: SocketAddr) -> SocketAddr {
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    address
}

fn lock(data_dir: &Path) -> anyhow::Result<File> {
    let file = create_private_directory(data_dir).and_then(|()| File::create(data_dir.join("dev.lock")));
    let file = file.with_context(|| format!("cannot use the data directory {}", data_dir.display()))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(Code::Refused.error(format!(
            "another `jetjob dev` is running on {}; stop it, or give this one its own --data-dir and --listen",
            data_dir.display()
        ))),
        Err(TryLockError::Error(cause)) => bail!("cannot lock the data directory {}: {cause}", data_dir.display()),
    }
}
