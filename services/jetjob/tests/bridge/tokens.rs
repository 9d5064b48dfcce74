//! Each app's own token, apps without one, and HTTPS both ways.

use std::path::PathBuf;

use axum::Json;
use axum::routing::post;
use jetjob_protocol::wire::ExecutorState;
use jetjob_testkit::{Status, eventually, json};
use serde_json::Value;

use crate::fake::Dialect::Java24;
use crate::fake::Fake;
use crate::site::{Site, TOKEN};

async fn call(client: &reqwest::Client, url: &str, token: &str, body: Value) -> Value {
    client.post(url).header("XXL-JOB-ACCESS-TOKEN", token).json(&body).send().await.unwrap().json().await.unwrap()
}

fn fixture(name: &str) -> String {
    format!("{}/../../shared/connect/tests/connect/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn client() -> reqwest::Client {
    let ca = reqwest::Certificate::from_pem_bundle(&std::fs::read(fixture("ca.pem")).unwrap()).unwrap();
    reqwest::Client::builder().no_proxy().tls_certs_only(ca).build().unwrap()
}

#[tokio::test]
async fn a_token_speaks_only_for_its_app() {
    let site = Site::start().await;
    let bridge = site.bridge(&["--app-token", "billing=of-billing,mail=of-mail", "--no-token-for", "old"]).await;
    let client = client();
    let call =
        async |name: &str, token: &str, body| call(&client, &format!("{}/api/{name}", bridge.url), token, body).await;
    for (app, token, advice) in [
        ("billing", "of-mail", "--app-token for billing"),
        ("billing", TOKEN, "--app-token for billing"),
        ("other", "of-mail", "--access-token"),
        ("billing", "", "set xxl.job.accessToken in it, and give the bridge the same as --app-token billing=TOKEN"),
        ("other", "", "--no-token-for other"),
    ] {
        let answer = call("registry", token, json!({"registryKey": app, "registryValue": "http://127.0.0.1:9"})).await;
        assert!(answer["code"] == 500 && answer["msg"].as_str().unwrap().contains(advice), "{answer}");
    }
    for (app, token) in [("billing", "of-billing"), ("old", ""), ("other", TOKEN)] {
        let fake = Fake::new(Java24, app, &[&bridge]);
        fake.books().token = token.into();
        fake.listen().await;
        fake.tell("registry").await;
        site.job(&format!("{app}/work"), json!({})).await;
        let (id, run) = (site.run(&format!("{app}/work"), "").await, fake.started("").await);
        for foreign in ["of-mail", "", TOKEN].into_iter().filter(|foreign| *foreign != token && app != "old") {
            call("callback", foreign, json!([{"logId": run["logId"], "handleCode": 500}])).await;
        }
        fake.finish(&run, 200, "").await;
        site.api.wait_for_status(id, Status::Succeeded).await;
    }
}

#[tokio::test]
async fn it_serves_and_calls_https() {
    let site = Site::start().await;
    let [cert, key, ca] = ["peer.pem", "peer.key", "ca.pem"].map(fixture);
    let files = jetjob_tls::Args { tls_cert: Some(PathBuf::from(&cert)), tls_key: Some(PathBuf::from(&key)) };
    let (client, listener) = (client(), tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap());
    let address = format!("https://{}", listener.local_addr().unwrap());
    let executor = axum::Router::new().route("/beat", post(async || Json(json!({"code": 200}))));
    tokio::spawn(
        axum::serve(jetjob_tls::Listener::new(listener, files.acceptor().await.unwrap()), executor).into_future(),
    );

    let doubting =
        site.bridge(&["--tls-cert", &cert, "--tls-key", &key, "--executor-ca", &fixture("other-ca.pem")]).await;
    let url = format!("{}/api/registry", doubting.url.replace("http:", "https:"));
    assert_eq!(
        call(&client, &url, TOKEN, json!({"registryKey": "billing", "registryValue": address})).await["code"],
        200
    );
    let problem = eventually("the problem", async || site.api.executors().await.pop()?.problem).await;
    assert!(problem.contains("--executor-ca"), "{problem}");
    let _trusting = site.bridge(&["--executor-ca", &ca]).await;
    eventually("it to be online", async || {
        site.api.executors().await.pop().filter(|it| it.state == ExecutorState::Online)
    })
    .await;
}
