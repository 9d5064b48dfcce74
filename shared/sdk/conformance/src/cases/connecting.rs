//! Reaching NATS, and saying clearly why not.

use std::fs;
use std::time::Duration;

use jetjob_protocol::subjects::READ_CLUSTER;
use jetjob_testkit::{Auth, Messages, Nats, NatsConfig, Proxy, free_port, json};

use crate::case::{Case, start_admin};
use crate::program::SECRET;

macro_rules! fixture {
    ($name:literal) => {
        include_str!(concat!("../../../../connect/tests/connect/fixtures/", $name))
    };
}

const MOST_LINES_WHILE_WAITING: usize = 15;
/// Some NATS clients give a server up when it has refused them twice.
const REFUSED_DIALS: usize = 3;
const LOGIN_WORDS: &[&str] = &["credential", "password", "login", "log in", "authoriz", "authentic"];
const TLS_WORDS: &[&str] = &["tls", "ssl", "certificate", "secure"];

pub async fn late_start(case: &Case<'_>) {
    let cluster = case.own_cluster(NatsConfig::default()).await;
    cluster.nats().kill();
    let servers = format!("nats://127.0.0.1:{},{}", free_port(), cluster.nats_url());
    let turn = case.stage.turns.acquire().await;
    let program = case.spawn(&case.stage.commands[0], &[("JETJOB_NATS", &servers)]);
    let says = async |what, words| {
        case.until(what, async || program.mentions(words).then_some(())).await;
    };
    says("a message that it waits for NATS", &["nats"]).await;
    drop(turn);
    let is_noisy = || program.output().lines().count() > MOST_LINES_WHILE_WAITING;
    case.allow(Duration::from_secs(2), is_noisy).await;
    cluster.nats().restart().await;
    says("a message that it waits for an admin or a cluster", &["admin", "cluster"]).await;
    case.allow(Duration::from_secs(2), is_noisy).await;
    assert!(!is_noisy(), "the program printed more than {MOST_LINES_WHILE_WAITING} lines while it waited");

    start_admin(cluster, &[]).await;
    case.wait_until_online(&program).await;
    let run = case.hold("go", json!({}), json!({})).await;
    cluster.nats().stop().await;
    case.release("go");
    cluster.nats().restart().await;
    case.expect_once(&run).await;
}

pub async fn confined(case: &Case<'_>) {
    let (app, password) = (case.app, format!("{SECRET}app"));
    let shipped = include_str!("../../../../../nats/apps.conf").replace("billing", app);
    let passwords = format!(
        "NATS_SYSTEM_PASSWORD: systems\nNATS_ADMIN_PASSWORD: admins\nNATS_DEMO_PASSWORD: demos\nNATS_BILLING_PASSWORD: {password}"
    );
    let auth = Auth::Password { user: "admin".into(), password: "admins".into() };
    let extra = format!("authorization {{}}\n{passwords}\n{shipped}");
    start_admin(case.own_cluster(NatsConfig { auth, extra, ..NatsConfig::default() }).await, &[]).await;

    case.start(&[("JETJOB_NATS_USER", app), ("JETJOB_NATS_PASSWORD", &password)]).await;
    for route in ["queue", "first"] {
        let run = case.submit(json!({"route": route}), json!({"log": "confined"})).await;
        case.expect_once(&run).await;
        case.expect_logged(&run, "confined").await;
    }
    let elsewhere = case.path("elsewhere");
    let wrong = [("JETJOB_NATS_USER", app), ("JETJOB_NATS_PASSWORD", SECRET), ("JETJOB_DATA_DIR", &elsewhere)];
    case.expect_refusal("a wrong password", &wrong, LOGIN_WORDS).await;
}

pub async fn token(case: &Case<'_>) {
    let config = NatsConfig { auth: Auth::Token(SECRET.into()), ..NatsConfig::default() };
    start_admin(case.own_cluster(config).await, &[]).await;
    case.start(&[("JETJOB_NATS_TOKEN", SECRET)]).await;
    case.expect_working().await;
}

pub async fn creds(case: &Case<'_>) {
    let config = NatsConfig { extra: fixture!("renewal/operator.conf").into(), ..NatsConfig::default() };
    let cluster = case.own_cluster(config).await;
    start_admin(cluster, &[("JETJOB_NATS_CREDS", &case.write("admin.creds", fixture!("renewal/new.creds")))]).await;
    let file = case.write("user.creds", fixture!("renewal/old.creds"));
    case.start(&[("JETJOB_NATS_CREDS", &file)]).await;
    let run = case.hold("go", json!({}), json!({})).await;

    // A revocation ends a login as its expiry does, but at a moment of the case's choosing.
    cluster.nats().reload(fixture!("renewal/revoked.conf"));
    let refusals = || cluster.nats().process().output().matches("authentication error").count();
    let is_persistent = async || (refusals() >= REFUSED_DIALS).then_some(());
    case.until("the executor to keep dialling with credentials that are refused", is_persistent).await;
    fs::rename(case.write("renewed.creds", fixture!("renewal/new.creds")), &file).expect("the file can be replaced");
    case.release("go");
    case.wait_for_run("a result, sent with the renewed credentials", &run, |run| run.status.has_ended()).await;
    case.expect_once(&run).await;
}

pub async fn announced(case: &Case<'_>) {
    let other = Proxy::start(case.cluster().nats()).await;
    for proxy in [&*case.proxy, &other] {
        proxy.announce(&[&case.proxy, &other]);
    }
    case.start(&[]).await;
    case.proxy.cut();
    case.until("the executor to dial the announced server", async || (other.connections() > 0).then_some(())).await;
    case.expect_working().await;
}

pub async fn tls(case: &Case<'_>) {
    let (ca, other_ca) = (case.write("ca.pem", fixture!("ca.pem")), case.write("other.pem", fixture!("other-ca.pem")));
    let (cert, key) = (case.write("peer.pem", fixture!("peer.pem")), case.write("peer.key", fixture!("peer.key")));
    let trusting = |ca| [("JETJOB_NATS_TLS_CA", ca), ("JETJOB_NATS_TLS_CERT", &*cert), ("JETJOB_NATS_TLS_KEY", &*key)];
    case.expect_refusal("TLS settings and a server without TLS", &trusting(&ca), TLS_WORDS).await;

    let extra = format!("tls {{ cert_file: {cert:?}, key_file: {key:?}, ca_file: {ca:?}, verify: true, timeout: 60 }}");
    start_admin(case.own_cluster(NatsConfig { extra, ..NatsConfig::default() }).await, &trusting(&ca)).await;
    case.expect_refusal("an authority that did not sign the server's certificate", &trusting(&other_ca), TLS_WORDS)
        .await;
    case.start(&trusting(&ca)).await;
    case.expect_working().await;
}

pub async fn leaf(case: &Case<'_>) {
    let port = free_port();
    let extra = format!("jetstream {{ domain: hub }}\nleafnodes {{ listen: \"127.0.0.1:{port}\" }}");
    start_admin(case.own_cluster(NatsConfig { extra, ..NatsConfig::default() }).await, &[]).await;
    let (cert, key) = (case.write("peer.pem", fixture!("peer.pem")), case.write("peer.key", fixture!("peer.key")));
    let extra = format!(
        "tls {{ cert_file: {cert:?}, key_file: {key:?}, handshake_first: true, timeout: 60 }}\n\
         leafnodes {{ remotes: [{{url: \"nats://127.0.0.1:{port}\"}}] }}\n{}",
        fixture!("nkey.conf")
    );
    let leaf = Nats::start_with(NatsConfig { jetstream: false, extra, ..NatsConfig::default() }).await;
    let (ca, seed) = (case.write("ca.pem", fixture!("ca.pem")), case.write("user.nk", fixture!("user.nk")));
    case.start(&[
        ("JETJOB_NATS", &leaf.url()),
        ("JETJOB_NATS_DOMAIN", "hub"),
        ("JETJOB_NATS_NKEY", &seed),
        ("JETJOB_NATS_TLS_CA", &ca),
        ("JETJOB_NATS_TLS_FIRST", "true"),
    ])
    .await;
    case.expect_once(&case.submit(json!({"route": "queue"}), json!({})).await).await;
}

pub async fn settings(case: &Case<'_>) {
    let missing = case.path("missing.creds");
    for (name, value, word) in [
        ("JETJOB_APP", "bill.ing", "app"),
        ("JETJOB_CONCURRENCY", "0", "concurrency"),
        ("JETJOB_GRACE", "soon", "grace"),
        ("JETJOB_NATS_CREDS", &missing, "missing.creds"),
    ] {
        case.expect_refusal(&format!("{name}={value}"), &[(name, value)], &[word]).await;
    }
}

pub async fn locked(case: &Case<'_>) {
    case.start(&[]).await;
    case.expect_refusal("a data directory that is in use", &[], &["director"]).await;
    case.expect_working().await;
}

pub async fn newer_format(case: &Case<'_>) {
    let newer = |payload: &[u8]| {
        let mut cluster: serde_json::Value = serde_json::from_slice(payload).unwrap_or_default();
        cluster["format"] = 99.into();
        cluster.to_string().into_bytes()
    };
    case.proxy.rewrite_messages(Messages::replies_to(READ_CLUSTER), newer);
    case.expect_refusal("a cluster of format 99", &[], &["format"]).await;
}
