//! Tokens and passwords. None has a default, and none is ever printed.

use jetjob_messages::Code;
use jetjob_testkit::{Auth, Method, NatsConfig, Status, run};

use crate::ledger::{Tickers, entries, noting};
use crate::starting::last_words;
use crate::support::*;

const SECRET: &str = "correct-horse";
const WRONG: &str = "battery-staple";

#[tokio::test]
async fn an_admin_given_no_token_makes_its_own_and_keeps_it() {
    let cluster = empty_cluster().await;
    let mut tokens = Vec::new();
    for _ in 0..2 {
        let admin = cluster.admin().without_env("JETJOB_ROOT_TOKEN").start().await;
        let file = admin.data_dir().join("root-token");
        let token = std::fs::read_to_string(&file).unwrap().trim().to_owned();
        assert_has(&admin.output(), &[file.to_str().unwrap(), "JETJOB_TOKEN"]);
        assert!(token.len() >= 32 && !admin.output().contains(&token));

        admin.stop().await;
        admin.restart().await;
        assert_eq!(admin.api().with_token(Some(&token)).get("/api/v1/jobs").await.status, 200);
        let others = tokens.iter().map(String::as_str).chain(["", "default_token", &token[1..]]).map(Some);
        for other in others.chain([None]) {
            assert_eq!(admin.api().with_token(other).get("/api/v1/jobs").await.status, 401, "{other:?}");
        }
        tokens.push(token);
    }
}

#[tokio::test]
async fn an_empty_token_stops_the_admin_from_starting() {
    let cluster = empty_cluster().await;
    for blank in ["", " "] {
        let admin = cluster.admin().env("JETJOB_ROOT_TOKEN", blank).spawn();
        assert_has(&last_words(&admin).await, &["JETJOB_ROOT_TOKEN", "empty"]);
    }
}

#[tokio::test]
async fn every_documented_route_refuses_a_missing_empty_or_wrong_token() {
    let cluster = empty_cluster().await;
    let api = cluster.admin().start().await.api().clone();
    api.put_job(noting("kept")).await;
    let document = api.with_token(None).get("/api/v1/openapi.json").await.success().body;
    let mut guarded = 0;
    for (route, methods) in document["paths"].as_object().unwrap() {
        if ["/healthz", "/readyz", "/api/v1/openapi.json", "/api/v1/login", "/api/v1/login/oidc"]
            .contains(&route.as_str())
        {
            continue;
        }
        let route = route.replace("{app}", APP).replace("{name}", "kept").replace(['{', '}'], "");
        for method in methods.as_object().unwrap().keys() {
            for token in [None, Some(""), Some(WRONG)] {
                let (api, method) = (api.with_token(token), method.to_uppercase().parse::<Method>().unwrap());
                let response = api.send(api.request(method.clone(), &route).json(&noting("kept"))).await;
                assert_eq!(response.status, 401, "{method} {route} with {token:?}");
                assert!(response.headers["www-authenticate"].to_str().unwrap().starts_with("Bearer"));
            }
            guarded += 1;
        }
    }
    assert!(guarded >= 15, "{guarded}");
    assert_eq!(api.get(&path("kept")).await.status, 200);

    for (token, advice) in [("", "needs a token"), (WRONG, "refuses the token")] {
        let mut command = cluster.command(&["job", "list"]);
        command.env("JETJOB_TOKEN", token);
        assert_fails(&run(command).await, 5, &[advice, "JETJOB_TOKEN"]);
    }
}

#[tokio::test]
async fn an_executor_runs_scripts_only_when_told_to() {
    let cluster = empty_cluster().await;
    let api = cluster.admin().start().await.api().clone();
    let idle = cluster.executor(APP, "idle").without_scripts().start();
    assert_has(&last_words(&idle).await, &["--allow-scripts", "--config"]);

    write(&cluster, "named.toml", "[commands.named]\nrun = [\"true\"]\n");
    cluster.executor(APP, "strict").without_scripts().args(&["--config", "named.toml"]).start();
    api.put_job(noting("script")).await;
    api.put_job(jetjob_testkit::json!({"app": APP, "name": "named", "handler": "named"})).await;
    let id = api.run_now(&key("script")).await;
    api.wait_for_status(api.run_now(&key("named")).await, Status::Succeeded).await;
    api.wait_for_run(&id, |run| run.reason.as_ref().is_some_and(|reason| reason.code == Code::NoHandler)).await;
    assert_eq!(entries(&cluster), []);
}

async fn logs_in_with(auth: Auth, variable: &str, flag: &str) {
    let cluster = cluster_with(NatsConfig { auth, ..NatsConfig::default() }).await;
    let (admin, executor) = (cluster.admin().start().await, cluster.executor(APP, "one").start());
    admin.api().put_job(script("environment", "env > environment")).await;
    admin.api().wait_for_status(admin.api().run_now(&key("environment")).await, Status::Succeeded).await;
    Tickers::scripts(&cluster, 1).await.keep_ticking().await;
    for text in [admin.output(), executor.output(), cluster.lines("environment").concat()] {
        assert!(!text.contains(SECRET) && !text.contains(cluster.token()), "{text}");
    }

    let refused_admin = cluster.admin().env(variable, WRONG).spawn();
    let refused_executor = cluster.executor(APP, "two").env(variable, WRONG).start();
    for process in [&*refused_admin, &*refused_executor] {
        assert_has(&last_words(process).await, &["refused the credentials", flag]);
        assert!(!process.output().contains(WRONG));
    }
    let without = cluster.cli(&["executor", "--nats", &cluster.nats_url(), "--app", APP, "--allow-scripts"]).await;
    assert_fails(&without, 1, &["asks for credentials", flag]);
    assert_eq!(admin.api().executors().await.len(), 1);
}

#[tokio::test]
async fn a_nats_token_lets_parts_in_and_a_wrong_one_is_explained() {
    logs_in_with(Auth::Token(SECRET.into()), "JETJOB_NATS_TOKEN", "--nats-token").await;
}

#[tokio::test]
async fn a_nats_password_lets_parts_in_and_a_wrong_one_is_explained() {
    let auth = Auth::Password { user: "jetjob".into(), password: SECRET.into() };
    logs_in_with(auth, "JETJOB_NATS_PASSWORD", "--nats-password").await;
}
