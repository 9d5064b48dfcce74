//! `jetjob backup` and `jetjob restore`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use jetjob_admin_backup::{Failure, Summary};
use jetjob_connect::NatsOptions;

use crate::exit::Code;
use crate::{output, service};

const REPORT_EVERY: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Backup {
    /// The backup file
    file: PathBuf,
    /// Print JSON
    #[arg(long, env = "JETJOB_JSON")]
    json: bool,
    #[command(flatten)]
    nats: NatsOptions,
}

#[derive(clap::Args)]
pub struct Restore {
    /// Copies of each stream [default: 3 on a NATS cluster, else 1]
    #[arg(long, env = "JETJOB_STREAM_REPLICAS", value_name = "N", value_parser = clap::value_parser!(u8).range(1..=5))]
    stream_replicas: Option<u8>,
    #[command(flatten)]
    source: Backup,
}

impl Backup {
    pub async fn run(self) -> anyhow::Result<()> {
        // Left to the signal, an interrupted backup would leave its temporary file behind.
        let (shutdown, mut progress) = (service::shutdown_on_signal()?, progress());
        let outcome =
            shutdown.run_until_cancelled(jetjob_admin_backup::backup(&self.nats, &self.file, &mut progress)).await;
        self.report("backed up", outcome.unwrap_or_else(|| Err(anyhow::anyhow!("interrupted; no file was written"))))
    }

    fn report(&self, done: &str, outcome: anyhow::Result<Summary>) -> anyhow::Result<()> {
        let summary = outcome.map_err(|error| match error.downcast_ref() {
            Some(Failure::BadFile(_)) => Code::BadInput.error(format_args!("{error:#}")),
            Some(Failure::Refused(_)) => Code::Refused.error(format_args!("{error:#}")),
            Some(Failure::Unavailable(_)) => Code::Unavailable.error(format_args!("{error:#}")),
            None => error,
        })?;
        if self.json {
            return output::json(&summary);
        }
        let Summary { cluster, taken_at, bytes } = summary;
        output::line(format_args!("{done} cluster {} as of {taken_at}: {}", cluster.id, mebibytes(bytes)))
    }
}

impl Restore {
    pub async fn run(self) -> anyhow::Result<()> {
        let Backup { file, nats, .. } = &self.source;
        self.source
            .report("restored", jetjob_admin_backup::restore(nats, file, self.stream_replicas, &mut progress()).await)
    }
}

/// A line for each step, and one a second while it lasts.
fn progress() -> impl FnMut(&str, u64, Option<u64>) {
    let (mut current, mut said_at) = (String::new(), Instant::now());
    move |step, done, size| {
        if step != current || said_at.elapsed() >= REPORT_EVERY {
            (current, said_at) = (step.into(), Instant::now());
            let rest = size.map_or("written".into(), |size| format!("of {}", mebibytes(size)));
            output::note(format_args!("{step}: {} {rest}", mebibytes(done)));
        }
    }
}

fn mebibytes(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}
