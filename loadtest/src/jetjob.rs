//! The jetjob cluster under load: started here, or given.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use async_nats::jetstream;
use futures_util::{StreamExt, TryStreamExt, stream};
use jetjob_api::Page;
use jetjob_api::client::{Client, Reply};
use jetjob_protocol::Timestamp;
use jetjob_sdk::NatsOptions;
use jetjob_testkit::{Admin, Cluster, Nats, NatsCluster, NatsConfig};
use reqwest::{Method, RequestBuilder, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::clock::{SECOND_US, now_us, progress, wait_until};
use crate::options::{GivenOptions, Needs, OwnOptions};
use crate::plan::{HANDLER, LABEL, Placement, Plan, job_name, steps};
use crate::processes::{Pids, Tether};

const JOBS_PER_REQUEST: u32 = 10_000;
const HOUR: i64 = 3600;

pub struct Jetjob {
    pub own: Option<Own>,
    pub nats: NatsOptions,
    pub jetstream: jetstream::Context,
    app: String,
    api: Client,
    /// The most jobs of a plan that were saved.
    jobs: AtomicU32,
}

/// The processes of a cluster that was started here.
pub struct Own {
    tethers: Mutex<BTreeMap<u32, Tether>>,
    pub admins: Vec<Admin>,
    pub cluster: Cluster,
}

impl Own {
    async fn start(options: &OwnOptions, needs: &Needs) -> Result<Self> {
        let binary = crate::binary::find(options.jetjob.as_deref()).await?;
        progress(format_args!("starting NATS and {}", binary.display()));
        let config = NatsConfig { sync: options.sync, ..NatsConfig::default() };
        let nats = match options.nodes {
            Some(3) => NatsCluster::start_with(config).await,
            _ => NatsCluster { nodes: vec![Nats::start_with(config).await] },
        };
        let cluster = Cluster::on_nats_cluster(binary, nats);
        let spawn_admin = |number: u32| {
            let slice = options.slices.map(|slices| format!("{}/{slices}", number % slices + 1));
            let asked = options.admin_env.iter().map(|(name, value)| (name.as_str(), value));
            let variables = needs.admin_env.iter().map(|(name, value)| (*name, value)).chain(asked);
            let variables = variables.chain(slice.iter().map(|slice| ("JETJOB_SLICE", slice)));
            variables.fold(cluster.admin(), |admin, (name, value)| admin.env(name, value)).spawn()
        };
        let admins = (0..options.admins.unwrap_or(needs.admins)).map(spawn_admin).collect();
        let own = Self { tethers: Mutex::default(), admins, cluster };
        own.pids().into_values().try_for_each(|pid| own.tether(pid))?;
        Ok(own)
    }

    fn tether(&self, pid: u32) -> Result<()> {
        self.tethers.lock().unwrap().insert(pid, Tether::new(pid)?);
        Ok(())
    }

    pub fn pids(&self) -> Pids {
        let nodes = self.cluster.nats_cluster().nodes.iter().map(Nats::process);
        let nodes = nodes.zip(1..).map(|(node, number)| (format!("nats-{number}"), node));
        let admins = self.admins.iter().zip(1..).map(|(admin, number)| (format!("admin-{number}"), &**admin));
        nodes.chain(admins).filter(|(_, it)| it.is_running()).map(|(label, it)| (label, it.pid())).collect()
    }

    pub fn kill(&self, admin: &Admin) {
        self.tethers.lock().unwrap().remove(&admin.pid());
        admin.kill();
    }

    pub async fn revive(&self, admin: &Admin) -> Result<()> {
        admin.respawn();
        self.tether(admin.pid())?;
        wait_until_ready(admin).await
    }
}

async fn wait_until_ready(admin: &Admin) -> Result<()> {
    wait_until("an admin to be ready", async || {
        check(admin)?;
        let response = admin.api().request(Method::GET, "/readyz").send().await;
        Ok(response.is_ok_and(|response| response.status().is_success()))
    })
    .await
}

fn check(admin: &Admin) -> Result<()> {
    match admin.exit_status() {
        Some(exit) => bail!("an admin has ended ({exit}): {}", admin.output().trim_end()),
        None => Ok(()),
    }
}

impl Jetjob {
    pub async fn start(app: &str, own: &OwnOptions, given: &GivenOptions, needs: &Needs) -> Result<Self> {
        let (own, nats, url, token) = match given.url.as_deref().zip(given.token.clone()) {
            Some((url, token)) => (None, given.nats.clone(), url.to_owned(), token),
            None => {
                let own = Own::start(own, needs).await?;
                for admin in &own.admins {
                    wait_until_ready(admin).await?;
                }
                let nats = NatsOptions::at(&own.cluster.nats_url());
                let (url, token) = (own.admins[0].url().into(), own.cluster.token().into());
                (Some(own), nats, url, token)
            }
        };
        let mut jetstream = jetstream::new(connect(&nats).await?);
        jetstream.set_timeout(Duration::from_secs(60));
        let api = Client::new(vec![url.parse().context("--url is not a URL")?], Some(&token), crate::http::TIMEOUT)?;
        let jetjob = Self { own, nats, jetstream, app: app.into(), api, jobs: AtomicU32::new(0) };
        jetjob.wait_until_shared_evenly().await?;
        Ok(jetjob)
    }

    pub async fn wait_until_shared_evenly(&self) -> Result<()> {
        wait_until("the admins to share the partitions", async || self.is_shared_evenly().await).await
    }

    async fn is_shared_evenly(&self) -> Result<bool> {
        let owners = self.cluster().await?.owners;
        let mut shares = BTreeMap::<_, usize>::new();
        owners.iter().for_each(|owner| *shares.entry(owner).or_default() += 1);
        let admins = self.own.as_ref().map_or(1, |own| own.admins.len());
        let is_even = self.own.is_none() || shares.values().all(|share| *share <= owners.len().div_ceil(admins));
        Ok(is_even && owners.iter().all(Option::is_some))
    }

    async fn send(&self, request: RequestBuilder) -> Result<Reply> {
        let reply = self.api.send(request).await;
        self.own.iter().try_for_each(|own| check(&own.admins[0]))?;
        reply
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &[&str], query: &[(&str, &str)]) -> Result<T> {
        self.send(self.api.request(Method::GET, path).query(query)).await?.document()
    }

    pub async fn call(&self, method: Method, path: &[&str], body: &Value) -> Result<Reply> {
        self.send(self.api.request(method, path).json(body)).await
    }

    pub async fn cluster(&self) -> Result<jetjob_api::Cluster> {
        self.get(&["cluster"], &[]).await
    }

    pub async fn wait_for_index(&self) -> Result<()> {
        wait_until("the run index to catch up", async || Ok(self.cluster().await?.index_lag == 0)).await?;
        for admin in self.own.iter().flat_map(|own| &own.admins).skip(1).filter(|admin| admin.is_running()) {
            let has_caught_up = async || Ok(admin.api().get("/api/v1/cluster").await.body["index_lag"] == 0);
            wait_until("another admin's index to catch up", has_caught_up).await?;
        }
        Ok(())
    }

    pub async fn executors_online(&self, app: &str) -> Result<usize> {
        Ok(self.get::<Page<jetjob_api::Executor>>(&["executors"], &[("app", app)]).await?.items.len())
    }

    /// Tells whether the owners confirmed that every job is in effect.
    pub async fn apply(&self, count: u32, job: impl Fn(u32) -> Value) -> Result<bool> {
        let mut is_confirmed = true;
        for from in (0..count).step_by(JOBS_PER_REQUEST as usize) {
            let jobs: Vec<_> = (from..count.min(from + JOBS_PER_REQUEST)).map(&job).collect();
            let body = BTreeMap::from([("jobs", jobs)]);
            is_confirmed &= !self.send(self.api.request(Method::POST, &["apply"]).json(&body)).await?.is_pending();
            if from > 0 && from.is_multiple_of(10 * JOBS_PER_REQUEST) {
                progress(format_args!("saved {from} of {count} jobs"));
            }
        }
        Ok(is_confirmed)
    }

    /// The schedules end by themselves, so a load test that dies leaves no load behind.
    pub async fn save(&self, plan: &Plan) -> Result<bool> {
        let load = plan.load;
        let [start, end] = [plan.first, plan.last()].map(|second| Timestamp(second * 1000).to_string());
        self.jobs.fetch_max(load.jobs(), Ordering::Relaxed);
        self.apply(load.jobs(), |number| {
            let cron = match load.period {
                1 => "* * * * * ?".into(),
                period => format!("{}/{period} * * * * ?", number % period),
            };
            let schedule = json!({"cron": cron, "tz": "UTC", "start": start, "end": end});
            let mut job = json!({"app": self.app, "name": job_name(number), "handler": HANDLER, "schedule": schedule});
            if load.handler_ms > 0 {
                job["params"] = load.handler_ms.to_string().into();
            }
            if load.has_steps {
                job["steps"] = steps();
            }
            match load.placement {
                Placement::Anywhere => {}
                Placement::Labelled => job["labels"] = json!({LABEL.0: LABEL.1}),
                Placement::Pool(pool) => job["pool"] = pool.into(),
                Placement::Keys(pool) => (job["pool"], job["pool_key"]) = (pool.into(), job_name(number).into()),
            }
            if let Some(most) = load.max_waiting {
                job["max_waiting"] = most.into();
            }
            job
        })
        .await
    }

    /// Spreads them over the 20 hours that begin in two, so that none is due during a scenario.
    pub async fn save_daily(&self, count: u32) -> Result<()> {
        progress(format_args!("saving {count} daily jobs"));
        let from = now_us() / SECOND_US + 2 * HOUR;
        self.apply(count, |number| {
            let at = from + i64::from(number) * 20 * HOUR / i64::from(count);
            let cron = format!("{} {} {} * * ?", at % 60, at / 60 % 60, at / HOUR % 24);
            let schedule = json!({"cron": cron, "tz": "UTC"});
            let (name, params) = (format!("daily-{number}"), format!("customer={number}"));
            json!({"app": self.app, "name": name, "handler": HANDLER, "params": params, "schedule": schedule})
        })
        .await?;
        self.wait_for_index().await
    }

    pub async fn clean_up(&self) -> Result<()> {
        if self.own.is_some() {
            return Ok(());
        }
        let jobs = self.jobs.load(Ordering::Relaxed);
        progress(format_args!("deleting {jobs} jobs"));
        let delete = async |number| {
            let request = self.api.request(Method::DELETE, &["apps", &self.app, "jobs", &job_name(number)]);
            let reply = self.api.exchange(request).await?;
            if reply.status == StatusCode::NOT_FOUND { Ok(()) } else { self.api.accept(reply).map(drop) }
        };
        let deleted = stream::iter(0..jobs).map(delete).buffer_unordered(64).try_collect().await;
        // The bare queue has the app's name. Most scenarios make none.
        let _ = self.jetstream.delete_stream(&self.app).await;
        deleted
    }
}

pub async fn connect(nats: &NatsOptions) -> Result<async_nats::Client> {
    let link = tokio::time::timeout(Duration::from_secs(15), nats.connect("jetjob-loadtest", None)).await;
    Ok(link.context("NATS cannot be reached")??.client)
}
