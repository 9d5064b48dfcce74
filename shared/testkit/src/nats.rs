use std::path::{Path, PathBuf};
use std::process::Command;

use async_nats::{Client, ConnectOptions};
use jetjob_nats_server::{Server, find, listening_port, loopback_config, write_config};
use tempfile::TempDir;
use tokio::sync::OnceCell;

use crate::wait::until;
use crate::{PATIENCE, Process, free_port};

#[derive(Clone, Debug)]
pub struct NatsConfig {
    /// `sync_interval: always`, as shipped. On by default.
    pub sync: bool,
    pub jetstream: bool,
    pub auth: Auth,
    /// Appended to the config. A setting here replaces one of the same name.
    pub extra: String,
}

impl Default for NatsConfig {
    fn default() -> Self {
        Self { sync: true, jetstream: true, auth: Auth::None, extra: String::new() }
    }
}

#[derive(Clone, Debug)]
pub enum Auth {
    None,
    Token(String),
    Password { user: String, password: String },
}

/// One real nats-server, with a port and a data directory that last through restarts.
pub struct Nats {
    process: Process,
    port: u16,
    auth: Auth,
    config: String,
    dir: TempDir,
}

impl Nats {
    pub async fn start() -> Self {
        Self::start_with(NatsConfig::default()).await
    }

    pub async fn start_with(settings: NatsConfig) -> Self {
        let dir = TempDir::with_prefix("jetjob-nats-").expect("a temporary directory can be made");
        let port = free_port();
        let config = config_text(&settings, dir.path(), port);
        let mut command = Command::new(&server().await.path);
        command.arg("-c").arg(write_config(dir.path(), &config).expect("the config can be written"));
        let process = Process::spawn(&format!("nats-server on port {port}"), command);
        let nats = Self { process, port, auth: settings.auth, config, dir };
        nats.wait_until_listening().await;
        nats
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Without credentials.
    pub fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }

    /// For freezing it, its output, and what it consumes.
    pub fn process(&self) -> &Process {
        &self.process
    }

    /// JetStream's files, to copy or damage while the server is down.
    pub fn store_dir(&self) -> PathBuf {
        self.dir.path().join("jetstream")
    }

    /// A new client, logged in as the config's [`Auth`] says.
    pub async fn client(&self) -> Client {
        let options = match self.auth.clone() {
            Auth::None => ConnectOptions::new(),
            Auth::Token(token) => ConnectOptions::with_token(token),
            Auth::Password { user, password } => ConnectOptions::with_user_and_password(user, password),
        };
        let connected = options.connection_timeout(PATIENCE).connect(self.url()).await;
        connected.unwrap_or_else(|cause| panic!("cannot connect to {}: {cause}", self.url()))
    }

    /// An orderly shutdown.
    pub async fn stop(&self) {
        self.process.stop().await;
    }

    pub fn kill(&self) {
        self.process.kill();
    }

    /// Starts it again on the same port and data, after killing it if it still runs.
    pub async fn restart(&self) {
        self.kill();
        write_config(self.dir.path(), &self.config).expect("the config can be written");
        self.process.restart();
        self.wait_until_listening().await;
    }

    /// Has it read its config again, with `extra` appended until the next reload or restart.
    pub fn reload(&self, extra: &str) {
        write_config(self.dir.path(), &format!("{}{extra}\n", self.config)).expect("the config can be written");
        self.process.signal(nix::sys::signal::Signal::SIGHUP);
    }

    /// Kills it and deletes its data. It stays down until [`restart`](Self::restart).
    pub fn wipe(&self) {
        self.kill();
        if self.store_dir().exists() {
            std::fs::remove_dir_all(self.store_dir()).expect("the store can be deleted");
        }
    }

    /// The variables with which jetjob logs in.
    pub(crate) fn login_variables(&self) -> Vec<(&str, &str)> {
        match &self.auth {
            Auth::None => vec![],
            Auth::Token(token) => vec![("JETJOB_NATS_TOKEN", token)],
            Auth::Password { user, password } => vec![("JETJOB_NATS_USER", user), ("JETJOB_NATS_PASSWORD", password)],
        }
    }

    async fn wait_until_listening(&self) {
        until("nats-server to listen", || async {
            self.process.assert_running();
            listening_port(self.dir.path())
        })
        .await;
    }
}

async fn server() -> &'static Server {
    static SERVER: OnceCell<Server> = OnceCell::const_new();
    SERVER.get_or_init(async || find(|line| eprintln!("{line}")).await.unwrap_or_else(|error| panic!("{error}"))).await
}

fn config_text(settings: &NatsConfig, dir: &Path, port: u16) -> String {
    let token = match &settings.auth {
        Auth::Token(token) => Some(token.as_str()),
        _ => None,
    };
    let mut config = loopback_config(dir, port.into(), token).expect("the settings are valid");
    if let Auth::Password { user, password } = &settings.auth {
        config += &format!("authorization {{ user: {user:?}, password: {password:?} }}\n");
    }
    if !settings.jetstream {
        config += "jetstream: disabled\n";
    } else if !settings.sync {
        config += "jetstream: enabled\n";
    }
    config + &settings.extra + "\n"
}
