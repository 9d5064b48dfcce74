use std::fs;
use std::sync::Arc;

use jetjob_nats_server::{Source, Version};
use tokio::task::JoinSet;

use crate::{Machine, server_script};

/// Stands in for Go. Notes each call in the file `calls` beside it, and writes its program in two steps.
fn go_script() -> String {
    let version = Version::pinned();
    format!(
        r#"#!/bin/sh
echo "$@" >> "$(dirname "$0")/calls"
echo '#!/bin/sh' > "$GOBIN/nats-server"
chmod +x "$GOBIN/nats-server"
sleep 0.3
echo 'echo nats-server: v{version}' >> "$GOBIN/nats-server"
"#
    )
}

#[tokio::test]
async fn the_variable_comes_before_the_path() {
    let mut machine = Machine::new();
    let on_path = machine.install("bin/nats-server", &server_script("2.10.23"));
    let server = machine.find().await.unwrap();
    assert_eq!((server.path, server.version, server.source), (on_path, Version(2, 10, 23), Source::Path));
    assert_eq!(machine.reported("using nats-server 2.10.23 from PATH"), 1);

    let mine = machine.install("later/my nats", &server_script("2.16.0-dev"));
    for named in [mine.clone(), "my nats".into()] {
        machine.search.named = Some(named);
        let server = machine.find().await.unwrap();
        assert_eq!((&server.path, server.version, server.source), (&mine, Version(2, 16, 0), Source::Variable));
    }
}

#[tokio::test]
async fn a_server_that_is_too_old_is_passed_over() {
    let mut machine = Machine::new();
    machine.search.named = Some(machine.install("old", &server_script("2.10.22")));
    machine.install("bin/nats-server", &server_script("2.9.25"));
    let new = machine.install("later/nats-server", &server_script("2.11.0"));

    assert_eq!(machine.find().await.unwrap().path, new);
    assert_eq!(machine.reported("is version 2.10.22, older than 2.10.23"), 1);
}

#[tokio::test]
async fn go_builds_once_for_many_seekers_and_the_cache_serves_from_then_on() {
    let machine = Arc::new(Machine::new());
    let go = machine.install("bin/go", &go_script());
    let seekers = (0..4).map(|_| machine.clone()).map(|machine| async move { machine.find().await.unwrap() });
    let servers = seekers.collect::<JoinSet<_>>().join_all().await;

    let calls = fs::read_to_string(go.with_file_name("calls")).unwrap();
    assert_eq!(calls, format!("install github.com/nats-io/nats-server/v2@v{}\n", Version::pinned()));
    assert_eq!(servers.iter().filter(|server| server.source == Source::GoInstall).count(), 1);
    assert!(servers.iter().all(|server| server.path == servers[0].path && server.version == Version::pinned()));
    assert_eq!(machine.find().await.unwrap().source, Source::Cache);
    assert_eq!(machine.cached(), ["lock", "nats-server"]);
}

#[tokio::test]
async fn a_damaged_cache_is_replaced_and_tidied() {
    let machine = Machine::new();
    let cache = format!("my cache/nats-server-{}", Version::pinned());
    machine.install(&format!("{cache}/nats-server"), "#!/bin/sh\nexit 1");
    machine.install(&format!("{cache}/staging-abandoned/nats-server"), "half");
    machine.install("bin/go", &go_script());

    assert_eq!(machine.find().await.unwrap().source, Source::GoInstall);
    assert_eq!(machine.cached(), ["lock", "nats-server"]);
}

#[tokio::test]
async fn when_all_fail_the_error_says_why_each_did_and_what_to_install() {
    let mut machine = Machine::new();
    machine.search.named = Some(machine.dir.path().join("missing"));
    machine.install("bin/nats-server", &server_script("2.9.10"));
    machine.install("bin/go", "#!/bin/sh\necho 'go: downloading x' >&2; echo 'go: requires go >= 1.26' >&2; exit 1");

    let error = machine.find().await.unwrap_err().to_string();
    let expected = [
        ("no usable nats-server", ""),
        ("  NATS_SERVER: ", "missing\" cannot be run"),
        ("  PATH: ", "2.9.10, older than"),
        ("  jetjob's cache: ", "does not exist"),
        ("  go install: go: requires go >= 1.26", ""),
        ("  the official release: ", "JETJOB_NATS_DOWNLOAD_URL"),
        ("Install nats-server 2.10.23 or later", "install Go"),
    ];
    assert_eq!(error.lines().count(), expected.len(), "{error}");
    for (line, (start, cause)) in error.lines().zip(expected) {
        assert!(line.starts_with(start) && line.contains(cause), "{line}");
    }
}

#[tokio::test]
async fn a_cache_that_cannot_be_written_names_the_variable() {
    let mut machine = Machine::new();
    machine.search.cache_dir = Some(machine.install("a file", ""));
    assert!(machine.find().await.unwrap_err().to_string().contains("set JETJOB_CACHE_DIR"));
}
