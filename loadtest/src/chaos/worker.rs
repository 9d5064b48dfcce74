//! The executor of a fault run: a process of its own, whose handler notes its start and its end.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use jetjob_sdk::{Context, Executor, Failure, NatsOptions, Timestamp};

use super::load::{APP, FAIL_ONCE, HANDLER, ITEMS};
use super::notes::{Note, Step};

#[derive(clap::Args)]
pub struct Worker {
    name: String,
    data_dir: PathBuf,
    notes: PathBuf,
}

impl Worker {
    pub async fn serve(self, nats: NatsOptions) -> Result<()> {
        tracing_subscriber::fmt().with_env_filter("info,async_nats=off").with_ansi(false).init();
        let notes = Arc::new(File::options().append(true).open(self.notes)?);
        let executor = Executor::new(APP, nats).name(self.name).data_dir(self.data_dir);
        Ok(executor.handler(HANDLER, move |context| work(context, notes.clone())).run_until_signal().await?)
    }
}

async fn work(context: Context, notes: Arc<File>) -> Result<(), Failure> {
    let note = |step| Note {
        step,
        at: Timestamp::now(),
        job: context.job().name().into(),
        due: context.scheduled_at(),
        run: context.run_id(),
        of: context.step().map(String::from),
        shard: context.item_index().unwrap_or(context.shard_index()),
        attempt: context.attempt(),
        token: context.fencing_token(),
        executor: context.executor_name().into(),
    };
    note(Step::Started).write(&notes)?;
    if let Ok(milliseconds) = context.params().parse() {
        context.log("working");
        tokio::time::sleep(Duration::from_millis(milliseconds)).await;
    }
    context.set_output(Vec::from_iter(0..ITEMS))?;
    let fails = context.params() == FAIL_ONCE && context.attempt() == 1;
    note(if fails { Step::Failed } else { Step::Succeeded }).write(&notes)?;
    if fails { Err(Failure::new("as planned")) } else { Ok(()) }
}
