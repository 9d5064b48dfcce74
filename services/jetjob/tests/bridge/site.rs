//! A cluster with bridges on it, which have only the rights that the manual lists.

use std::ops::Deref;

use jetjob_api::Executor;
use jetjob_testkit::{Api, Auth, Cluster, Nats, NatsConfig, Process, eventually, free_port, json};
use serde_json::Value;

use crate::fake::{Dialect, Fake};

pub const TOKEN: &str = "the-access-token";
const MANUAL: &str = include_str!("../../../../docs/xxl-bridge.md");

pub struct Site {
    pub cluster: Cluster,
    pub api: Api,
}

pub struct Bridge {
    process: Process,
    pub url: String,
}

impl Deref for Bridge {
    type Target = Process;
    fn deref(&self) -> &Process {
        &self.process
    }
}

impl Site {
    pub async fn start() -> Self {
        let user = MANUAL.split("```text").find(|block| block.starts_with("\n{user: bridge")).unwrap();
        let user = user.split("```").next().unwrap().replace("$NATS_BRIDGE_PASSWORD", "second");
        let config = NatsConfig {
            sync: false,
            auth: Auth::Password { user: "admin".into(), password: "first".into() },
            extra: format!("authorization {{ users: [{{user: admin, password: first}}{user}] }}"),
            ..NatsConfig::default()
        };
        let cluster = Cluster::on(env!("CARGO_BIN_EXE_jetjob"), Nats::start_with(config).await);
        let api = cluster.admin().args(&["--partitions", "2"]).start().await.api().clone();
        Self { cluster, api }
    }

    /// With one bridge, and a Java executor of the app `billing`.
    pub async fn small() -> (Self, Bridge, Fake) {
        let site = Self::start().await;
        let bridge = site.bridge(&[]).await;
        let fake = site.fake(Dialect::Java24, "billing", &[&bridge]).await;
        (site, bridge, fake)
    }

    pub async fn bridge(&self, args: &[&str]) -> Bridge {
        self.bridge_on(&self.cluster.nats_url(), args).await
    }

    pub async fn bridge_on(&self, nats: &str, args: &[&str]) -> Bridge {
        let address = format!("127.0.0.1:{}", free_port());
        let mut command = self.cluster.command(&["xxl-bridge", "--nats", nats, "--listen", &address]);
        command
            .env("JETJOB_ACCESS_TOKEN", TOKEN)
            .args(["--nats-user", "bridge", "--nats-password", "second"])
            .args(args);
        let bridge = Bridge { process: Process::spawn("bridge", command), url: format!("http://{address}") };
        bridge.wait_for_output("joined cluster").await;
        bridge
    }

    /// Registered and online.
    pub async fn fake(&self, dialect: Dialect, app: &str, bridges: &[&Bridge]) -> Fake {
        let fake = Fake::new(dialect, app, bridges);
        fake.listen().await;
        fake.tell("registry").await;
        self.wait_for_executor(&fake, |executor| executor.state.to_string() == "online").await;
        fake
    }

    pub async fn wait_for_executor(&self, fake: &Fake, wanted: impl Fn(&Executor) -> bool) -> Executor {
        let is_it = |executor: &Executor| executor.name == fake.name() && wanted(executor);
        eventually("the executor's state", async || self.api.executors().await.into_iter().find(is_it)).await
    }

    /// Saves `APP/NAME`, by default with the handler `hold`.
    pub async fn job(&self, job: &str, fields: Value) {
        let (app, name) = job.split_once('/').unwrap();
        let mut job = json!({"app": app, "name": name, "handler": "hold"});
        job.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.api.put_job(job).await;
    }

    /// The params tell the run from others at the executor.
    pub async fn run(&self, job: &str, params: &str) -> String {
        self.api.run_now_with(job, json!({"params": params})).await
    }

    pub async fn kill(&self, run: &str) {
        self.api.post(&format!("/api/v1/runs/{run}/kill"), json!({})).await.success();
    }

    pub async fn log(&self, run: &str) -> Vec<String> {
        self.api.logs(run).await.into_iter().map(|entry| entry.text).collect()
    }

    pub async fn wait_for_log(&self, run: &str, lines: &[&str]) {
        eventually(&format!("the log {lines:?}"), async || (self.log(run).await == lines).then_some(())).await;
    }

    pub async fn wait_for_reason(&self, run: &str, part: &str) -> String {
        let run = self.api.wait_for_run(run, |run| run.reason.as_ref().is_some_and(|it| it.message.contains(part)));
        run.await.reason.unwrap().message
    }

    /// Waits until the bridges keep no attempt in NATS.
    pub async fn wait_for_no_records(&self) {
        let client = self.cluster.nats().client().await;
        let request = json!({"next_by_subj": "jetjob.xxl.attempt.>", "seq": 1}).to_string();
        eventually("the records to go", async || {
            let reply = client.request("$JS.API.STREAM.MSG.GET.JETJOB_XXL", request.clone().into()).await.ok()?;
            (serde_json::from_slice::<Value>(&reply.payload).unwrap()["error"]["err_code"] == 10037).then_some(())
        })
        .await;
    }
}
