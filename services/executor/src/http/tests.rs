use std::sync::{Arc, Mutex};

use axum::extract::Request;
use axum::response::{IntoResponse, Redirect};
use jetjob_sdk::TestAttempt;
use serde_json::{Value, json};

use super::*;

/// A server on loopback that records each request as one line.
struct Server {
    base: String,
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let base = format!("http://{}", listener.local_addr().unwrap());
        let requests = Arc::new(Mutex::new(Vec::new()));
        let record = requests.clone();
        let answer = move |request: Request| async move {
            let (head, body) = request.into_parts();
            let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
            let header = |name| head.headers.get(name).map_or("-", |value| value.to_str().unwrap());
            let (path, key, secret) = (head.uri.path(), header("idempotency-key"), header("x-secret"));
            record.lock().unwrap().push(format!("{} {path} {key} {secret} {body:?}", head.method));
            match path {
                "/jobs/redirect" => Redirect::temporary(head.uri.query().unwrap()).into_response(),
                "/jobs/loop" => Redirect::temporary("/jobs/loop").into_response(),
                "/jobs/busy" => (StatusCode::CONFLICT, "already running\n").into_response(),
                "/jobs/huge" => "x".repeat(10 * BODY_BYTES).into_response(),
                "/jobs/echo" => ([(CONTENT_TYPE, "Application/JSON; charset=utf-8")], body).into_response(),
                "/jobs/text" => "[1]".into_response(),
                "/jobs/step" => format!("{} {}", header("jetjob-step"), header("jetjob-item-index")).into_response(),
                "/jobs/task" => head.headers["jetjob-task-key"].as_bytes().to_vec().into_response(),
                "/jobs/silent" => std::future::pending().await,
                _ => "done".into_response(),
            }
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
        Self { base, requests }
    }

    async fn run(&self, settings: &str, attempt: &TestAttempt) -> Outcome {
        let settings = toml::from_str(&settings.replace("BASE", &self.base)).unwrap();
        let secrets = Secrets::new(vec![("TOKEN".into(), "t0ken-t0ken".into())]);
        HttpCall::new(settings, |_| Some("hush".into())).unwrap().run(&attempt.context(), &secrets).await
    }

    async fn call(&self, settings: &str, params: &str) -> (Outcome, Vec<String>) {
        let attempt = TestAttempt::new(params.replace("BASE", &self.base)).idempotency_key("key");
        (self.run(settings, &attempt).await, attempt.log())
    }

    fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

#[tokio::test]
async fn a_call_sends_params_key_and_headers_and_logs_no_secret() {
    let server = Server::start().await;
    let (outcome, log) = server.call("url = 'BASE/jobs/a?key=hush'\nheaders_from_env.X-Secret = 'S'", "east").await;
    assert_eq!(outcome, Outcome::Succeeded("200 OK: done".into()));
    assert!(log.contains(&"done".into()) && !log.concat().contains("hush"), "{log:?}");
    server.call("url = 'BASE/jobs/b'\nmethod = 'get'", "east").await;
    server.call("url = 'BASE/jobs/c'\nmethod = 'PUT'\nbody = 'fixed'", "east").await;
    assert_eq!(
        server.requests(),
        [r#"POST /jobs/a key hush b"east""#, r#"GET /jobs/b key - b"""#, r#"PUT /jobs/c key - b"fixed""#]
    );
}

#[tokio::test]
async fn only_an_expected_status_is_a_success() {
    let server = Server::start().await;
    let busy = "409 Conflict: already running".to_string();
    assert_eq!(server.call("url = 'BASE/jobs/busy'", "").await.0, Outcome::Failed(busy.clone()));
    assert_eq!(server.call("url = 'BASE/jobs/busy'\nexpect = [200, 409]", "").await.0, Outcome::Succeeded(busy));
    assert_eq!(server.call("url = 'BASE/jobs/a'\nexpect = [204]", "").await.0, Outcome::Failed("200 OK: done".into()));
}

#[tokio::test]
async fn neither_params_nor_a_redirect_lead_outside_the_allowed_urls() {
    let (server, other) = (Server::start().await, Server::start().await);
    let settings = "url = '{params}'\nallow = ['BASE/jobs/']";
    let elsewhere = format!("{}/jobs/a", other.base);
    for params in ["BASE/admin", "BASE/jobs/redirect?/admin", &elsewhere, &format!("BASE/jobs/redirect?{elsewhere}")] {
        let (outcome, _) = server.call(settings, params).await;
        assert!(matches!(&outcome, Outcome::GaveUp(message) if message.contains("`allow`")), "{params}: {outcome:?}");
    }
    assert!(other.requests().is_empty() && !server.requests().concat().contains("/admin"));
    assert_eq!(server.call(settings, "BASE/jobs/redirect?/jobs/a").await.0, Outcome::Succeeded("200 OK: done".into()));
}

#[tokio::test]
async fn an_endless_answer_is_bounded() {
    let server = Server::start().await;
    let message = |(outcome, _)| format!("{outcome:?}");
    assert!(message(server.call("url = 'BASE/jobs/loop'", "").await).contains("more than 10 redirects"));
    assert!(message(server.call("url = 'BASE/jobs/silent'\ntimeout = '50ms'", "").await).contains("within 50ms"));
    let (_, log) = server.call("url = 'BASE/jobs/huge'", "").await;
    assert_eq!(log[2..log.len() - 1].concat().len(), BODY_BYTES);
    assert_eq!(log.last().unwrap(), "the answer was cut at 64 KiB");
}

#[tokio::test]
async fn a_json_answer_is_a_steps_output_and_a_bad_one_fails_it_for_good() {
    let server = Server::start().await;
    for (path, params, expected) in [
        ("echo", r#"["东区"]"#, Ok(Some(json!(["东区"])))),
        ("echo", "", Ok(None)),
        ("text", "", Ok(None)),
        ("echo", "not json", Err("the output is not JSON")),
        ("echo", &format!("[1]{}", " ".repeat(OUTPUT_BYTES)), Err("the output is larger than 64 KiB")),
    ] {
        let attempt = TestAttempt::new(params).step("fetch");
        match (server.run(&format!("url = 'BASE/jobs/{path}'"), &attempt).await, expected) {
            (Outcome::Succeeded(_), Ok(output)) => assert_eq!(attempt.output::<Value>(), output),
            (Outcome::GaveUp(message), Err(cause)) => assert!(message.contains(cause), "{message}"),
            other => panic!("{other:?}"),
        }
    }
}

#[tokio::test]
async fn an_item_takes_the_place_of_the_params() {
    let server = Server::start().await;
    let attempt = TestAttempt::new("unused").item(0, json!({"region": "east"}));
    server.run("url = 'BASE/jobs/echo'", &attempt).await;
    assert_eq!(attempt.output(), Some(json!({"region": "east"})));
    let attempt = TestAttempt::new("unused").step("fetch").item(2, format!("{}/jobs/step", server.base));
    let outcome = server.run("url = '{params}'\nallow = ['BASE/jobs/']", &attempt).await;
    assert_eq!(outcome, Outcome::Succeeded("200 OK: fetch 2".into()));
}

#[tokio::test]
async fn a_tasks_key_is_sent_as_utf_8() {
    let outcome = Server::start().await.run("url = 'BASE/jobs/task'", &TestAttempt::new("").task("订单 17")).await;
    assert_eq!(outcome, Outcome::Succeeded("200 OK: 订单 17".into()));
}

#[tokio::test]
async fn https_trusts_a_private_ca_or_a_self_signed_certificate_only_when_told_to() {
    #[allow(deprecated, reason = "as in the executor")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let dir = tempfile::tempdir().unwrap();
    let path = |name: &str| dir.path().join(name).display().to_string();
    let make = |name: &str, more: &str| {
        let common = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
        let line = format!("{common} -subj /CN={name} -keyout {name}.key -out {name}.pem {more}");
        let openssl = std::process::Command::new("openssl").current_dir(&dir).args(line.split_whitespace()).output();
        assert!(openssl.unwrap().status.success());
    };
    make("ca", "");
    make("issued", "-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE");
    make("own", "-addext subjectAltName=IP:127.0.0.1");
    make("elsewhere", "-addext subjectAltName=DNS:billing.test");
    for (serves, trusts, works) in [
        ("issued", "ca", true),
        ("own", "own", true),
        ("ca", "ca", true),
        ("own", "ca", false),
        ("issued", "own", false),
        ("elsewhere", "elsewhere", false),
        ("own", "", false),
    ] {
        let [tls_cert, tls_key] = ["pem", "key"].map(|kind| Some(path(&format!("{serves}.{kind}")).into()));
        let acceptor = jetjob_tls::Args { tls_cert, tls_key }.acceptor().await.unwrap();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Server { base: format!("https://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let router = axum::Router::new().fallback(async || "done");
        tokio::spawn(axum::serve(jetjob_tls::Listener::new(listener, acceptor), router).into_future());
        let ca = if trusts.is_empty() { String::new() } else { format!("ca = '{}.pem'", path(trusts)) };
        let (outcome, _) = server.call(&format!("url = 'BASE/'\n{ca}"), "").await;
        let said = format!("{outcome:?}");
        assert_eq!((said.contains("200 OK"), said.contains("`ca`")), (works, !works), "{serves} {trusts}: {said}");
    }
}

#[tokio::test]
async fn a_header_takes_the_jobs_secret_and_the_answer_loses_it() {
    let server = Server::start().await;
    let attempt = TestAttempt::new(r#"["t0ken-t0ken"]"#).idempotency_key("key").step("fetch");
    let outcome = server.run("url = 'BASE/jobs/echo'\nheaders.X-Secret = 'Bearer {secret:TOKEN}'", &attempt).await;
    assert_eq!((outcome, attempt.output()), (Outcome::Succeeded(r#"200 OK: ["***"]"#.into()), Some(json!(["***"]))));
    assert!(server.requests()[0].starts_with("POST /jobs/echo key Bearer t0ken-t0ken "));

    let (cut, log) = server.call("url = 'BASE/jobs/echo'", &format!("{}t0ken-t0ken", "x".repeat(BODY_BYTES - 8))).await;
    assert!(!format!("{cut:?} {log:?} {:?}", attempt.log()).contains("t0ken"));

    let (unnamed, _) = server.call("url = 'BASE/jobs/a'\nheaders.X-Secret = '{secret:OTHER}'", "").await;
    assert_eq!(unnamed, Outcome::Failed("the header X-Secret needs a secret: add OTHER to the job's `secrets`".into()));
    assert_eq!(server.requests().len(), 2);
}
