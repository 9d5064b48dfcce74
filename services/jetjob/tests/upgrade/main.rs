//! Today's binary beside the released one. `make upgrade-test` builds that from the git history, and runs these.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use futures_util::TryStreamExt;
use jetjob_protocol::Timestamp;
use jetjob_testkit::{Admin, Api, Cluster, Nats, NatsCluster, NatsConfig, Status, eventually, json};
use serde_json::Value;
use tempfile::TempDir;

const TODAY: &str = env!("CARGO_BIN_EXE_jetjob");
const TICKERS: usize = 20;

fn released() -> PathBuf {
    std::env::var_os("RELEASED_JETJOB").expect("run this with `make upgrade-test`").into()
}

/// A cluster whose processes start from one link, so that changing it and restarting is an upgrade in place.
struct Site {
    cluster: Cluster,
    link: TempDir,
}

impl Site {
    fn on(nats: NatsCluster) -> Self {
        let link = TempDir::new().unwrap();
        let site = Self { cluster: Cluster::on_nats_cluster(link.path().join("jetjob"), nats), link };
        site.install(released());
        site
    }

    async fn on_one_server() -> Self {
        Self::on(NatsCluster { nodes: vec![Nats::start().await] })
    }

    fn install(&self, binary: impl Into<PathBuf>) {
        let _ = fs::remove_file(self.link.path().join("jetjob"));
        std::os::unix::fs::symlink(binary.into(), self.link.path().join("jetjob")).unwrap();
    }

    async fn replace(&self, admin: &Admin, binary: impl Into<PathBuf>) {
        assert!(admin.stop().await.success());
        self.install(binary);
        admin.restart().await;
    }

    async fn jetjob(&self, words: &str) -> jetjob_testkit::Output {
        self.cluster.cli(&Vec::from_iter(words.split(' '))).await
    }

    /// Jobs that fire each second, each with a child, and all note what they were given.
    async fn start_load(&self) {
        let note =
            |name: String| script(&name, r#"echo "$JETJOB_SCHEDULED_AT$JETJOB_PARENT_RUN_ID" >> "${JETJOB_JOB#*/}""#);
        let mut jobs = Vec::new();
        for number in 0..TICKERS {
            let (mut parent, mut child) = (note(format!("tick-{number}")), note(format!("child-{number}")));
            (parent["schedule"], parent["misfire"]) = (json!({"cron": "* * * * * ?"}), json!("fire_all"));
            (parent["max_waiting"], child["max_waiting"]) = (json!(1000), json!(1000));
            parent["children"] = json!([child["name"]]);
            jobs.extend([parent, child]);
        }
        self.cluster.api().post("/api/v1/apply", json!({"jobs": jobs})).await.success();
        self.keep_ticking().await;
    }

    fn ticks(&self, number: usize) -> Vec<Timestamp> {
        self.cluster.lines(&format!("tick-{number}")).iter().map(|line| line.parse().unwrap()).collect()
    }

    async fn keep_ticking(&self) {
        let now = Some(Timestamp::now());
        let has_ticked = |number| self.ticks(number).last().copied() > now;
        eventually("a new tick of each job", async || (0..TICKERS).all(has_ticked).then_some(())).await;
    }

    async fn assert_each_tick_and_child_ran_once(&self) {
        self.cluster.api().post("/api/v1/apps/demo/pause", json!({})).await.success();
        for number in 0..TICKERS {
            let have_ended = |runs: &[jetjob_testkit::Run]| runs.iter().all(|run| run.status.has_ended());
            let runs = self.cluster.api().wait_for_runs(&format!("demo/tick-{number}"), have_ended).await;
            let ticks = self.ticks(number);
            assert!(ticks.windows(2).all(|pair| pair[1] - pair[0] == 1000), "{ticks:?}");
            assert!(runs.len() >= ticks.len() && runs.iter().all(|run| run.attempts.len() <= 1));
            let children = self.cluster.wait_for_lines(&format!("child-{number}"), ticks.len()).await;
            assert_eq!((children.len(), BTreeSet::from_iter(&children).len()), (ticks.len(), ticks.len()));
        }
    }

    /// The last sequence of each stream.
    async fn stored(&self) -> BTreeMap<String, u64> {
        let streams = async_nats::jetstream::new(self.cluster.nats().client().await).streams();
        streams.map_ok(|info| (info.config.name, info.state.last_sequence)).try_collect().await.unwrap()
    }
}

fn script(name: &str, source: &str) -> Value {
    json!({"app": "demo", "name": name, "script": {"language": "shell", "source": source}})
}

async fn level(admin: &Admin) -> Value {
    admin.api().get("/api/v1/cluster").await.success().body["level"].take()
}

async fn wait_for_migration(admins: &[Admin]) {
    let is_done = |admin: &Admin| admin.output().contains("stored data is migrated to format 2");
    eventually("the migration", async || admins.iter().any(is_done).then_some(())).await;
}

#[tokio::test]
async fn a_rolling_upgrade_under_load_runs_each_tick_once_and_keeps_what_was_set_by_hand() {
    let site = Site::on(NatsCluster::start_with(NatsConfig { sync: false, ..NatsConfig::default() }).await);
    let admins = site.cluster.start_admins(2).await;
    let executors = ["one", "two"].map(|name| site.cluster.executor("demo", name).start());
    site.start_load().await;
    let hourly = |name: &str, paused: bool| json!({"app": "ops", "name": name, "handler": "h", "schedule": {"every": "1h"}, "paused": paused});
    let files =
        |by_file| json!({"jobs": [hourly("before", false), hourly("meanwhile", false), hourly("by-file", by_file)]});
    site.cluster.api().post("/api/v1/apply", files(true)).await.success();
    site.jetjob("job pause ops/before").await.success();

    site.replace(&admins[0], TODAY).await;
    site.keep_ticking().await;
    let (new, old) = (admins[0].api(), admins[1].api().get("/api/v1/cluster").await.body["admin"].take());
    let mut plain = script("plain", "true");
    plain["exit_codes"] = json!("plain");
    let refusal = new.put(&Api::job_path("demo/plain"), plain.clone()).await;
    assert!(refusal.status == 409 && refusal.text.contains(old.as_str().unwrap()), "{refusal:?}");
    let diagnosis = new.get("/api/v1/doctor").await.text;
    assert!(diagnosis.contains("older_admins") && diagnosis.contains("zone_data_differs"), "{diagnosis}");
    site.jetjob("job pause ops/meanwhile --note incident").await.success();

    // The old admin takes over all that the new one wrote, and then loses it all again.
    admins[0].kill();
    site.keep_ticking().await;
    admins[0].restart().await;
    site.keep_ticking().await;
    assert_eq!(level(&admins[0]).await, 1);
    site.replace(&admins[1], TODAY).await;
    wait_for_migration(&admins).await;
    site.keep_ticking().await;

    new.put_job(plain).await;
    new.post("/api/v1/apply", files(false)).await.success();
    let mut paused = Vec::new();
    for name in ["before", "meanwhile", "by-file"] {
        let job = new.get(&Api::job_path(&format!("ops/{name}"))).await.body;
        paused.push(json!([job["paused"], job["pause"]["by"], job["pause"]["note"]]));
    }
    assert_eq!(json!(paused), json!([[true, "root", null], [true, "root", "incident"], [null, null, null]]));

    // Released executors go on, also when they start anew.
    site.install(released());
    for executor in &executors {
        assert!(executor.stop().await.success());
        executor.restart();
        site.keep_ticking().await;
    }
    site.assert_each_tick_and_child_ran_once().await;
    for admin in &admins {
        assert!(!admin.output().contains("ERROR") && !admin.output().contains("malformed"), "{}", admin.output());
    }
}

#[tokio::test]
async fn a_released_admin_that_starts_after_the_level_rose_stops_by_name_and_changes_nothing() {
    let site = Site::on_one_server().await;
    let admin = site.cluster.admin().start().await;
    admin.api().put_job(script("job", "true")).await;
    let channel = json!({"kind": "webhook", "url": "http://127.0.0.1:9/hook", "secret": "a signing key"});
    admin.api().put("/api/v1/channels/hook", channel).await.success();
    site.replace(&admin, TODAY).await;
    wait_for_migration(std::slice::from_ref(&admin)).await;
    admin.api().post(&format!("{}/pause", Api::job_path("demo/job")), json!({})).await.success();
    site.install(released());

    for is_alone in [false, true] {
        if is_alone {
            admin.stop().await;
        }
        let before = site.stored().await;
        let old = site.cluster.admin().spawn();
        assert!(!old.wait_for_exit().await.success());
        assert!(old.output().contains("written in format 2, and this version of jetjob reads up to format 1"));
        // It has beaten, and claimed a partition to read it. A new admin then writes that it has taken that back.
        let mut touched = vec!["JETJOB_HEARTBEATS", "KV_jetjob_ticks"];
        touched.extend((!is_alone).then_some("JETJOB_JOURNAL"));
        for (stream, last) in site.stored().await {
            assert!(touched.contains(&&stream[..]) || before[&stream] == last, "{stream} has changed");
        }
    }
    site.install(TODAY);
    admin.restart().await;
    assert_eq!(admin.api().get(&Api::job_path("demo/job")).await.body["pause"]["by"], "root");
    assert!(!admin.output().contains("ERROR"), "{}", admin.output());
}

#[tokio::test]
async fn a_released_backup_is_restored_today_and_todays_is_refused_by_the_release() {
    let site = Site::on_one_server().await;
    let admin = site.cluster.admin().start().await;
    site.cluster.executor("demo", "one").start();
    admin.api().put_job(script("job", "echo as of $JETJOB_RUN_ID")).await;
    let run = admin.api().run_now("demo/job").await;
    admin.api().wait_for_status(&run, Status::Succeeded).await;
    site.jetjob("job pause demo/job").await.success();
    let token = admin.api().post("/api/v1/tokens", json!({"name": "ci", "roles": {"demo": "operator"}})).await;
    let with_file = async |words: &str| site.jetjob(&format!("{words} --nats {}", site.cluster.nats_url())).await;
    with_file("backup old.backup").await.success();

    admin.wipe();
    site.cluster.nats().wipe();
    site.cluster.nats().restart().await;
    site.install(TODAY);
    with_file("restore old.backup").await.success();
    admin.restart().await;
    wait_for_migration(std::slice::from_ref(&admin)).await;
    let api = admin.api().with_token(token.body["token"].as_str());
    assert_eq!(api.logs(&run).await[0].text, format!("as of {run}"));
    assert_eq!(api.get(&Api::job_path("demo/job")).await.body["pause"]["by"], "root");
    // In a new generation's first moments, a request is refused as one that may have been carried out.
    let runs = format!("{}/runs", Api::job_path("demo/job"));
    let start = async || api.post(&runs, json!({})).await.body["id"].as_str().map(String::from);
    api.wait_for_status(eventually("a run by hand", start).await, Status::Succeeded).await;

    with_file("backup new.backup").await.success();
    site.install(released());
    assert!(with_file("restore new.backup").await.stderr.contains("is a backup of version 2"));
}
