use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use jetjob_job::Job;
use jetjob_testkit::{Output, run};
use serde_json::Value;
use tempfile::TempDir;

use crate::schema::sql;

pub const BINARY: &str = env!("CARGO_BIN_EXE_jetjob");
pub const SHANGHAI: [&str; 2] = ["--tz", "Asia/Shanghai"];

/// A working directory, in which imports go to `out`.
pub struct Desk(TempDir);

impl Desk {
    pub fn new() -> Self {
        Self(TempDir::with_prefix("jetjob-import-").unwrap())
    }

    pub async fn with(jobs: &[Value]) -> Self {
        let desk = Self::new();
        desk.import(jobs, &SHANGHAI).await.success();
        desk
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn jetjob(&self, args: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command.env_clear().current_dir(self.0.path()).stdin(Stdio::null()).args(args);
        command
    }

    pub fn importer(&self, args: &[&str]) -> Command {
        self.jetjob(&[&["import", "xxl", "--out", "out"], args].concat())
    }

    pub async fn import(&self, jobs: &[Value], args: &[&str]) -> Output {
        self.import_dump(sql(34, jobs), args).await
    }

    pub async fn import_dump(&self, dump: impl AsRef<[u8]>, args: &[&str]) -> Output {
        fs::write(self.path("dump.sql"), dump).unwrap();
        run(self.importer(&[&["--dump", "dump.sql"], args].concat())).await
    }

    /// By the ID at the end of their names.
    pub async fn jobs(&self) -> BTreeMap<i64, Job> {
        let jobs: Vec<Job> = run(self.jetjob(&["apply", "--check", "--json", "-f", "out"])).await.success().json();
        jobs.into_iter().map(|job| (job.name.rsplit('-').next().unwrap().parse().unwrap(), job)).collect()
    }

    /// The lines that the report lists under the heading that starts so.
    pub fn reported(&self, heading: &str) -> Vec<String> {
        let report = self.read("out/report.md");
        let section = report.split("\n#").find(|section| section.trim_start_matches(['#', ' ']).starts_with(heading));
        section.unwrap_or_default().lines().filter_map(|line| line.strip_prefix("    ")).map(String::from).collect()
    }
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

#[track_caller]
pub fn assert_fails(output: &Output, code: i32, cause: &str) {
    assert_eq!(output.code, Some(code), "{cause}: {output:#?}");
    assert_has(&output.stderr, &[cause]);
}
