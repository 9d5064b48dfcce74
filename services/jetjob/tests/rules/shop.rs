//! A cluster whose app is `shop`, and jobs that leave marks of what they did.

use std::fs::{self, File};
use std::io::Write;
use std::ops::Deref;
use std::path::Path;

use jetjob_api::{JobState, JobView, Run, Status};
use jetjob_messages::Code;
use jetjob_protocol::Timestamp;
use jetjob_sdk::{CancellationToken, Context, NatsOptions};
use jetjob_testkit::{Admin, Api, Cluster, Executor, Output, eventually, json};
use serde_json::Value;
use tokio_util::sync::DropGuard;

pub const PARTITIONS: u16 = 4;

/// `mark WORD` leaves a [`Mark`], and `hold GATE` waits until the test opens that gate. Executors
/// run in the test's directory.
const SHELL_FUNCTIONS: &str = r#"
mark() {
  echo "$1|$JETJOB_RUN_ID|$JETJOB_EXECUTOR|$JETJOB_ATTEMPT|$JETJOB_SHARD_INDEX|$JETJOB_SHARD_TOTAL|\
$JETJOB_SCHEDULED_AT|$JETJOB_IDEMPOTENCY_KEY|$JETJOB_FENCING_TOKEN" >> "${JETJOB_JOB#*/}.marks"
}
hold() { until [ -e "$1.gate" ]; do sleep 0.1; done; }
"#;

#[derive(Clone, Debug, PartialEq)]
pub struct Mark {
    pub word: String,
    pub run: String,
    pub executor: String,
    pub attempt: u32,
    pub shard: u16,
    pub shards: u16,
    pub due: Option<Timestamp>,
    pub key: String,
    pub token: u64,
}

impl Mark {
    fn parse(line: &str) -> Self {
        let fields: Vec<_> = line.split('|').collect();
        Self {
            word: fields[0].into(),
            run: fields[1].into(),
            executor: fields[2].into(),
            attempt: fields[3].parse().unwrap(),
            shard: fields[4].parse().unwrap(),
            shards: fields[5].parse().unwrap(),
            due: fields[6].parse().ok(),
            key: fields[7].into(),
            token: fields[8].parse().unwrap(),
        }
    }
}

/// What `mark` is to a script.
pub fn mark(dir: &Path, context: &Context, word: &str) {
    let line = format!(
        "{word}|{}|{}|{}|{}|{}|{}|{}|{}\n",
        context.run_id(),
        context.executor_name(),
        context.attempt(),
        context.shard_index(),
        context.shard_total(),
        context.scheduled_at().map(|due| due.to_string()).unwrap_or_default(),
        context.idempotency_key(),
        context.fencing_token(),
    );
    let file = File::options().create(true).append(true).open(dir.join(format!("{}.marks", context.job().name())));
    file.unwrap().write_all(line.as_bytes()).unwrap();
}

/// Jobs are named without their app.
pub struct Shop {
    cluster: Cluster,
    pub admin: Admin,
}

impl Deref for Shop {
    type Target = Cluster;
    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

impl Shop {
    /// One admin, and no executor.
    pub async fn open() -> Self {
        Self::open_with(&[]).await
    }

    pub async fn open_with(args: &[&str]) -> Self {
        let cluster = Cluster::new(env!("CARGO_BIN_EXE_jetjob")).await;
        let admin = cluster.admin().args(&["--partitions", &PARTITIONS.to_string()]).args(args).start().await;
        Self { cluster, admin }
    }

    /// With stock executors of these names online.
    pub async fn with<const N: usize>(names: [&str; N]) -> (Self, [Executor; N]) {
        let shop = Self::open().await;
        let executors = names.map(|name| shop.executor("shop", name).start());
        shop.online(N).await;
        (shop, executors)
    }

    pub async fn online(&self, count: usize) {
        self.api().wait_for_executors("shop", count).await;
    }

    /// A stock executor with this config file, and no scripts.
    pub fn configured(&self, name: &str, config: &str) -> Executor {
        let file = format!("{name}.toml");
        fs::write(self.path(&file), config).unwrap();
        self.executor("shop", name).without_scripts().args(&["--config", &file]).start()
    }

    /// An executor inside the test, whose handler `mark` leaves the mark `ran`.
    pub fn embedded(&self, name: &str) -> jetjob_sdk::Executor {
        let dir = self.path("");
        let executor = jetjob_sdk::Executor::new("shop", NatsOptions::at(&self.nats_url()));
        executor.name(name).data_dir(self.path(&format!("{name}.data"))).handler("mark", move |context: Context| {
            mark(&dir, &context, "ran");
            async { Ok(()) }
        })
    }

    pub async fn save(&self, name: &str, settings: Value) -> JobView {
        self.api().put_job(job(name, settings)).await.parse()
    }

    pub async fn save_script(&self, name: &str, source: &str, mut settings: Value) -> JobView {
        settings["script"] = shell(source);
        self.save(name, settings).await
    }

    /// Runs `jetjob` with these words.
    pub async fn jetjob(&self, words: &str) -> Output {
        self.cli(&words.split(' ').collect::<Vec<_>>()).await
    }

    pub async fn run(&self, name: &str) -> String {
        self.api().run_now(&format!("shop/{name}")).await
    }

    pub async fn run_until(&self, name: &str, status: Status) -> Run {
        self.until(&self.run(name).await, status).await
    }

    pub async fn until(&self, run: &str, status: Status) -> Run {
        self.api().wait_for_status(run, status).await
    }

    pub async fn until_reason(&self, run: &str, status: Status, wanted: Code) -> Run {
        self.api().wait_for_run(run, |run| run.status == status && code(run) == Some(wanted)).await
    }

    /// Waits until the job's runs, oldest first, are as wanted.
    pub async fn runs(&self, name: &str, wanted: impl Fn(&[Run]) -> bool) -> Vec<Run> {
        let oldest_first = |runs: &[Run]| runs.iter().rev().cloned().collect::<Vec<_>>();
        oldest_first(&self.api().wait_for_runs(&format!("shop/{name}"), |runs| wanted(&oldest_first(runs))).await)
    }

    pub async fn state(&self, name: &str) -> JobState {
        eventually(&format!("an owner of {name}"), async || {
            self.api().get(&Api::job_path(&format!("shop/{name}"))).await.success().parse::<JobView>().state
        })
        .await
    }

    pub async fn idle(&self, name: &str) {
        eventually(&format!("{name} to be idle"), async || {
            let state = self.state(name).await;
            (state.running + state.waiting + state.backlog == 0).then_some(())
        })
        .await;
    }

    pub fn open_gate(&self, gate: &str) {
        fs::write(self.path(&format!("{gate}.gate")), "").unwrap();
    }

    pub fn marks(&self, name: &str) -> Vec<Mark> {
        self.lines(&format!("{name}.marks")).iter().map(|line| Mark::parse(line)).collect()
    }

    pub async fn wait_for_marks(&self, name: &str, count: usize) -> Vec<Mark> {
        self.wait_for_lines(&format!("{name}.marks"), count).await;
        self.marks(name)
    }

    /// Waits for the mark of a tick later than `time`.
    pub async fn wait_for_tick_after(&self, name: &str, time: Timestamp) -> Vec<Mark> {
        eventually(&format!("a tick of {name} after {time}"), async || {
            Some(self.marks(name)).filter(|marks| marks.iter().any(|mark| mark.due > Some(time)))
        })
        .await
    }

    /// Each mark as `WORD EXECUTOR`.
    pub fn story(&self, name: &str) -> Vec<String> {
        self.marks(name).iter().map(|mark| format!("{} {}", mark.word, mark.executor)).collect()
    }

    /// The executor of each mark, in one string.
    pub fn places(&self, name: &str) -> String {
        self.marks(name).into_iter().map(|mark| mark.executor).collect()
    }
}

/// Runs until the guard is dropped.
pub fn serve(executor: jetjob_sdk::Executor) -> DropGuard {
    let shutdown = CancellationToken::new();
    let running = executor.run(shutdown.clone());
    tokio::spawn(async { running.await.unwrap() });
    shutdown.drop_guard()
}

pub fn job(name: &str, mut settings: Value) -> Value {
    (settings["app"], settings["name"]) = (json!("shop"), json!(name));
    settings
}

pub fn shell(source: &str) -> Value {
    json!({"language": "shell", "source": format!("{SHELL_FUNCTIONS}{source}")})
}

pub fn code(run: &Run) -> Option<Code> {
    run.reason.as_ref().map(|reason| reason.code)
}

pub fn why(run: &Run) -> &str {
    run.reason.as_ref().map_or("", |reason| &reason.message)
}

/// How each attempt stands.
pub fn attempts(run: &Run) -> Vec<(Status, Option<Code>)> {
    run.attempts.iter().map(|attempt| (attempt.status, attempt.reason.as_ref().map(|reason| reason.code))).collect()
}

pub fn dues(marks: &[Mark]) -> Vec<Timestamp> {
    marks.iter().map(|mark| mark.due.expect("the run is a tick's")).collect()
}

pub fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort();
    items
}

#[track_caller]
pub fn assert_says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}

#[track_caller]
pub fn assert_refused(output: &Output, exit_code: i32, parts: &[&str]) {
    assert_eq!(output.code, Some(exit_code), "{output:#?}");
    assert_says(&output.stderr, parts);
}

/// Asserts that the records, oldest first, stand for each tick from the first to the last exactly once.
#[track_caller]
pub fn assert_every_tick_is_on_record(runs: &[Run], period: i64) {
    let ticks = sorted(runs.iter().flat_map(|run| {
        let (from, count) = run.skipped.map_or((run.scheduled_at.unwrap(), 1), |ticks| (ticks.from, ticks.count));
        assert!(run.skipped.is_none_or(|ticks| ticks.through == from + (count as i64 - 1) * period), "{run:#?}");
        (0..count as i64).map(move |tick| from + tick * period)
    }));
    let broken = ticks.windows(2).find(|pair| pair[1] - pair[0] != period);
    assert_eq!(broken, None, "neighbours on record are not {period} ms apart");
}
