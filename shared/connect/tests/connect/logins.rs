use jetjob_connect::NatsOptions;
use jetjob_testkit::{Auth, Nats, NatsConfig, eventually};

use crate::{assert_refused, connect, fixture, nats_with};

async fn nats_with_auth(auth: Auth) -> Nats {
    Nats::start_with(NatsConfig { auth, ..NatsConfig::default() }).await
}

async fn nats_with_tls(verify_clients: bool) -> Nats {
    let [cert, key, ca] = ["peer.pem", "peer.key", "ca.pem"].map(fixture);
    let files = format!("cert_file: {cert:?}, key_file: {key:?}, ca_file: {ca:?}");
    nats_with(&format!("tls {{ {files}, verify: {verify_clients}, timeout: 60 }}")).await
}

#[tokio::test]
async fn a_password_works_as_a_flag_or_in_the_url() {
    let nats = nats_with_auth(Auth::Password { user: "ann".into(), password: "s3cret,@/".into() }).await;
    let with = |password: &str| NatsOptions {
        nats_user: Some("ann".into()),
        nats_password: Some(password.into()),
        ..NatsOptions::at(&nats.url())
    };
    let in_url = |password: &str| NatsOptions::at(&format!("nats://ann:{password}@127.0.0.1:{}", nats.port()));

    assert!(connect(&with("s3cret,@/")).await.is_connected());
    assert!(connect(&in_url("s3cret%2C%40%2F")).await.is_connected());
    assert_refused(&with("s3cret"), &["refused the credentials", "--nats-password", &nats.url()]).await;
    assert_refused(&in_url("s3cret"), &["refused the credentials", &nats.url()]).await;
    assert_refused(&NatsOptions::at(&nats.url()), &["asks for credentials", "--nats-user"]).await;
}

#[tokio::test]
async fn a_token_works_as_a_flag_or_in_the_url() {
    let nats = nats_with_auth(Auth::Token("s3cret".into())).await;
    let with = |token: &str| NatsOptions { nats_token: Some(token.into()), ..NatsOptions::at(&nats.url()) };

    assert!(connect(&with("s3cret")).await.is_connected());
    assert!(connect(&NatsOptions::at(&format!("s3cret@127.0.0.1:{}", nats.port()))).await.is_connected());
    assert_refused(&with("s3cret2"), &["refused the credentials", "--nats-token"]).await;
}

#[tokio::test]
async fn a_credentials_file_works_however_an_editor_saved_it() {
    let nats = nats_with(include_str!("fixtures/operator.conf")).await;
    let clean = include_str!("fixtures/user.creds");
    let unended = &clean[..clean.rfind('-').unwrap() + 1];
    for text in [clean, unended, &format!("\u{feff}{}", clean.replace('\n', "\r\n"))] {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let options = NatsOptions { nats_creds: Some(file.path().into()), ..NatsOptions::at(&nats.url()) };
        assert!(connect(&options).await.is_connected());
    }
    assert_refused(&NatsOptions::at(&nats.url()), &["asks for credentials"]).await;
}

#[tokio::test]
async fn a_renewed_credentials_file_is_read_at_the_next_dial() {
    let nats = nats_with(include_str!("fixtures/renewal/operator.conf")).await;
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::copy(fixture("renewal/old.creds"), &file).unwrap();
    let link = connect(&NatsOptions { nats_creds: Some(file.path().into()), ..NatsOptions::at(&nats.url()) }).await;

    std::fs::remove_file(&file).unwrap();
    nats.reload(include_str!("fixtures/renewal/revoked.conf"));
    eventually("the old login to end", async || (!link.is_connected()).then_some(())).await;
    std::fs::copy(fixture("renewal/new.creds"), &file).unwrap();
    eventually("a login with the new file", async || link.is_connected().then_some(())).await;
}

#[tokio::test]
async fn the_server_must_prove_itself_to_the_given_authority() {
    let nats = nats_with_tls(false).await;
    let trusting = |ca, url: &str| NatsOptions { nats_tls_ca: Some(fixture(ca)), ..NatsOptions::at(url) };

    assert!(connect(&trusting("ca.pem", &nats.url())).await.is_connected());
    assert_refused(&trusting("other-ca.pem", &nats.url()), &["TLS", "set --nats-tls-ca"]).await;
    assert_refused(&NatsOptions::at(&nats.url()), &["TLS", "--nats-tls-"]).await;
    let by_another_name = trusting("ca.pem", &format!("localhost:{}", nats.port()));
    assert_refused(&by_another_name, &["not valid for \"localhost\"", "host name in --nats"]).await;
}

#[tokio::test]
async fn a_client_certificate_is_shown_or_asked_for() {
    let nats = nats_with_tls(true).await;
    let without = NatsOptions { nats_tls_ca: Some(fixture("ca.pem")), ..NatsOptions::at(&nats.url()) };
    let with = |cert| NatsOptions {
        nats_tls_cert: Some(fixture(cert)),
        nats_tls_key: Some(fixture("peer.key")),
        ..without.clone()
    };

    assert!(connect(&with("peer.pem")).await.is_connected());
    assert_refused(&without, &["set --nats-tls-cert and --nats-tls-key"]).await;
    assert_refused(&with("other-ca.pem"), &["certificate or key", "--nats-tls-"]).await;
}

#[tokio::test]
async fn asking_for_tls_never_falls_back_to_plain_text() {
    let nats = Nats::start().await;
    assert_refused(&NatsOptions::at(&nats.url().replace("nats:", "tls:")), &["does not offer it"]).await;
    let with_ca = NatsOptions { nats_tls_ca: Some(fixture("ca.pem")), ..NatsOptions::at(&nats.url()) };
    assert_refused(&with_ca, &["--nats-tls-ca asks for TLS", "does not offer it"]).await;
    assert_refused(&NatsOptions { nats_tls_first: true, ..with_ca }, &["--nats-tls-first only for"]).await;
}
