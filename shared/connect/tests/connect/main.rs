mod link;
mod logins;
mod settings;

use std::path::PathBuf;

use jetjob_connect::{Link, NatsOptions};
use jetjob_testkit::{Nats, NatsConfig, PATIENCE};
use tokio::time::timeout;

fn fixture(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/connect/fixtures", name].iter().collect()
}

async fn nats_with(extra: &str) -> Nats {
    Nats::start_with(NatsConfig { extra: extra.into(), ..NatsConfig::default() }).await
}

async fn connect(options: &NatsOptions) -> Link {
    timeout(PATIENCE, options.connect("test", None)).await.expect("it connects").unwrap()
}

/// Asserts that connecting fails with one line that has all these words, and no secret.
async fn assert_refused(options: &NatsOptions, words: &[&str]) {
    let error = timeout(PATIENCE, options.connect("test", None)).await.expect("it gives up").unwrap_err();
    let line = error.to_string();
    assert!(words.iter().all(|word| line.contains(word)), "{words:?} are not all in: {line}");
    assert!(!line.contains(['\n', '\r']) && !line.contains("()"), "{line}");
    assert!(!format!("{line} {error:?}").contains("s3cret"), "{line}");
}
