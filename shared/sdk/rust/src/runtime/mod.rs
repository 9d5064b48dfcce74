//! Drives the core with NATS, the disk, a clock and tokio tasks.
//!
//! The driver and its connection have a thread of their own, so that handlers which block the
//! application's runtime delay no heartbeat.

mod driver;
mod lock;
mod saver;
mod store;
mod tasks;
mod transport;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use jetjob_protocol::requests::Ask;
use jetjob_protocol::{SmolStr, subjects};
use serde_json::Value;
use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;
use tracing::{info, warn};

use self::driver::Driver;
pub(crate) use self::driver::Signals;
use self::lock::DataDir;
use self::saver::Saver;
use self::store::Store;
use self::tasks::Tasks;
use self::transport::Transport;
use crate::cluster::ClusterGuard;
use crate::core::{Config, Core};
use crate::handler::Handler;
use crate::requests::Requests;
use crate::shared::Shared;
use crate::{Error, NatsOptions, RequestError};

pub(crate) struct Settings {
    pub config: Config,
    pub nats: NatsOptions,
    pub data_dir: PathBuf,
    pub grace_ms: i64,
    pub handlers: HashMap<SmolStr, Handler>,
    pub jobs: Vec<Value>,
    pub requests: Arc<Requests>,
}

pub(crate) async fn run(settings: Settings, signals: Signals) -> Result<(), Error> {
    let signals = Signals { shutdown: signals.shutdown.child_token(), hurry: signals.hurry.child_token() };
    let _when_dropped = (signals.shutdown.clone().drop_guard(), signals.hurry.clone().drop_guard());
    crate::panics::keep_traces();
    let application = Handle::current();
    let (finish, finished) = oneshot::channel();
    let drive = move || {
        let runtime = Builder::new_current_thread().enable_all().build().map_err(Error::system("start a runtime"))?;
        let requests = settings.requests.clone();
        let result = runtime.block_on(serve(settings, signals, application));
        requests.close();
        // A name lookup that hangs must not hold up the exit.
        runtime.shutdown_background();
        result
    };
    let thread = std::thread::Builder::new().name("jetjob-executor".into());
    thread.spawn(move || finish.send(drive()).is_ok()).map_err(Error::system("start a thread"))?;
    finished.await.expect("the executor's thread panicked")
}

async fn serve(settings: Settings, signals: Signals, application: Handle) -> Result<(), Error> {
    let Settings { config, nats, data_dir, grace_ms, handlers, jobs, requests } = settings;
    let Config { app, instance, name, slots, .. } = config.clone();
    let data_dir = DataDir::lock(&data_dir)?;
    let join = async {
        let link = nats.connect(&format!("jetjob executor {app}/{name}"), Some(&subjects::inbox_prefix(&app))).await?;
        let transport = Transport::subscribe(&link, &app, &instance).await?;
        let mut guard = ClusterGuard::wait_for_cluster(link).await?;
        requests.open(guard.line());
        tokio::select! {
            checked = check_jobs(&requests, &jobs) => checked?,
            never = guard.watch() => match never {},
        }
        Ok::<_, Error>((transport, guard))
    };
    let Some(joined) = signals.shutdown.run_until_cancelled(join).await else { return Ok(()) };
    let (transport, guard) = joined?;

    let (store, predecessors) = Store::open(data_dir, &app, guard.cluster(), &instance)?;
    let saver = Saver::start(store);
    let mut core = Core::new(config, predecessors, 0);
    core.declare(jobs);
    core.handle_connected(0);
    let shared = Arc::new(Shared::new(name.clone(), core, requests));
    info!(%instance, slots, "executor {name} serves the app {app}");
    let tasks = Tasks::new(application, handlers, shared.clone());
    Driver::new(shared.clone(), transport, guard, tasks, &saver).run(signals, grace_ms).await;

    let (data_dir, saved) = saver.finish().await;
    let unsent = shared.core().unsent_results();
    let running = shared.core().running();
    if unsent > 0 && saved.is_ok() {
        warn!("{unsent} results wait in {}: the next executor there will send them", data_dir.path().display());
    }
    if running > 0 {
        warn!("{running} handlers block their threads and could not be stopped: they will be declared lost");
        // A successor would declare them dead while they still run.
        std::mem::forget(data_dir);
    }
    saved.inspect(|()| info!("executor {name} has stopped"))
}

/// Only a wrong definition keeps the executor from starting: its other jobs must not wait for an admin.
async fn check_jobs(requests: &Requests, jobs: &[Value]) -> Result<(), Error> {
    if jobs.is_empty() {
        return Ok(());
    }
    match requests.ask(Ask::CheckJobs(jobs.into())).await {
        Ok(response) => response.warnings.iter().for_each(|warning| warn!("{warning}")),
        Err(RequestError::Refused { code, message }) if code == "invalid" => return Err(Error::Declaration(message)),
        Err(RequestError::InDoubt) => {
            warn!("no admin has checked the declared jobs; `jetjob doctor` names a wrong one")
        }
        Err(other) => warn!("the declared jobs are not checked: {other}"),
    }
    Ok(())
}
