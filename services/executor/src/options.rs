use std::path::PathBuf;
use std::time::Duration;

use jetjob_protocol::limits::LOG_BYTES;
use jetjob_protocol::{Labels, Period};
use jetjob_sdk::NatsOptions;
use jetjob_sdk::core::STOP_WITHIN_MS;
use jetjob_sdk::parse_size;

use crate::secrets::SecretSources;

const CONCURRENCY: usize = 64;
const GRACE: Period = Period::seconds(30);
const KILL_GRACE: Period = Period::seconds(3);

#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// The app whose jobs it runs
    #[arg(long, env = "JETJOB_APP")]
    pub app: String,
    /// A label for people [default: the host's name]
    #[arg(long, env = "JETJOB_NAME")]
    pub name: Option<String>,
    /// A label that work can ask for, such as region=east
    #[arg(long = "label", env = "JETJOB_LABELS", value_name = "NAME=VALUE[,NAME=VALUE]", value_delimiter = ',')]
    pub labels: Vec<Labels>,
    /// Take only work that names all of these labels
    #[arg(long, env = "JETJOB_RESERVED")]
    pub reserved: bool,
    /// Where results wait while NATS is away [default: in the user's state directory]
    #[arg(long, env = "JETJOB_DATA_DIR", value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
    /// How many attempts run at once
    #[arg(long, env = "JETJOB_CONCURRENCY", value_name = "N", default_value_t = CONCURRENCY)]
    pub concurrency: usize,
    /// Run jobs' scripts: whoever can save a job of this app can then run anything as this user
    #[arg(long, env = "JETJOB_ALLOW_SCRIPTS")]
    pub allow_scripts: bool,
    /// A TOML file of named commands and HTTP calls
    #[arg(long, env = "JETJOB_CONFIG", value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// How long running attempts may go on after the executor gets SIGTERM
    #[arg(long, env = "JETJOB_GRACE", value_name = "DURATION", default_value_t = GRACE)]
    pub grace: Period,
    /// How long a stopped program has between SIGTERM and SIGKILL, up to 5s
    #[arg(long, env = "JETJOB_KILL_GRACE", value_name = "DURATION", default_value_t = KILL_GRACE)]
    #[arg(value_parser = parse_kill_grace)]
    pub kill_grace: Period,
    /// The size at which an attempt's log is cut, in bytes, KiB, MiB or GiB
    #[arg(long, env = "JETJOB_LOG_LIMIT", value_name = "SIZE", default_value = "16MiB", value_parser = parse_size)]
    pub log_limit: usize,
    #[command(flatten)]
    pub secrets: SecretSources,
    #[command(flatten)]
    pub nats: NatsOptions,
}

impl Options {
    /// The defaults of the flags.
    pub fn new(app: &str, nats: NatsOptions) -> Self {
        Self {
            app: app.into(),
            name: None,
            labels: Vec::new(),
            reserved: false,
            data_dir: None,
            concurrency: CONCURRENCY,
            allow_scripts: false,
            config: None,
            grace: GRACE,
            kill_grace: KILL_GRACE,
            log_limit: LOG_BYTES,
            secrets: SecretSources::default(),
            nats,
        }
    }
}

/// Any longer, and an attempt could be reported as ended while its processes still run.
fn parse_kill_grace(text: &str) -> Result<Period, String> {
    let (grace, longest) = (text.parse()?, Period(STOP_WITHIN_MS));
    if grace > longest { Err(format!("must be at most {:?}", Duration::from(longest))) } else { Ok(grace) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_have_binary_units_or_none() {
        assert_eq!(["1000", "64 kib", "16MiB"].map(parse_size), [Ok(1000), Ok(65_536), Ok(LOG_BYTES)]);
        for text in ["", "MiB", "1.5MiB", "16M", "-1", "99999999999999GiB"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }
}
