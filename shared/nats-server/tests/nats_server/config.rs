use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use async_nats::ConnectOptions;
use jetjob_nats_server::{ANY_PORT, find, listening_port, loopback_config, write_config};
use jetjob_testkit::{Process, eventually};

use crate::names_in;

#[tokio::test]
async fn a_real_server_runs_with_any_text_in_its_directory_and_token() {
    let root = tempfile::tempdir().unwrap();
    let awkward = "my \"data\" 'x' \\n $HOME #}\n数据";
    let dir = root.path().join(awkward);
    let config = loopback_config(&dir, ANY_PORT, Some(awkward)).unwrap();
    let path = write_config(&dir, &config).unwrap();
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0);

    let mut command = Command::new(find(|_| {}).await.unwrap().path);
    command.arg("-c").arg(path).current_dir(&root);
    let server = Process::spawn("nats-server", command);
    let url = format!("127.0.0.1:{}", eventually("a port", async || listening_port(&dir)).await);

    let client = ConnectOptions::with_token(awkward.into()).connect(&url).await.unwrap();
    assert_eq!((client.server_info().jetstream, &*client.server_info().host), (true, "127.0.0.1"));
    assert!(async_nats::connect(&url).await.is_err());
    assert!(dir.join("jetstream").is_dir());
    assert_eq!(names_in(root.path()), [awkward]);

    server.kill();
    write_config(&dir, &config).unwrap();
    assert_eq!(listening_port(&dir), None, "the port of a killed server is forgotten");
}

#[tokio::test]
async fn the_shipped_config_is_valid_by_itself() {
    let mut command = Command::new(find(|_| {}).await.unwrap().path);
    command.args(["-t", "-c", concat!(env!("CARGO_MANIFEST_DIR"), "/../../nats/single.conf")]);
    assert_eq!(jetjob_testkit::run(command).await.code, Some(0));
}

#[test]
fn settings_that_the_server_would_ignore_are_refused() {
    assert!(loopback_config("data".as_ref(), ANY_PORT, Some("")).is_err());
    assert!(loopback_config("data".as_ref(), 0, None).is_err());
    assert!(loopback_config("data".as_ref(), 65536, None).is_err());
}
