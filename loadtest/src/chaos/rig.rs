//! Three NATS nodes, three admins and three executors, each of which reaches each node through a proxy.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};
use jetjob_api::{Page, Run};
use jetjob_protocol::wire::ExecutorState;
use jetjob_testkit::{Admin, Cluster, Method, Nats, NatsCluster, NatsConfig, Process, Proxy};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::load::APP;
use crate::processes::Tether;

pub const EACH: usize = 3;
pub const NOTES: &str = "handlers.jsonl";
const API_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Nats(usize),
    Admin(usize),
    Executor(usize),
}

impl Part {
    pub fn clients() -> impl Iterator<Item = Self> {
        (0..EACH).map(Self::Admin).chain((0..EACH).map(Self::Executor))
    }

    pub fn all() -> impl Iterator<Item = Self> {
        (0..EACH).map(Self::Nats).chain(Self::clients())
    }

    pub fn name(self) -> String {
        match self {
            Self::Nats(number) => format!("node-{number}"),
            Self::Admin(number) => format!("admin-{number}"),
            Self::Executor(number) => format!("executor-{number}"),
        }
    }
}

pub struct Rig {
    tethers: BTreeMap<Part, Tether>,
    executors: Vec<Process>,
    pub admins: Vec<Admin>,
    cluster: Cluster,
    links: BTreeMap<Part, Vec<Proxy>>,
    dir: PathBuf,
}

/// All clients share one account, whose limit can be changed while the servers run.
fn account(max_file: &str) -> String {
    format!(
        "accounts {{ JETJOB {{ jetstream {{ max_file: {max_file} }}, users: [{{user: jetjob}}] }} }}\n\
         no_auth_user: jetjob"
    )
}

impl Rig {
    pub async fn start(binary: &Path, dir: &Path, partitions: u16, admin_env: &[(String, String)]) -> Result<Self> {
        let nats = NatsCluster::start_with(NatsConfig { extra: account("-1"), ..NatsConfig::default() }).await;
        let mut rig = Self {
            tethers: BTreeMap::new(),
            executors: Vec::new(),
            admins: Vec::new(),
            cluster: Cluster::on_nats_cluster(binary, nats),
            links: BTreeMap::new(),
            dir: dir.into(),
        };
        for part in Part::clients() {
            let mut proxies = Vec::new();
            for number in 0..EACH {
                proxies.push(Proxy::start(rig.node(number)).await);
            }
            let urls = proxies.iter().map(Proxy::url).collect::<Vec<_>>().join(",");
            rig.links.insert(part, proxies);
            if let Part::Admin(_) = part {
                let admin = rig.cluster.admin().nats(&urls).env("JETJOB_PARTITIONS", partitions.to_string());
                rig.admins.push(admin_env.iter().fold(admin, |admin, (name, value)| admin.env(name, value)).spawn());
            } else {
                let mut command = Command::new(std::env::current_exe()?);
                command.args(["chaos-executor", &part.name()]).args([dir.join(part.name()), dir.join(NOTES)]);
                command.env_clear().args(["--nats", &urls]);
                rig.executors.push(Process::spawn(&part.name(), command));
            }
        }
        Part::all().try_for_each(|part| rig.tether(part))?;
        Ok(rig)
    }

    pub fn node(&self, number: usize) -> &Nats {
        &self.cluster.nats_cluster().nodes[number]
    }

    pub fn process(&self, part: Part) -> &Process {
        match part {
            Part::Nats(number) => self.node(number).process(),
            Part::Admin(number) => &self.admins[number],
            Part::Executor(number) => &self.executors[number],
        }
    }

    pub fn links(&self, part: Part) -> &[Proxy] {
        &self.links[&part]
    }

    pub fn limit_store(&self, is_full: bool) {
        (0..EACH).for_each(|number| self.node(number).reload(&account(if is_full { "1" } else { "-1" })));
    }

    fn tether(&mut self, part: Part) -> Result<()> {
        self.tethers.insert(part, Tether::new(self.process(part).pid())?);
        Ok(())
    }

    pub fn kill(&mut self, part: Part) {
        self.tethers.remove(&part);
        self.process(part).kill();
    }

    pub async fn restart(&mut self, part: Part) -> Result<()> {
        self.kill(part);
        self.keep_output(part)?;
        match part {
            Part::Nats(number) => self.node(number).restart().await,
            _ => self.process(part).restart(),
        }
        self.tether(part)
    }

    pub fn keep_output(&self, part: Part) -> Result<()> {
        let mut file = File::options().create(true).append(true).open(self.dir.join(part.name() + ".log"))?;
        Ok(file.write_all(self.process(part).output().as_bytes())?)
    }

    /// Fails if a process has ended that no fault ended.
    pub fn check_running(&self) -> Result<()> {
        for &part in self.tethers.keys() {
            if let Some(exit) = self.process(part).exit_status() {
                bail!("{} ended by itself ({exit})", part.name());
            }
        }
        Ok(())
    }

    /// The status, and the body.
    pub async fn ask(&self, admin: usize, method: Method, path: &str, body: Option<&Value>) -> Result<(u16, String)> {
        let api = self.admins[admin].api();
        let request = api.request(method, path).timeout(API_PATIENCE);
        let response = api.try_send(body.into_iter().fold(request, |request, body| request.json(body))).await?;
        Ok((response.status, response.text))
    }

    async fn get<T: DeserializeOwned>(&self, admin: usize, path: &str) -> Result<T> {
        match self.ask(admin, Method::GET, path, None).await? {
            (200, text) => Ok(serde_json::from_str(&text)?),
            (status, text) => bail!("admin-{admin} answers {path} with {status}: {text}"),
        }
    }

    pub async fn save(&self, admin: usize, job: &Value) -> Result<(u16, String)> {
        let path = format!("/api/v1/apps/{APP}/jobs/{}", job["name"].as_str().unwrap_or_default());
        self.ask(admin, Method::PUT, &path, Some(job)).await
    }

    /// Fails unless every admin is ready, has its share of the partitions, and sees every executor.
    pub async fn check_whole(&self) -> Result<()> {
        for admin in 0..EACH {
            if let (status @ 300.., text) = self.ask(admin, Method::GET, "/readyz", None).await? {
                bail!("admin-{admin} is not ready ({status}): {text}");
            }
            let jetjob_api::Cluster { admin: id, owners, .. } = self.get(admin, "/api/v1/cluster").await?;
            let owned = owners.iter().flatten().filter(|owner| **owner == id).count();
            if owned < owners.len() / EACH {
                bail!("admin-{admin} owns only {owned} partitions");
            }
            let executors: Page<jetjob_api::Executor> = self.get(admin, "/api/v1/executors").await?;
            let online = executors.items.iter().filter(|executor| executor.state == ExecutorState::Online).count();
            if online != EACH {
                bail!("admin-{admin} sees {online} executors online");
            }
        }
        Ok(())
    }

    pub async fn history(&self, admin: usize) -> Result<Vec<Run>> {
        let (mut runs, mut cursor) = (Vec::new(), String::new());
        loop {
            let page: Page<Run> = self.get(admin, &format!("/api/v1/runs?app={APP}&limit=1000{cursor}")).await?;
            for run in page.items {
                // A list has no attempts of steps.
                let is_whole = run.steps.is_empty();
                runs.push(if is_whole { run } else { self.get(admin, &format!("/api/v1/runs/{}", run.id)).await? });
            }
            let Some(next) = page.next_cursor else { return Ok(runs) };
            cursor = format!("&cursor={next}");
        }
    }
}
