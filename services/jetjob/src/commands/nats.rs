//! `jetjob nats add-app`.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Context;
use jetjob_connect::{ConnectError, Link, NatsOptions};
use jetjob_protocol::subjects;
use nkeys::KeyPair;
use tokio::time::{sleep, timeout};

use super::nats_servers::Server;
use super::{apps_conf, parse_name};
use crate::exit::Code;
use crate::output;

const ANSWER_WITHIN: Duration = Duration::from_secs(10);
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(1);
const ASK_EVERY: Duration = Duration::from_millis(100);

#[derive(clap::Subcommand)]
pub enum Command {
    /// Add an app to apps.conf, make its key, reload every server, and try the key. Log in as the user `system`
    AddApp(AddApp),
}

#[derive(clap::Args)]
pub struct AddApp {
    #[arg(value_parser = parse_name)]
    app: String,
    /// The apps.conf that the servers include
    #[arg(long, env = "JETJOB_ADD_APP_CONFIG", value_name = "FILE")]
    config: PathBuf,
    /// The file for the app's NKey seed, which is made unless it exists [default: APP.nk]
    #[arg(long, env = "JETJOB_ADD_APP_KEY", value_name = "FILE")]
    key: Option<PathBuf>,
    #[command(flatten)]
    nats: NatsOptions,
}

impl Command {
    pub async fn run(self) -> anyhow::Result<()> {
        let Self::AddApp(AddApp { app, config, key, nats }) = self;
        let key_file = key.unwrap_or_else(|| format!("{app}.nk").into());
        let unusable = |cause: String| Code::BadInput.error(format_args!("cannot use {config:?} as --config: {cause}"));
        let before = fs::read_to_string(&config).map_err(|cause| unusable(cause.to_string()))?;
        let key = read_key(&key_file)?.unwrap_or_else(KeyPair::new_user);
        let after = apps_conf::with_app(&before, &app, &key.public_key()).map_err(unusable)?;
        let servers = Server::all(&connect(&nats, None).await?.client).await?;
        if servers.is_empty() {
            return Err(Code::Denied.error("this NATS user cannot reload the servers: log in as the user `system`"));
        }

        if !key_file.exists() {
            save_key(&key_file, &key).with_context(|| format!("cannot write {key_file:?}"))?;
        }
        // In place, since a container that has the file mounted would not see a new one.
        let write = |text: &str| fs::write(&config, text).with_context(|| format!("cannot write {config:?}"));
        write(&after)?;
        // NATS connects a new account's imports only at the second reload.
        for server in servers.iter().chain(&servers) {
            if let Err(cause) = server.reload().await {
                write(&before)?;
                let name = &server.name;
                return Err(
                    Code::Refused.error(format_args!("{name} did not reload, so {config:?} is as it was: {cause}"))
                );
            }
        }
        let mut lacking = Vec::new();
        for server in &servers {
            lacking.extend((!server.has_account(&app).await?).then_some(server.name.as_str()));
        }
        if !lacking.is_empty() {
            let lacking = lacking.join(", ");
            return Err(Code::Refused.error(format_args!(
                "{config:?} has the app now, but these servers read another file: {lacking}. Copy it to them, and run \
                 this again"
            )));
        }
        // The first server told the others where admins listen to the new account, before they knew of that.
        for server in servers.iter().filter(|_| servers.len() > 1) {
            server.renew_listeners("JETJOB", "jetjob.start.").await?;
        }
        try_key(&nats, &app, &key_file).await?;
        let (names, key_file) = (Vec::from_iter(servers.iter().map(|it| it.name.as_str())), key_file.display());
        output::line(format_args!("added {app} on {}", names.join(", ")))?;
        output::line(format_args!("its executors log in with JETJOB_NATS_NKEY={key_file}"))
    }
}

fn read_key(path: &Path) -> anyhow::Result<Option<KeyPair>> {
    let key = match fs::read_to_string(path) {
        Err(cause) if cause.kind() == std::io::ErrorKind::NotFound => return Ok(None),
        read => KeyPair::from_seed(read.with_context(|| format!("cannot read {path:?}"))?.trim()).ok(),
    };
    let key = key.filter(|key| key.public_key().starts_with('U'));
    key.map(Some).ok_or_else(|| Code::BadInput.error(format_args!("{path:?} exists, and is not a user's NKey seed")))
}

/// Only its owner can read it.
fn save_key(path: &Path, key: &KeyPair) -> anyhow::Result<()> {
    let path = std::path::absolute(path)?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().context("it is not a file")?)?;
    writeln!(file, "{}", key.seed()?)?;
    file.persist_noclobber(path)?;
    Ok(())
}

async fn connect(nats: &NatsOptions, inbox: Option<&str>) -> anyhow::Result<Link> {
    match timeout(ANSWER_WITHIN, nats.connect("jetjob nats add-app", inbox)).await {
        Ok(Err(refusal @ (ConnectError::LoginNeeded { .. } | ConnectError::LoginRefused { .. }))) => {
            Err(Code::Denied.error(refusal))
        }
        Ok(connected) => Ok(connected?),
        Err(_) => Err(Code::Unavailable.error("NATS cannot be reached: check --nats")),
    }
}

/// Asks what an executor asks first: JetStream for the cluster, and an admin about its jobs.
async fn try_key(nats: &NatsOptions, app: &str, key_file: &Path) -> anyhow::Result<()> {
    let NatsOptions { nats: urls, nats_tls_ca, nats_tls_cert, nats_tls_key, nats_tls_first, .. } = nats.clone();
    let secure = NatsOptions { nats_tls_ca, nats_tls_cert, nats_tls_key, nats_tls_first, ..NatsOptions::default() };
    let nats = urls.iter().map(|url| without_login(url)).collect();
    let options = NatsOptions { nats, nats_nkey: Some(key_file.into()), ..secure };
    let link = connect(&options, Some(&subjects::inbox_prefix(app))).await?;
    let question = || async_nats::Request::new().payload(r#"{"check_jobs":[]}"#.into()).timeout(Some(ASK_AGAIN_AFTER));
    let asking = async {
        while !matches!(link.read_cluster().await, Ok(Some(_)))
            || link.client.send_request(subjects::request(app), question()).await.is_err()
        {
            sleep(ASK_EVERY).await;
        }
    };
    timeout(ANSWER_WITHIN, asking).await.map_err(|_| {
        Code::Unavailable
            .error("the app is added and can log in, but no admin answers it: start one, and run this again")
    })
}

fn without_login(url: &str) -> String {
    let Some((start, address)) = url.rsplit_once('@') else { return url.into() };
    format!("{}://{address}", start.trim().split_once("://").map_or("nats", |(scheme, _)| scheme))
}
