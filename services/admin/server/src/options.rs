use std::net::SocketAddr;
use std::path::PathBuf;

use jetjob_admin_history::Slice;
use jetjob_connect::NatsOptions;
use jetjob_jetstream::{ClusterOptions, GivenLimits};
use jetjob_protocol::{Period, limits};
use jetjob_schedule::{Tz, parse_zone};
use url::Url;

use crate::console::Console;

const REMIND_AFTER: Period = Period::seconds(3600);
/// Longer than load balancers usually keep an idle connection.
const HTTP_TIMEOUT: Period = Period::seconds(75);
const INDEX_MEGABYTES: u64 = 4096;
const MOST_MEGABYTES: u64 = 1 << 30;

#[derive(clap::Args, Clone)]
pub struct Options {
    /// Where the HTTP API listens
    #[arg(long, env = "JETJOB_LISTEN", value_name = "ADDR", default_value = "127.0.0.1:8480")]
    pub listen: SocketAddr,

    #[command(flatten)]
    pub tls: jetjob_tls::Args,

    /// Allow plain HTTP beyond loopback, as behind a proxy that adds TLS
    #[arg(long, env = "JETJOB_PLAIN_HTTP")]
    pub plain_http: bool,

    /// How long an HTTP connection may be idle, or take to send a request's head or its body
    #[arg(long, env = "JETJOB_HTTP_TIMEOUT", value_name = "DURATION", default_value_t = HTTP_TIMEOUT)]
    #[arg(value_parser = at_least_a_second)]
    pub http_timeout: Period,

    /// For the run index, and the token and the channels' key that this admin made
    #[arg(long, env = "JETJOB_DATA_DIR", value_name = "DIR", default_value = "jetjob-admin")]
    pub data_dir: PathBuf,

    /// The bearer token with full rights [default: made on the first start, and kept in the data directory]
    #[arg(long, env = "JETJOB_ROOT_TOKEN", value_name = "TOKEN", hide_env_values = true)]
    pub root_token: Option<String>,

    /// A file with that token
    #[arg(long, env = "JETJOB_ROOT_TOKEN_FILE", value_name = "FILE", conflicts_with = "root_token")]
    pub root_token_file: Option<PathBuf>,

    /// The longest that a new API token may last, and how long it lasts if nothing is said [default: no limit]
    #[arg(long, env = "JETJOB_TOKEN_LIFETIME", value_name = "DURATION", value_parser = at_least_a_second)]
    pub token_lifetime: Option<Period>,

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

    /// How long runs and logs are kept [default: the cluster's, at first 45d]
    #[arg(long, env = "JETJOB_RETENTION", value_name = "DURATION")]
    #[arg(value_parser = at_least_a_second)]
    pub retention: Option<Period>,

    /// The size of the journal and its archive, at which the app that has the most gives way [default: the cluster's, at first 8192]
    #[arg(long, env = "JETJOB_JOURNAL_MEGABYTES", value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=MOST_MEGABYTES))]
    pub journal_megabytes: Option<u64>,

    /// The size of the logs, at which the app that has the most gives way [default: the cluster's, at first 1024]
    #[arg(long, env = "JETJOB_LOG_MEGABYTES", value_name = "N")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=MOST_MEGABYTES))]
    pub log_megabytes: Option<u64>,

    /// The size of this admin's run index, at which the app that has the most history gives way
    #[arg(long, env = "JETJOB_INDEX_MEGABYTES", value_name = "N", default_value_t = INDEX_MEGABYTES)]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=MOST_MEGABYTES))]
    pub index_megabytes: u64,

    /// The part of the runs that this admin indexes, such as 2/3. It asks other admins about the rest
    #[arg(long, env = "JETJOB_SLICE", value_name = "N/M", default_value_t)]
    pub slice: Slice,

    /// Where people reach the console, for links in alerts and for OpenID Connect [default: this admin's own address]
    #[arg(long, env = "JETJOB_PUBLIC_URL", value_name = "URL", value_parser = public_url)]
    pub public_url: Option<Url>,

    /// The time until an alert's first reminder. It then doubles, up to a day. Give every admin the same
    #[arg(long, env = "JETJOB_REMIND_AFTER", value_name = "DURATION", default_value_t = REMIND_AFTER)]
    #[arg(value_parser = at_least_a_second)]
    pub remind_after: Period,

    /// The web console's files.
    #[arg(skip)]
    pub console: Option<Console>,

    #[command(flatten)]
    pub nats: NatsOptions,

    #[command(flatten)]
    pub sso: jetjob_admin_sso::Options,
}

impl Options {
    /// With the defaults for everything else.
    pub fn new(nats: NatsOptions, listen: SocketAddr, data_dir: PathBuf) -> Self {
        Self {
            listen,
            tls: jetjob_tls::Args::default(),
            plain_http: false,
            http_timeout: HTTP_TIMEOUT,
            data_dir,
            root_token: None,
            root_token_file: None,
            token_lifetime: None,
            stream_replicas: None,
            partitions: None,
            zone: None,
            retention: None,
            journal_megabytes: None,
            log_megabytes: None,
            index_megabytes: INDEX_MEGABYTES,
            slice: Slice::default(),
            console: None,
            public_url: None,
            remind_after: REMIND_AFTER,
            nats,
            sso: jetjob_admin_sso::Options::default(),
        }
    }

    pub(crate) fn of_cluster(&self) -> ClusterOptions {
        let Self { retention, journal_megabytes, log_megabytes, partitions, zone, .. } = *self;
        let limits = GivenLimits { retention, journal_megabytes, log_megabytes };
        ClusterOptions { replicas: self.stream_replicas, partitions, zone, limits }
    }

    /// With no slash at its end.
    pub(crate) fn console_url(&self, host: &str) -> String {
        let scheme = if self.tls.tls_cert.is_some() { "https" } else { "http" };
        match &self.public_url {
            Some(url) => url.as_str().trim_end_matches('/').into(),
            None if self.listen.ip().is_unspecified() => format!("{scheme}://{host}:{}", self.listen.port()),
            None => format!("{scheme}://{}", self.listen),
        }
    }
}

fn at_least_a_second(text: &str) -> Result<Period, String> {
    let period: Period = text.parse()?;
    if period < Period::seconds(1) { Err("must be at least 1s".into()) } else { Ok(period) }
}

fn public_url(text: &str) -> Result<Url, String> {
    let is_plain = |url: &Url| url.username().is_empty() && url.query().is_none() && url.fragment().is_none();
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https") && is_plain(url));
    url.ok_or_else(|| "must be an address such as https://example.com/jetjob".into())
}
