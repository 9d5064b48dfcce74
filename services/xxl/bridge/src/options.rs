use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::{Context, ensure};
use jetjob_connect::NatsOptions;
use reqwest::header::HeaderValue;
use tracing::warn;

use crate::placement::Placement;
use crate::registry::Registration;

#[derive(Clone, clap::Args)]
pub struct Options {
    /// Where executors register and report, such as 0.0.0.0:8080
    #[arg(long, env = "JETJOB_LISTEN", value_name = "ADDR")]
    pub(crate) listen: SocketAddr,
    /// The executors' access token, checked and sent with every call
    #[arg(long, env = "JETJOB_ACCESS_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    #[arg(allow_hyphen_values = true)]
    access_token: String,
    /// An executor that does not register, such as billing=http://10.0.0.7:9999
    #[arg(long, env = "JETJOB_FIXED_ADDRESS", value_name = "APP=URL[,APP=URL]", value_delimiter = ',')]
    #[arg(value_parser = parse_fixed)]
    pub(crate) fixed_address: Vec<Registration>,
    #[command(flatten)]
    pub(crate) placement: Placement,
    /// Where results wait while NATS is away [default: in the user's state directory]
    #[arg(long, env = "JETJOB_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) nats: NatsOptions,
}

impl Options {
    /// Not checked by clap, whose errors quote the value.
    pub(crate) fn token(&self) -> anyhow::Result<HeaderValue> {
        let text = self.access_token.trim();
        ensure!(!text.is_empty(), "--access-token must not be empty: whoever reaches the bridge could get jobs");
        ensure!(text.chars().all(|c| matches!(c, ' '..='~')), "--access-token must be printable ASCII");
        // Not refused, since executors could then not move by a change of URL alone.
        if text == "default_token" {
            warn!("the access token is XXL-JOB's published default: whoever reaches the bridge can get jobs");
        }
        let mut token = HeaderValue::from_str(text)?;
        token.set_sensitive(true);
        Ok(token)
    }

    pub(crate) fn data_dir(&self) -> anyhow::Result<PathBuf> {
        let default = || {
            let base = dirs::state_dir().or_else(dirs::data_local_dir)?;
            Some(base.join("jetjob/xxl-bridges").join(self.listen.port().to_string()))
        };
        self.data_dir.clone().or_else(default).context("this user has no home directory: set --data-dir")
    }
}

fn parse_fixed(text: &str) -> Result<Registration, String> {
    let (app, address) = text.split_once('=').ok_or("each address is written as APP=URL")?;
    Registration::new(app, address)
}
