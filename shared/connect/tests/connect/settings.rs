use std::path::PathBuf;

use clap::{Args, Command, FromArgMatches};
use jetjob_connect::NatsOptions;
use jetjob_testkit::free_port;

use crate::{assert_refused, fixture};

fn command() -> Command {
    NatsOptions::augment_args(Command::new("jetjob"))
}

fn nowhere() -> NatsOptions {
    NatsOptions::at(&format!("127.0.0.1:{}", free_port()))
}

#[test]
fn every_flag_has_a_variable_and_help_hides_the_secret_ones() {
    let command = command();
    assert_eq!(command.get_arguments().count(), 11);
    for flag in command.get_arguments() {
        let name = flag.get_long().unwrap();
        assert_eq!(flag.get_env().unwrap(), &*format!("JETJOB_{}", name.to_uppercase().replace('-', "_")));
        assert_eq!(flag.is_hide_env_values_set(), ["nats", "nats-password", "nats-token"].contains(&name), "{name}");
        assert_eq!(flag.is_required_set(), name == "nats");
    }
}

#[test]
fn debug_output_hides_secrets() {
    let flags = ["jetjob", "--nats", "u:s3cret,s3cret@a", "--nats-password", "-s3cret", "--nats-token=s3cret"];
    let options = NatsOptions::from_arg_matches(&command().try_get_matches_from(flags).unwrap()).unwrap();
    assert_eq!(options.nats_password.as_deref(), Some("-s3cret"));
    assert!(!format!("{options:?}").contains("s3cret"), "{options:?}");
    assert!(format!("{:?}", NatsOptions::at("a:1,b:2")).contains(r#"["a:1", "b:2"]"#));
}

#[tokio::test]
async fn malformed_urls_are_refused_without_showing_a_password() {
    assert_refused(&NatsOptions::default(), &["set --nats"]).await;
    let here = &nowhere().nats[0];
    for url in [
        "",
        "nats://",
        "http://HERE",
        "ws://HERE",
        "HERE,",
        "HERE0000",
        "127.0.0.1:0",
        "HERE HERE",
        "nats://HERE/path",
        "nats://user:s3cret@HEREx",
        "nats://user:s3cret,s3cret@HERE",
        "nats://HERE/s3cret@HERE",
    ] {
        assert_refused(&NatsOptions::at(&url.replace("HERE", here)), &["not a NATS URL", "nats://HOST:PORT"]).await;
    }
    assert_refused(&NatsOptions::at(&format!("{here},s3cret@{here}")), &["different credentials"]).await;
}

#[tokio::test]
async fn an_empty_value_is_not_taken_as_unset() {
    let (text, path) = (|| Some(String::new()), || Some(PathBuf::new()));
    for (variable, options) in [
        ("JETJOB_NATS_USER", NatsOptions { nats_user: text(), ..nowhere() }),
        ("JETJOB_NATS_PASSWORD", NatsOptions { nats_password: text(), ..nowhere() }),
        ("JETJOB_NATS_TOKEN", NatsOptions { nats_token: text(), ..nowhere() }),
        ("JETJOB_NATS_CREDS", NatsOptions { nats_creds: path(), ..nowhere() }),
        ("JETJOB_NATS_TLS_CA", NatsOptions { nats_tls_ca: path(), ..nowhere() }),
        ("JETJOB_NATS_TLS_CERT", NatsOptions { nats_tls_cert: path(), ..nowhere() }),
        ("JETJOB_NATS_TLS_KEY", NatsOptions { nats_tls_key: path(), ..nowhere() }),
    ] {
        assert_refused(&options, &[variable, "is empty"]).await;
    }
}

#[tokio::test]
async fn half_a_login_or_two_logins_are_refused() {
    let secret = || Some("s3cret".to_owned());
    assert_refused(&NatsOptions { nats_user: secret(), ..nowhere() }, &["needs --nats-password"]).await;
    assert_refused(&NatsOptions { nats_password: secret(), ..nowhere() }, &["needs --nats-user"]).await;
    let key_alone = NatsOptions { nats_tls_key: Some(fixture("peer.key")), ..nowhere() };
    assert_refused(&key_alone, &["needs --nats-tls-cert"]).await;
    let two = NatsOptions { nats_token: secret(), nats_creds: Some(fixture("user.creds")), ..nowhere() };
    assert_refused(&two, &["--nats-token and --nats-creds", "only one"]).await;
    assert_refused(&NatsOptions { nats_domain: Some("hub.>".into()), ..nowhere() }, &["--nats-domain", "hub.>"]).await;
}

#[tokio::test]
async fn unusable_files_are_named_even_while_nats_is_away() {
    let dir = tempfile::tempdir().unwrap();
    let (missing, garbled, marked) =
        (dir.path().join("missing"), dir.path().join("garbled"), dir.path().join("marked"));
    std::fs::write(&garbled, "-----BEGIN s3cret\n").unwrap();
    for path in [missing, garbled] {
        let (name, bad) = (path.to_str().unwrap(), || Some(path.clone()));
        assert_refused(&NatsOptions { nats_creds: bad(), ..nowhere() }, &[name, "--nats-creds"]).await;
        assert_refused(&NatsOptions { nats_nkey: bad(), ..nowhere() }, &[name, "--nats-nkey"]).await;
        assert_refused(&NatsOptions { nats_tls_ca: bad(), ..nowhere() }, &[name, "--nats-tls-ca"]).await;
        let cert = NatsOptions { nats_tls_cert: bad(), nats_tls_key: Some(fixture("peer.key")), ..nowhere() };
        assert_refused(&cert, &[name, "--nats-tls-cert"]).await;
        let key = NatsOptions { nats_tls_cert: Some(fixture("peer.pem")), nats_tls_key: bad(), ..nowhere() };
        assert_refused(&key, &[name, "--nats-tls-key"]).await;
    }
    std::fs::write(&marked, concat!("\u{feff}", include_str!("fixtures/ca.pem"))).unwrap();
    assert_refused(&NatsOptions { nats_tls_ca: Some(marked), ..nowhere() }, &["byte order mark"]).await;
}
