use std::net::SocketAddr;
use std::path::PathBuf;

use anyhow::Context;
use jetjob_connect::NatsOptions;

use crate::manage::ManageOptions;
use crate::placement::Placement;
use crate::registry::Registration;
use crate::tokens::TokenOptions;

#[derive(Clone, clap::Args)]
pub struct Options {
    /// Where executors register and report, such as 0.0.0.0:8080
    #[arg(long, env = "JETJOB_LISTEN", value_name = "ADDR")]
    pub(crate) listen: SocketAddr,
    #[command(flatten)]
    pub(crate) tls: jetjob_tls::Args,
    #[command(flatten)]
    pub(crate) tokens: TokenOptions,
    /// For executors with an https:// address, trust only the CA or the self-signed certificates in this PEM file
    #[arg(long, env = "JETJOB_EXECUTOR_CA", value_name = "FILE")]
    pub(crate) executor_ca: Option<PathBuf>,
    /// An executor that does not register, such as billing=http://10.0.0.7:9999
    #[arg(long, env = "JETJOB_FIXED_ADDRESS", value_name = "APP=URL[,APP=URL]", value_delimiter = ',')]
    #[arg(value_parser = parse_fixed)]
    pub(crate) fixed_address: Vec<Registration>,
    #[command(flatten)]
    pub(crate) placement: Placement,
    #[command(flatten)]
    pub(crate) manage: ManageOptions,
    /// Where results wait while NATS is away [default: in the user's state directory]
    #[arg(long, env = "JETJOB_DATA_DIR", value_name = "DIR")]
    data_dir: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) nats: NatsOptions,
}

impl Options {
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
