//! Drives an XXL-JOB 3.3 or 3.4 admin, or a ratch-job, that runs on this machine, through its HTTP API.

pub mod executor;

use std::cell::RefCell;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use reqwest::Response;
use reqwest::header::{CONTENT_TYPE, COOKIE, SET_COOKIE};
use serde_json::{Value, json};

use crate::clock::progress;
use crate::plan::{HANDLER, Plan, job_name};
use crate::processes::Pids;

const CALLS_AT_ONCE: usize = 16;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Kind {
    XxlJob,
    RatchJob,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::XxlJob => "xxl-job",
            Self::RatchJob => "ratch-job",
        }
    }
}

#[derive(clap::Args)]
pub struct PeerOptions {
    /// Measure this scheduler in place of jetjob: for throughput, burst, lateness and quiet. It must run
    /// on this machine, in a time zone that is whole hours from UTC
    #[arg(long)]
    pub peer: Option<Kind>,
    /// XXL-JOB's admin, with its context path if it has one, or ratch-job's API port
    #[arg(long, value_name = "URL")]
    pub peer_url: Option<String>,
    /// The processes of the peer and its database, for CPU and memory
    #[arg(long, value_name = "PID[,PID]", value_delimiter = ',')]
    pub peer_pid: Vec<u32>,
    /// For one trial on a peer that is then thrown away: wait for no results, and delete no jobs
    #[arg(long)]
    pub starts_only: bool,
    /// The peer's token for executors [default: the one it ships with]
    #[arg(long, env = "JETJOB_PEER_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    #[arg(default_value = "default_token", hide_default_value = true)]
    pub peer_token: String,
    /// The password of XXL-JOB's user `admin` [default: the one it ships with]
    #[arg(long, env = "JETJOB_PEER_PASSWORD", hide_env_values = true, value_name = "PASSWORD")]
    #[arg(default_value = "123456", hide_default_value = true)]
    pub peer_password: String,
}

impl PeerOptions {
    pub fn target(&self) -> Result<(Kind, &str)> {
        let (kind, url) = self.peer.zip(self.peer_url.as_deref()).context("--peer and --peer-url go together")?;
        Ok((kind, url.trim_end_matches('/')))
    }

    pub fn pass_to(&self, executor: &mut Command) {
        if let Ok((kind, url)) = self.target() {
            executor.args(["--peer", kind.name(), "--peer-url", url]).env("JETJOB_PEER_TOKEN", &self.peer_token);
        }
    }

    pub fn pids(&self) -> Pids {
        let program = |pid| std::fs::read_to_string(format!("/proc/{pid}/comm")).unwrap_or_default();
        self.peer_pid.iter().map(|&pid| (format!("{}-{pid}", program(pid).trim_end()), pid)).collect()
    }
}

pub async fn is_ready(kind: Kind, url: &str) -> bool {
    let path = if kind == Kind::RatchJob { "/ratch/v1/raft/metrics" } else { "/" };
    let text = async { anyhow::Ok(crate::http::client()?.get(format!("{url}{path}")).send().await?.text().await?) };
    let has_leader = |text: &str| serde_json::from_str::<Value>(text).is_ok_and(|it| !it["current_leader"].is_null());
    text.await.is_ok_and(|text| kind == Kind::XxlJob || has_leader(&text))
}

pub struct Peer {
    pub kind: Kind,
    url: String,
    app: String,
    http: reqwest::Client,
    /// XXL-JOB's login, and its ID for the app.
    cookie: String,
    group: String,
    jobs: RefCell<Vec<u64>>,
}

impl Peer {
    pub async fn open(options: &PeerOptions, app: &str, executor_urls: impl Iterator<Item = &str>) -> Result<Self> {
        let (kind, url) = options.target()?;
        let (http, (cookie, group, jobs)) = (crate::http::client()?, Default::default());
        let mut peer = Self { kind, url: url.into(), app: app.into(), http, cookie, group, jobs };
        if kind == Kind::XxlJob {
            let login = [("userName", "admin"), ("password", &options.peer_password)];
            let response = peer.send_form("/auth/doLogin", &login).await?;
            let cookies = response.headers().get_all(SET_COOKIE).iter();
            let cookies: Vec<_> = cookies.filter_map(|cookie| cookie.to_str().ok()?.split(';').next()).collect();
            peer.cookie = cookies.join("; ");
            answer(response).await?;

            // Named outright, since XXL-JOB takes up to 30 s to notice an executor that registers.
            let addresses = executor_urls.map(|url| format!("{url}/")).collect::<Vec<_>>().join(",");
            let group = [("appname", app), ("title", "loadtest"), ("addressType", "1"), ("addressList", &addresses)];
            peer.form("/jobgroup/insert", &group).await?;
            let groups = peer.form("/jobgroup/pageList", &[("appname", app), ("title", "")]).await?;
            peer.group = groups["data"]["data"][0]["id"].as_u64().context("the new group is not listed")?.to_string();
        }
        Ok(peer)
    }

    /// How many seconds before a tick the peer must know of it.
    pub fn read_ahead(&self) -> f64 {
        if self.kind == Kind::XxlJob { 6.0 } else { 0.0 }
    }

    /// The peers know no start or end of a schedule, so the plan is moved to lie within one minute,
    /// which the cron expression names.
    pub async fn save(&self, plan: &mut Plan) -> Result<()> {
        ensure!(plan.load.length() <= 60, "a window on a peer can last 60 s at most, with its warm-up");
        if plan.first / 60 != plan.last() / 60 {
            plan.first = plan.last() / 60 * 60;
        }
        let cron = format!("{}-{} {} * * * ?", plan.first % 60, plan.last() % 60, plan.first / 60 % 60);
        let first_ms = (plan.first * 1000).to_string();
        let created = stream::iter(0..plan.load.jobs()).map(|number| self.create(number, &cron, &first_ms));
        created.buffer_unordered(CALLS_AT_ONCE).try_collect().await
    }

    async fn create(&self, number: u32, cron: &str, first_ms: &str) -> Result<()> {
        let (name, params) = (job_name(number), number.to_string());
        let id = match self.kind {
            Kind::XxlJob => {
                let job = [
                    ("jobGroup", self.group.as_str()),
                    ("jobDesc", &name),
                    ("author", "loadtest"),
                    ("scheduleType", "CRON"),
                    ("scheduleConf", cron),
                    ("misfireStrategy", "DO_NOTHING"),
                    ("executorRouteStrategy", "ROUND"),
                    ("executorBlockStrategy", "SERIAL_EXECUTION"),
                    ("executorHandler", HANDLER),
                    ("executorParam", &params),
                    ("glueType", "BEAN"),
                    ("triggerStatus", "1"),
                    ("triggerNextTime", first_ms),
                ];
                self.form("/jobinfo/insert", &job).await?["data"].as_str().and_then(|id| id.parse().ok())
            }
            Kind::RatchJob => {
                let job = json!({
                    "appName": self.app,
                    "namespace": "xxl",
                    "description": name,
                    "scheduleType": "CRON",
                    "cronValue": cron,
                    "blockingStrategy": "SERIAL_EXECUTION",
                    "handleName": HANDLER,
                    "triggerParam": params,
                });
                self.json("/ratch/v1/job/create", job).await?["content"]["id"].as_u64()
            }
        };
        self.jobs.borrow_mut().push(id.context("the peer gave no ID for a new job")?);
        Ok(())
    }

    pub async fn delete_jobs(&self) -> Result<()> {
        let jobs = self.jobs.borrow().clone();
        if !jobs.is_empty() {
            progress(format_args!("deleting {} jobs", jobs.len()));
        }
        let delete = async |id: u64| match self.kind {
            Kind::XxlJob => self.form("/jobinfo/delete", &[("ids[]", &id.to_string())]).await.map(drop),
            Kind::RatchJob => self.json("/ratch/v1/job/remove", json!({"id": id})).await.map(drop),
        };
        stream::iter(jobs).map(delete).buffer_unordered(CALLS_AT_ONCE).try_collect::<()>().await?;
        self.jobs.take();
        Ok(())
    }

    pub async fn clean_up(&self) -> Result<()> {
        self.delete_jobs().await?;
        if self.kind == Kind::XxlJob {
            self.form("/jobgroup/delete", &[("ids[]", &self.group)]).await?;
        }
        Ok(())
    }

    async fn send_form(&self, path: &str, fields: &[(&str, &str)]) -> Result<Response> {
        let body = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
        let request = self.http.post(format!("{}{path}", self.url)).header(COOKIE, &self.cookie);
        Ok(request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(body).send().await?)
    }

    async fn form(&self, path: &str, fields: &[(&str, &str)]) -> Result<Value> {
        answer(self.send_form(path, fields).await?).await
    }

    async fn json(&self, path: &str, body: Value) -> Result<Value> {
        answer(self.http.post(format!("{}{path}", self.url)).json(&body).send().await?).await
    }
}

/// Both peers answer 200 to anything, and put the outcome in the body.
async fn answer(response: Response) -> Result<Value> {
    let (path, status) = (response.url().path().to_owned(), response.status());
    let text = response.text().await?;
    let body: Value = serde_json::from_str(&text).unwrap_or_default();
    ensure!(body["code"] == 200, "the peer answered {path} with {status}: {:?}", format!("{text:.300}"));
    Ok(body)
}
