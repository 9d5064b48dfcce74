//! The builder, and its checks.

use std::collections::HashMap;
use std::path::{self, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use jetjob_protocol::{Labels, SmolStr, check_name, limits};
use serde_json::Value;
#[cfg(unix)]
use tokio::signal::unix::{SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{ctrl_break, ctrl_c};

use crate::core::{Config, HANDLER_LIST_BYTES, encoded_len, millis};
use crate::handler::{self, Handler};
use crate::requests::{Admins, Requests};
use crate::runtime::{self, Settings, Signals};
use crate::{CancellationToken, Client, Context, Error, Failure, Job, NatsOptions, ResultMessage, Uuid};

const NAME_BYTES: usize = 255;

/// Runs an app's handlers when admins offer work.
#[must_use = "an executor does nothing until it is run"]
pub struct Executor {
    app: String,
    nats: NatsOptions,
    name: Option<String>,
    data_dir: Option<PathBuf>,
    concurrency: usize,
    grace: Duration,
    log_limit: usize,
    labels: Vec<(String, String)>,
    /// From the variable. They count only if the code gives none.
    pub(crate) default_labels: Labels,
    reserved: bool,
    reads_secrets: bool,
    handlers: Vec<(String, Handler)>,
    jobs: Vec<Value>,
    requests: Arc<Requests>,
}

impl Executor {
    pub fn new(app: &str, nats: NatsOptions) -> Self {
        Self {
            app: app.into(),
            nats,
            name: None,
            data_dir: None,
            concurrency: 64,
            grace: Duration::from_secs(30),
            log_limit: limits::LOG_BYTES,
            labels: Vec::new(),
            default_labels: Labels::default(),
            reserved: false,
            reads_secrets: false,
            handlers: Vec::new(),
            jobs: Vec::new(),
            requests: Arc::new(Requests::new(app)),
        }
    }

    /// A label for people. The default is the host's name.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.name = Some(name.into());
        self
    }

    /// Where results wait while NATS is away. One executor uses it at a time. The default is
    /// `jetjob/executors/APP/NAME` in the user's state directory.
    pub fn data_dir(mut self, path: impl Into<PathBuf>) -> Self {
        self.data_dir = Some(path.into());
        self
    }

    /// How many handlers run at once, from 1 to 10,000. The default is 64.
    pub fn concurrency(mut self, slots: usize) -> Self {
        self.concurrency = slots;
        self
    }

    /// How long running handlers may go on at shutdown before they are interrupted. The default is 30 s.
    pub fn grace(mut self, grace: Duration) -> Self {
        self.grace = grace;
        self
    }

    /// The size at which an attempt's log is cut. The default is 16 MiB.
    pub fn log_limit(mut self, bytes: usize) -> Self {
        self.log_limit = bytes;
        self
    }

    /// Adds a label that work can ask for, up to 20. Labels given here replace those of `JETJOB_LABELS`.
    pub fn label(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.labels.push((name.into(), value.into()));
        self
    }

    /// Whether it takes only work that names all of its labels. The default is false.
    pub fn reserved(mut self, reserved: bool) -> Self {
        self.reserved = reserved;
        self
    }

    /// Takes work with `secrets` too. Every handler must then heed [`Context::secret_names`].
    #[doc(hidden)]
    pub fn reading_secrets(mut self) -> Self {
        self.reads_secrets = true;
        self
    }

    /// Registers a handler. Each attempt is a task on the runtime that [`run`](Self::run) is called on.
    pub fn handler<F, Fut, T>(mut self, name: impl Into<String>, handler: F) -> Self
    where
        F: Fn(Context) -> Fut + Send + Sync + 'static,
        Fut: Future<Output = Result<T, Failure>> + Send + 'static,
        T: ResultMessage,
    {
        self.handlers.push((name.into(), handler::erase(handler)));
        self
    }

    /// Declares a job of one of its handlers, which admins then create or update. A handler may have several.
    pub fn job(mut self, job: Job) -> Self {
        self.jobs.push(job.0);
        self
    }

    /// A client on this executor's connection, for the rest of the program. It works for as long as the executor runs.
    pub fn client(&self) -> Client {
        Client(Admins::Real(self.requests.clone()))
    }

    /// Works until `shutdown` is cancelled, then finishes what it holds and reports. Waits for NATS
    /// and for an admin as long as it takes. Dropping the future interrupts the handlers.
    pub async fn run(self, shutdown: CancellationToken) -> Result<(), Error> {
        runtime::run(self.settings()?, Signals { shutdown, hurry: CancellationToken::new() }).await
    }

    /// Runs until SIGTERM or SIGINT. A second signal ends the grace period.
    pub async fn run_until_signal(self) -> Result<(), Error> {
        #[cfg(unix)]
        let (terminate, interrupt) = (signal(SignalKind::terminate()), signal(SignalKind::interrupt()));
        #[cfg(windows)]
        let (terminate, interrupt) = (ctrl_break(), ctrl_c());
        let mut terminate = terminate.map_err(Error::system("listen for signals"))?;
        let mut interrupt = interrupt.map_err(Error::system("listen for signals"))?;
        let signals = Signals::default();
        let mut running = std::pin::pin!(runtime::run(self.settings()?, signals.clone()));
        for token in [signals.shutdown, signals.hurry] {
            tokio::select! {
                result = &mut running => return result,
                _ = terminate.recv() => token.cancel(),
                _ = interrupt.recv() => token.cancel(),
            }
        }
        running.await
    }

    fn settings(mut self) -> Result<Settings, Error> {
        check_name(&self.app).map_err(|cause| Error::Setting(format!("app {:?}: {cause}", self.app)))?;
        let name = self.name.map_or_else(host_name, Ok)?;
        check_label("the executor's name", &name, NAME_BYTES)?;
        if !(1..=limits::CONCURRENCY).contains(&self.concurrency) {
            let (most, given) = (limits::CONCURRENCY, self.concurrency);
            return Err(Error::Setting(format!("concurrency must be from 1 to {most}, and is {given}")));
        }
        let given = self.labels.iter().map(|(name, value)| (name.trim(), value.trim()));
        let labels =
            if self.labels.is_empty() { self.default_labels } else { Labels::new(given).map_err(Error::Setting)? };
        if self.reserved && labels.is_empty() {
            return Err(Error::Setting("a reserved executor needs at least one label".into()));
        }
        let handlers = by_name(self.handlers)?;
        check_jobs(&self.jobs, &handlers)?;
        // These are opened again later, when the program may have changed its working directory.
        self.nats.pin_paths();
        let given = self.data_dir.map(|given| path::absolute(&given).unwrap_or(given));
        let data_dir = given.map_or_else(|| default_data_dir(&self.app, &name), Ok)?;
        if data_dir.as_os_str().is_empty() {
            return Err(Error::Setting("the data directory must not be empty".into()));
        }
        let config = Config {
            app: self.app.into(),
            instance: self.requests.instance.clone(),
            name: name.into(),
            handlers: handlers.keys().cloned().collect(),
            slots: self.concurrency,
            log_limit: self.log_limit,
            labels,
            reserved: self.reserved,
            reads_secrets: self.reads_secrets,
            waits: true,
        };
        let Self { nats, jobs, requests, .. } = self;
        Ok(Settings { config, nats, data_dir, grace_ms: millis(self.grace), handlers, jobs, requests })
    }
}

fn by_name(listed: Vec<(String, Handler)>) -> Result<HashMap<SmolStr, Handler>, Error> {
    if listed.iter().map(|(name, _)| encoded_len(name) + 1).sum::<usize>() > HANDLER_LIST_BYTES {
        return Err(Error::Setting(format!("the handlers' names together exceed {HANDLER_LIST_BYTES} bytes")));
    }
    let mut handlers = HashMap::new();
    for (name, handler) in listed {
        check_label("a handler's name", &name, limits::HANDLER_BYTES)?;
        if handlers.insert(SmolStr::new(&name), handler).is_some() {
            return Err(Error::Setting(format!("the handler {name:?} is registered twice")));
        }
    }
    Ok(handlers)
}

/// What must hold even if no admin answers to check the rest.
fn check_jobs(jobs: &[Value], handlers: &HashMap<SmolStr, Handler>) -> Result<(), Error> {
    let (most, most_bytes) = (limits::DECLARED_JOBS, limits::DECLARED_BYTES);
    if jobs.len() > most || jobs.iter().map(|job| job.to_string().len() + 1).sum::<usize>() >= most_bytes {
        return Err(Error::Setting(format!("an executor declares at most {most} jobs, of {most_bytes} bytes in all")));
    }
    match jobs.iter().map(|job| &job["handler"]).find(|name| !handlers.contains_key(name.as_str().unwrap_or_default()))
    {
        Some(name) => Err(Error::Setting(format!("a job is declared for the handler {name}, which is not registered"))),
        None => Ok(()),
    }
}

fn check_label(what: &str, label: &str, bytes: usize) -> Result<(), Error> {
    let problem = if label.trim().is_empty() {
        "must not be empty".into()
    } else if label.len() > bytes {
        format!("has at most {bytes} bytes, and this one has {}", label.len())
    } else if label.contains(char::is_control) {
        format!("must not have control characters, as {label:?} does")
    } else {
        return Ok(());
    };
    Err(Error::Setting(format!("{what} {problem}")))
}

fn host_name() -> Result<String, Error> {
    Ok(hostname::get().map_err(Error::system("read the host's name"))?.to_string_lossy().into_owned())
}

fn default_data_dir(app: &str, name: &str) -> Result<PathBuf, Error> {
    let base = dirs::state_dir().or_else(dirs::data_local_dir);
    let base = base.ok_or_else(|| Error::Setting("this user has no home directory: set a data directory".into()))?;
    Ok(base.join("jetjob/executors").join(app).join(folder_name(name)))
}

/// A name is any text. One that is not plain gets a hash, so that it stays one folder of its own.
fn folder_name(name: &str) -> String {
    if check_name(name).is_ok() {
        return name.into();
    }
    let plain: String = name.chars().take(40).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
    format!("{plain}.{}", Uuid::new_v5(&Uuid::NAMESPACE_OID, name.as_bytes()).simple())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn executor(app: &str) -> Executor {
        Executor::new(app, NatsOptions::at("nats://127.0.0.1:1")).data_dir("unused")
    }

    #[test]
    fn a_bad_setting_is_named() {
        let nothing = |_| async { Ok(()) };
        let crowded = (0..1000).fold(executor("a"), |executor, n| executor.handler(format!("{n:0200}"), nothing));
        for (executor, expected) in [
            (executor("a.b"), "has '.'"),
            (executor("a").name(" "), "name must not be empty"),
            (executor("a").name("x\n"), "control characters"),
            (executor("a").concurrency(0), "from 1 to 10000"),
            (executor("a").concurrency(10_001), "is 10001"),
            (executor("a").data_dir(""), "directory must not be empty"),
            (executor("a").handler("x".repeat(256), nothing), "at most 255 bytes"),
            (executor("a").handler("h", nothing).handler("h", nothing), "\"h\" is registered twice"),
            (executor("a").label("gpu", ""), "`gpu=`"),
            (executor("a").label("gpu", "a,b=c"), "`gpu=a,b=c`"),
            (executor("a").label("gpu", "a").label("gpu", "b"), "gpu has two values"),
            ((0..21).fold(executor("a"), |executor, n| executor.label(n.to_string(), "x")), "at most 20"),
            (executor("a").reserved(true), "needs at least one label"),
            (executor("a").handler("h", nothing).job(Job::new("g")), "handler \"g\", which is not registered"),
            ((0..201).fold(executor("a"), |executor, _| executor.job(Job::new("h"))), "at most 200 jobs"),
            (executor("a").job(Job::new("h").params(&"x".repeat(128 * 1024))), "131072 bytes in all"),
            (crowded, "names together"),
        ] {
            let message = executor.settings().err().expect(expected).to_string();
            assert!(message.contains(expected), "{message}");
        }
    }

    #[test]
    fn labels_in_code_replace_those_of_the_variable() {
        let from_variable = || Executor { default_labels: "zone=east".parse().unwrap(), ..executor("a") };
        let labels = |executor: Executor| executor.settings().unwrap().config.labels.to_string();
        assert_eq!(labels(from_variable()), "zone=east");
        assert_eq!(labels(from_variable().label(" gpu", "a100 ").label("区", "东")), "gpu=a100,区=东");
    }

    #[test]
    fn paths_do_not_follow_the_working_directory() {
        let nats = NatsOptions { nats_tls_ca: Some("ca.pem".into()), ..NatsOptions::at("nats://127.0.0.1:1") };
        let settings = Executor::new("a", nats).data_dir("data").settings().unwrap();
        let here = std::env::current_dir().unwrap();
        assert_eq!((settings.data_dir, settings.nats.nats_tls_ca), (here.join("data"), Some(here.join("ca.pem"))));
    }

    #[test]
    fn any_name_gives_one_folder_of_its_own() {
        assert_eq!(folder_name("worker-1"), "worker-1");
        assert_ne!(folder_name("东区"), folder_name("西区"));
        for name in ["..", "/etc", "a/../b", &"账".repeat(85)] {
            let folder = folder_name(name);
            assert!(!folder.contains('/') && !folder.starts_with('.') && folder.len() < 100, "{folder}");
        }
    }
}
