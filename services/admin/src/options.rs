use std::net::SocketAddr;
use std::path::PathBuf;

use jetjob_connect::NatsOptions;
use jetjob_protocol::{Period, limits};
use jetjob_schedule::{Tz, parse_zone};

const RETENTION: Period = Period::seconds(45 * 86_400);
const JOURNAL_MEGABYTES: u64 = 8192;
const LOG_MEGABYTES: u64 = 1024;
const MOST_MEGABYTES: u64 = 1 << 30;

#[derive(clap::Args, Clone)]
pub struct Options {
    /// Where the HTTP API listens
    #[arg(long, env = "JETJOB_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:8480")]
    pub listen: SocketAddr,

    /// For the run index, which is a cache, and a token that this admin made
    #[arg(long, env = "JETJOB_DATA_DIR", value_name = "DIR", default_value = "jetjob-admin")]
    pub data_dir: PathBuf,

    /// The bearer token with full rights [default: made on the first start, and kept in the data directory]
    #[arg(long, env = "JETJOB_ROOT_TOKEN", value_name = "TOKEN", hide_env_values = true)]
    pub root_token: Option<String>,

    /// Copies of each stream. It can be raised later [default: 3 on a NATS cluster, else 1]
    #[arg(long, env = "JETJOB_STREAM_REPLICAS", value_name = "N", value_parser = clap::value_parser!(u8).range(1..=5))]
    pub stream_replicas: Option<u8>,

    /// Partitions of a new cluster [default: 16]
    #[arg(long, env = "JETJOB_PARTITIONS", value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=i64::from(limits::PARTITIONS)))]
    pub partitions: Option<u16>,

    /// In a new cluster, the time zone of cron schedules that name none [default: UTC]
    #[arg(long, env = "JETJOB_ZONE", value_name = "ZONE", value_parser = parse_zone)]
    pub zone: Option<Tz>,

    /// How long runs and logs are kept. Give every admin the same
    #[arg(long, env = "JETJOB_RETENTION", value_name = "DURATION", default_value_t = RETENTION, value_parser = retention)]
    pub retention: Period,

    /// The size at which the journal is trimmed, whatever its age
    #[arg(long, env = "JETJOB_JOURNAL_MEGABYTES", value_name = "N", default_value_t = JOURNAL_MEGABYTES)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=MOST_MEGABYTES))]
    pub journal_megabytes: u64,

    /// The size at which the oldest logs are dropped
    #[arg(long, env = "JETJOB_LOG_MEGABYTES", value_name = "N", default_value_t = LOG_MEGABYTES)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=MOST_MEGABYTES))]
    pub log_megabytes: u64,

    #[command(flatten)]
    pub nats: NatsOptions,
}

impl Options {
    /// With the defaults for everything else.
    pub fn new(nats: NatsOptions, listen: SocketAddr, data_dir: PathBuf) -> Self {
        Self {
            listen,
            data_dir,
            root_token: None,
            stream_replicas: None,
            partitions: None,
            zone: None,
            retention: RETENTION,
            journal_megabytes: JOURNAL_MEGABYTES,
            log_megabytes: LOG_MEGABYTES,
            nats,
        }
    }
}

fn retention(text: &str) -> Result<Period, String> {
    let period: Period = text.parse()?;
    if period < Period::seconds(1) { Err("must be at least 1s".into()) } else { Ok(period) }
}
