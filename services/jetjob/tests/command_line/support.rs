use std::fs;
use std::process::Command;

use jetjob_testkit::{Cluster, Nats, NatsConfig, Output};
use serde::de::DeserializeOwned;

pub async fn no_admin() -> Cluster {
    let nats = Nats::start_with(NatsConfig { sync: false, ..NatsConfig::default() }).await;
    Cluster::on(env!("CARGO_BIN_EXE_jetjob"), nats)
}

pub async fn one_admin() -> Cluster {
    let cluster = no_admin().await;
    cluster.admin().start().await;
    cluster
}

/// Runs a line of words, of which the first may be `NAME=VALUE` and the last `<FILE`, as in a shell.
pub async fn cli(cluster: &Cluster, line: &str) -> Output {
    let mut command = cluster.command(&[]);
    for word in line.split(' ') {
        match (word.split_once('=').filter(|_| word.starts_with("JETJOB_")), word.strip_prefix('<')) {
            (Some((name, value)), _) => command.env(name, value),
            (_, Some(file)) => command.stdin(fs::File::open(cluster.path(file)).unwrap()),
            _ => command.arg(word),
        };
    }
    jetjob_testkit::run(command).await
}

pub async fn text(cluster: &Cluster, line: &str) -> String {
    cli(cluster, line).await.success().stdout
}

pub async fn document<T: DeserializeOwned>(cluster: &Cluster, line: &str) -> T {
    cli(cluster, &format!("{line} --json")).await.success().json()
}

/// The command ends with this code, prints no result, and names the cause.
pub async fn fails(cluster: &Cluster, line: &str, code: i32, causes: &[&str]) {
    let output = cli(cluster, line).await;
    assert_eq!((output.code, output.stdout.as_str()), (Some(code), ""), "{line}: {output:#?}");
    assert_has(&output.stderr, causes);
}

pub fn write(cluster: &Cluster, name: &str, content: impl AsRef<[u8]>) {
    let path = cluster.path(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

pub fn script(name: &str) -> Command {
    Command::new(format!("{}/../../shared/testkit/scripts/{name}", env!("CARGO_MANIFEST_DIR")))
}

/// Puts a new `ca.pem` in this directory, with `server.pem` and `server.key`.
pub async fn make_certificates(cluster: &Cluster, directory: &str) {
    let mut command = script("certificates.sh");
    command.arg(cluster.path(directory));
    jetjob_testkit::run(command).await.success();
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

pub fn has_chinese(text: &str) -> bool {
    text.chars().any(|c| ('\u{4e00}'..='\u{9fff}').contains(&c))
}
