//! HTTPS on the admin, and the listener that the bridge shares.

use std::fs;

use axum::Router;
use axum::routing::get;
use jetjob_testkit::{Cluster, PATIENCE, eventually, free_port, json};
use reqwest::{Certificate, Client};
use tokio::io::AsyncReadExt;
use tokio::net::{TcpListener, TcpStream};

use crate::support::*;

fn trusting(cluster: &Cluster, ca: &str) -> Client {
    #[allow(deprecated, reason = "it is what the program uses")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let ca = Certificate::from_pem(&fs::read(cluster.path(ca)).unwrap()).unwrap();
    Client::builder().no_proxy().tls_certs_only([ca]).pool_max_idle_per_host(0).timeout(PATIENCE).build().unwrap()
}

#[tokio::test]
async fn an_admin_serves_https_and_takes_up_a_new_certificate_once_its_key_is_there() {
    let cluster = no_admin().await;
    for directory in ["old", "new"] {
        make_certificates(&cluster, directory).await;
    }
    let admin = cluster.admin().args(&["--tls-cert", "old/server.pem", "--tls-key", "old/server.key"]).spawn();
    let (url, browser) = (admin.url().replace("http:", "https:"), trusting(&cluster, "old/ca.pem"));
    let is_ready = async || browser.get(format!("{url}/readyz")).send().await.ok()?.error_for_status().ok();
    eventually("the admin to be ready", is_ready).await;
    let _silent = TcpStream::connect(url.trim_start_matches("https://")).await.unwrap();

    let list = |ca: &str| format!("JETJOB_CA={ca} job list --url {url}");
    text(&cluster, &list("old/ca.pem")).await;
    fails(&cluster, &list("new/ca.pem"), 6, &["UnknownIssuer", "--ca"]).await;
    fails(&cluster, &list("old/server.key"), 2, &["--ca", "old/server.key"]).await;
    fails(&cluster, "job list", 6, &["no admin answers"]).await;

    let login = browser.post(format!("{url}/api/v1/login")).json(&json!({"token": cluster.token()}));
    let answer = login.header("X-Requested-With", "test").header("X-Forwarded-Proto", "http").send().await.unwrap();
    let cookies = Vec::from_iter(answer.headers().get_all("set-cookie").iter().map(|it| it.to_str().unwrap()));
    assert!(cookies.len() == 2 && cookies.iter().all(|cookie| cookie.contains("; Secure")), "{cookies:?}");

    let renew = |name| fs::rename(cluster.path("new").join(name), cluster.path("old").join(name)).unwrap();
    renew("server.pem");
    assert_has(&admin.wait_for_output("still serving the old certificate").await, &["does not go with"]);
    text(&cluster, &list("old/ca.pem")).await;
    renew("server.key");
    admin.wait_for_output("now serving the new certificate").await;
    text(&cluster, &list("new/ca.pem")).await;
    fails(&cluster, &list("old/ca.pem"), 6, &["UnknownIssuer"]).await;
    text(&cluster, &list("old/server.pem")).await;
}

#[tokio::test]
async fn files_that_cannot_serve_and_plain_http_beyond_loopback_are_refused_at_start() {
    let cluster = no_admin().await;
    make_certificates(&cluster, ".").await;
    let admin = format!("admin --nats {} --listen 127.0.0.1:0", cluster.nats_url());
    for (flags, cause) in [
        ("--tls-cert server.pem", "needs --tls-key"),
        ("--tls-key server.key", "needs --tls-cert"),
        ("--tls-cert absent --tls-key server.key", "--tls-cert: cannot read absent"),
        ("--tls-cert server.key --tls-key server.key", "--tls-cert: server.key is not"),
        ("--tls-cert server.pem --tls-key server.pem", "--tls-key: server.pem has no"),
        ("--tls-cert server.pem --tls-key ca.key", "--tls-key: ca.key does not go with"),
    ] {
        fails(&cluster, &format!("{admin} {flags}"), 1, &[cause]).await;
    }

    // The port is taken, so nothing listens beyond loopback even when that is allowed.
    let taken = TcpListener::bind(("127.0.0.1", free_port())).await.unwrap();
    let open = admin.replace("127.0.0.1:0", &format!("0.0.0.0:{}", taken.local_addr().unwrap().port()));
    let bridge = open.replacen("admin", "xxl-bridge --data-dir bridge --access-token secret-enough", 1);
    for open in [open, format!("{bridge} --admin-url http://127.0.0.1:1 --tz UTC")] {
        fails(&cluster, &open, 1, &["--tls-cert", "--plain-http"]).await;
        if cfg!(target_os = "linux") {
            for allowed in ["JETJOB_PLAIN_HTTP=true", "--tls-cert server.pem --tls-key server.key"] {
                fails(&cluster, &format!("{open} {allowed}"), 1, &["cannot listen on"]).await;
            }
        }
    }
}

#[tokio::test]
async fn clients_that_never_shake_hands_do_not_keep_others_from_the_shared_listener() {
    let cluster = no_admin().await;
    make_certificates(&cluster, ".").await;
    let client = trusting(&cluster, "ca.pem");
    let args =
        jetjob_tls::Args { tls_cert: Some(cluster.path("server.pem")), tls_key: Some(cluster.path("server.key")) };
    let tcp = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = tcp.local_addr().unwrap();
    let listener = jetjob_tls::Listener::new(tcp, args.acceptor().await.unwrap());
    tokio::spawn(axum::serve(listener, Router::new().route("/", get(async || "served"))).into_future());

    let mut silent = Vec::new();
    for _ in 0..256 {
        silent.push(TcpStream::connect(address).await.unwrap());
    }
    let answer = client.get(format!("https://{address}/")).send().await.unwrap();
    assert_eq!(answer.text().await.unwrap(), "served");
    assert_eq!(silent[0].read(&mut [0]).await.unwrap(), 0, "the oldest has made room");
    assert!(silent[255].try_read(&mut [0]).is_err(), "the newest still has time");
}
