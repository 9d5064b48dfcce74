//! Real, unmodified XXL-JOB executors, all on one cluster. The Makefile installs them and runs this.

use std::path::Path;
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use futures_util::future::join_all;
use jetjob_protocol::wire::ExecutorState;
use jetjob_testkit::{Api, Cluster, Process, Run, Status, eventually, eventually_within, free_port, json, run};
use serde_json::Value;

const TOKEN: &str = "the-access-token";
const BEFORE_IT_LAPSES: Duration = Duration::from_secs(55);
const GROOVY: &str = r#"
import com.xxl.job.core.context.XxlJobHelper
import com.xxl.job.core.handler.IJobHandler

class Glue extends IJobHandler {
    void execute() { XxlJobHelper.handleSuccess("WORD " + XxlJobHelper.getJobParam()) }
}"#;

struct App<'a> {
    cluster: &'a Cluster,
    api: Api,
    kind: &'a str,
    name: String,
    process: Process,
}

#[tokio::test]
async fn real_executors_work_through_the_bridge_and_its_restart() {
    let variable = |name| env::var(name).expect("run this with `make test JETJOB=path/to/jetjob`");
    let cluster = Cluster::new(variable("JETJOB_BINARY")).await;
    cluster.admin().start().await;
    let (address, nats) = (format!("127.0.0.1:{}", free_port()), cluster.nats_url());
    let mut command = cluster.command(&["xxl-bridge", "--nats", &nats, "--listen", &address, "--access-token", TOKEN]);
    command.args(["--admin-url", cluster.api().url(), "--tz", "UTC"]);
    let bridge = Process::spawn("bridge", command);
    bridge.wait_for_output("joined cluster").await;
    let kinds = variable("XXL_EXECUTORS");
    let apps: Vec<_> = kinds.split_whitespace().map(|kind| App::start(&cluster, kind, &address)).collect();

    let small = kinds.contains("pyxxl").then(|| a_client_manages_jobs_of_a_small_executor(&cluster, &address));
    tokio::join!(join_all(apps.iter().map(App::runs_fails_and_stops)), join_all(small));
    join_all(apps.iter().map(App::runs_steps_of_another_app)).await;
    join_all(apps.iter().filter(|app| app.kind.starts_with("java")).map(App::runs_glue)).await;

    let running = join_all(apps.iter().map(|app| app.hold("work", "restart"))).await;
    bridge.restart();
    bridge.wait_for_output("listening").await;
    for (app, id) in apps.iter().zip(running) {
        app.release("restart", &id).await;
    }
    join_all(apps.iter().map(App::leaves)).await;
}

async fn a_client_manages_jobs_of_a_small_executor(cluster: &Cluster, bridge: &str) {
    let python = |script: &str, args: &[&str]| {
        let build = Path::new(env!("CARGO_MANIFEST_DIR")).join("build/pyxxl");
        let mut command = Command::new(build.join("bin/python"));
        command.arg(build.join(script)).args(args).current_dir(cluster.path(""));
        command.env("NO_PROXY", "127.0.0.1").env("no_proxy", "127.0.0.1");
        command
    };
    let (api, url) = (cluster.api(), format!("http://{bridge}"));
    let executor = Process::spawn("flask", python("small.py", &[&url, TOKEN, "small", &free_port().to_string()]));
    api.put("/api/v1/users/ann", json!({"password": "a long password", "roles": {"small": "editor"}})).await.success();
    run(python("manage.py", &[&url, "ann", "a long password", "small"])).await.success();
    executor.wait_for_output("started from the client").await;

    api.put_job(json!({"app": "small", "name": "long", "handler": "echo", "timeout": "1h", "lost_after": "7s"})).await;
    api.put_job(json!({"app": "small", "name": "misspelt", "handler": "ehco"})).await;
    let waiting = api.run_now("small/misspelt").await;
    api.wait_for_run(waiting, |run| run.reason.iter().any(|it| it.message.contains("has the handler ehco"))).await;
    let lost = api.run_now_with("small/long", json!({"params": "never ends"})).await;
    let next = api.run_now_with("small/long", json!({"params": "next"})).await;
    executor.wait_for_output("started never ends").await;
    executor.kill();
    eventually("its absence", async || api.executors().await.into_iter().find(|it| it.app == "small")?.problem).await;
    executor.restart();
    api.wait_for_status(lost, Status::Lost).await;
    assert_eq!(api.wait_for_status(next, Status::Succeeded).await.attempts[0].message, "next");
}

impl<'a> App<'a> {
    fn start(cluster: &'a Cluster, kind: &'a str, bridge: &str) -> Self {
        let mut command = Command::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("build").join(kind).join("run"));
        command.args([&format!("http://{bridge}/xxl-job-admin"), TOKEN, kind, &free_port().to_string()]);
        fs::create_dir(cluster.path(kind)).unwrap();
        command.current_dir(cluster.path(kind)).env("NO_PROXY", "127.0.0.1").env("no_proxy", "127.0.0.1");
        let (name, process) = (jetjob_xxl_import::app_name(kind), Process::spawn(kind, command));
        Self { cluster, api: cluster.api(), kind, name, process }
    }

    async fn job(&self, name: &str, mut job: Value) {
        (job["app"], job["name"]) = (json!(self.name), json!(name));
        self.api.put_job(job).await;
    }

    async fn run(&self, job: &str, params: &str) -> String {
        self.api.run_now_with(&format!("{}/{job}", self.name), json!({"params": params})).await
    }

    async fn count_in_log(&self, id: &str, end: &str) -> usize {
        self.api.logs(id).await.iter().filter(|entry| entry.text.ends_with(end)).count()
    }

    /// Returns once the handler runs and its log is live.
    async fn hold(&self, job: &str, params: &str) -> String {
        let id = self.run(job, params).await;
        let what = format!("the log of {params} on {}", self.kind);
        eventually(&what, async || {
            assert!(self.process.is_running(), "{} has exited", self.kind);
            (self.count_in_log(&id, "shard 0 of 1").await > 0).then_some(())
        })
        .await;
        id
    }

    async fn release(&self, params: &str, id: &str) -> Run {
        fs::write(self.cluster.path(self.kind).join(params), "").unwrap();
        let run = self.api.wait_for_status(id, Status::Succeeded).await;
        assert_eq!(run.attempts[0].message, format!("完成 {params}"));
        let shards = usize::from(run.shards);
        assert_eq!(self.count_in_log(id, "完成").await, shards, "{:#?}", self.api.logs(id).await);
        assert_eq!(self.count_in_log(id, &format!("shard 0 of {shards}")).await, 1);
        assert_eq!(self.process.output().matches(&format!("started {params}\n")).count(), shards);
        run
    }

    async fn runs_fails_and_stops(&self) {
        self.job("work", json!({"handler": "hold", "overlap": "parallel"})).await;
        self.job("shards", json!({"handler": "hold", "shards": 3})).await;
        self.job("slow", json!({"handler": "hold", "timeout": "1s"})).await;
        self.job("fails", json!({"handler": "fail", "retries": 1, "retry_backoff": "1ms"})).await;
        self.job("misspelt", json!({"handler": "hlod"})).await;

        let victim = self.hold("work", "victim").await;
        // The Go executor can have only one run of a handler.
        let beside =
            if self.kind == "go" { self.run("work", "beside").await } else { self.hold("work", "beside").await };
        self.api.post(&format!("/api/v1/runs/{victim}/kill"), json!({})).await.success();
        self.api.wait_for_status(victim, Status::Cancelled).await;
        self.process.wait_for_output("stopped victim").await;
        self.release("beside", &beside).await;

        let sharded = self.run("shards", "shards").await;
        assert_eq!(self.release("shards", &sharded).await.shards, 3);
        assert_eq!(self.count_in_log(&sharded, "shard 2 of 3").await, 1);

        self.api.wait_for_status(self.run("slow", "slow").await, Status::TimedOut).await;
        self.process.wait_for_output("stopped slow").await;

        let failed = self.api.wait_for_status(self.run("fails", "").await, Status::Failed).await;
        assert_eq!(failed.attempts.iter().filter(|attempt| attempt.message.contains("no such table")).count(), 2);

        let id = self.run("misspelt", "").await;
        self.api.wait_for_run(id, |run| run.reason.iter().any(|it| it.message.contains("has the handler hlod"))).await;
    }

    async fn runs_steps_of_another_app(&self) {
        // Longer than a message may be.
        let long = json!({"text": "账".repeat(10_000)});
        let steps = json!({
            "list": {"app": self.name, "handler": "echo", "params": json!(["words", "[1]", long]).to_string()},
            "each": {"app": self.name, "handler": "echo", "after": ["list"], "for_each": "list"},
            "gates": {"app": self.name, "handler": "echo", "params": r#"["item"]"#},
            "logs": {"app": self.name, "handler": "hold", "after": ["gates"], "for_each": "gates"},
        });
        fs::write(self.cluster.path(self.kind).join("item"), "").unwrap();
        self.api.put_job(json!({"app": "elsewhere", "name": self.name, "steps": steps})).await;
        let id = self.api.run_now(&format!("elsewhere/{}", self.name)).await;
        let run = self.api.wait_for_status(&id, Status::Succeeded).await;
        assert_eq!(run.steps.iter().find(|step| step.name == "each").unwrap().output, json!([null, [1], long]));
        let line = self.api.logs(&id).await.into_iter().find(|entry| entry.text.ends_with("shard 0 of 1")).unwrap();
        assert_eq!((line.step.as_deref(), line.item, line.shard), (Some("logs"), Some(0), 0));
    }

    async fn runs_glue(&self) {
        let run = async |language: &str, source: &str, status| {
            self.job("glue", json!({"script": {"language": language, "source": source}})).await;
            self.api.wait_for_status(self.run("glue", "a b").await, status).await
        };
        let shell = run("shell", r#"echo "$1|$2|$3"; exit 3"#, Status::Failed).await;
        assert_eq!(self.count_in_log(&shell.id.to_string(), "a b|0|1").await, 1);
        for word in ["first", "edited"] {
            let groovy = run("groovy", &GROOVY.replace("WORD", word), Status::Succeeded).await;
            assert_eq!(groovy.attempts[0].message, format!("{word} a b"));
        }
        let broken = run("groovy", "class {", Status::Failed).await;
        assert!(broken.attempts[0].message.starts_with("the executor refused the run"), "{broken:#?}");
    }

    async fn leaves(&self) {
        self.process.terminate();
        let has_stopped = |it: &jetjob_api::Executor| it.app == self.name && it.state == ExecutorState::Stopped;
        let what = format!("{} to unregister", self.kind);
        eventually_within(BEFORE_IT_LAPSES, &what, async || self.api.executors().await.into_iter().find(has_stopped))
            .await;
    }
}
