//! What the stock executor can run.

use std::fs;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::Path;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::IntoResponse;
use axum::routing::any;
use jetjob_api::{Run, Status};
use jetjob_messages::Code;
use jetjob_testkit::json;
use serde_json::Value;

use crate::shop::{Shop, assert_says, attempts, sorted, why};

/// Each prints its three arguments and the job's name.
const SCRIPTS: [(&str, &str, &str); 5] = [
    ("shell", "bash", r#"echo "$1|$2|$3|$JETJOB_JOB""#),
    ("python", "python3", r#"import os, sys; print("|".join(sys.argv[1:] + [os.environ["JETJOB_JOB"]]))"#),
    ("node", "node", r#"console.log([...process.argv.slice(2), process.env.JETJOB_JOB].join("|"))"#),
    ("php", "php", r#"echo "$argv[1]|$argv[2]|$argv[3]|", getenv("JETJOB_JOB");"#),
    ("powershell", "pwsh", r#"Write-Output "$($args -join '|')|$env:JETJOB_JOB""#),
];

#[tokio::test]
async fn scripts_run_in_each_language_that_is_installed() {
    let (shop, _executors) = Shop::with(["a"]).await;
    let path = std::env::var_os("PATH").unwrap();
    for (language, interpreter, source) in SCRIPTS {
        if !std::env::split_paths(&path).any(|dir| dir.join(interpreter).is_file()) {
            eprintln!("{interpreter} is not installed, so {language} scripts are not tested");
            continue;
        }
        let settings =
            json!({"script": {"language": language, "source": source}, "params": "东区 'a' $b", "shards": 2});
        shop.save(language, settings).await;
        let run = shop.run_until(language, Status::Succeeded).await;
        let said = sorted(run.attempts.into_iter().map(|attempt| attempt.message));
        assert_eq!(said, [0, 1].map(|shard| format!("东区 'a' $b|{shard}|2|shop/{language}")));
        assert_eq!(run.warnings, []);
    }
}

#[tokio::test]
async fn a_missing_interpreter_fails_the_attempt_by_name() {
    let shop = Shop::open().await;
    shop.executor("shop", "a").env("PATH", shop.path("empty")).start();
    for (language, interpreter, source) in SCRIPTS {
        shop.save(language, json!({"script": {"language": language, "source": source}})).await;
        let run = shop.run_until(language, Status::Failed).await;
        assert_says(why(&run), &[&format!("`{interpreter}`"), "not installed"]);
    }
}

#[tokio::test]
async fn a_named_command_gets_its_params_as_one_argument_and_scripts_are_not_run() {
    let shop = Shop::open().await;
    fs::create_dir(shop.path("work")).unwrap();
    let config = r#"
        env.ZONE = "east"
        [commands.report]
        run = ["sh", "-c", 'printf "%s\n" "$ZONE" "$KIND" "$@" > given', "sh", "{params}", "{shard_index}"]
        dir = "work"
        env.KIND = "daily"
    "#;
    shop.configured("a", config);
    let params = "a b; $(touch escaped)";
    shop.save("report", json!({"handler": "report", "params": params})).await;
    shop.jetjob("job run shop/report --wait").await.success();
    assert_eq!(shop.lines("work/given"), ["east", "daily", params, "0"]);
    assert!(!shop.path("work/escaped").exists());

    shop.save_script("script", "mark ran", json!({})).await;
    let run = shop.until_reason(&shop.run("script").await, Status::Waiting, Code::NoHandler).await;
    assert_says(why(&run), &["--allow-scripts"]);
}

/// Due on 1 December there, while it is still November in UTC.
async fn run_for_december(shop: &Shop, name: &str) -> Run {
    let id = shop.api().run_now_with(&format!("shop/{name}"), json!({"scheduled_at": "2020-11-30T18:00:00Z"})).await;
    shop.until(&id, Status::Succeeded).await
}

fn monthly_in_shanghai() -> Value {
    json!({"cron": "0 2 1 * *", "tz": "Asia/Shanghai"})
}

#[tokio::test]
async fn a_script_gets_the_due_time_in_its_schedules_zone_and_never_the_executors_own_values() {
    let shop = Shop::open().await;
    let inherited = ["JETJOB_SCHEDULED_LOCAL", "JETJOB_SCHEDULED_DATE", "JETJOB_TZ"];
    inherited.iter().fold(shop.executor("shop", "a"), |executor, name| executor.env(name, "inherited")).start();
    let source = r#"set -u; echo "$JETJOB_SCHEDULED_AT|$JETJOB_SCHEDULED_LOCAL|$JETJOB_SCHEDULED_DATE|$JETJOB_TZ""#;
    shop.save_script("bill", source, json!({"schedule": monthly_in_shanghai()})).await;
    let said = &run_for_december(&shop, "bill").await.attempts[0].message;
    assert_eq!(said, "2020-11-30T18:00:00Z|2020-12-01T02:00:00+08:00|2020-12-01|Asia/Shanghai");
    assert_eq!(shop.run_until("bill", Status::Succeeded).await.attempts[0].message, "|||Asia/Shanghai");

    for (script, zone) in [("", "Europe/Berlin"), ("a-run", "UTC")] {
        let mut cron = shop.command(&["cron", "@daily"]);
        cron.env("JETJOB_TZ", "Europe/Berlin").envs((!script.is_empty()).then_some(("JETJOB_RUN_ID", script)));
        assert_says(&String::from_utf8_lossy(&cron.output().unwrap().stdout), &[zone]);
    }
}

struct Call {
    path: String,
    method: Method,
    headers: HeaderMap,
    body: String,
}

/// A local server that keeps the calls it gets, and an executor whose handlers call it.
async fn shop_with_a_server() -> (Shop, String, Arc<Mutex<Vec<Call>>>) {
    let calls = Arc::<Mutex<Vec<Call>>>::default();
    let kept = calls.clone();
    let answer = async move |Path(path): Path<String>, method: Method, headers: HeaderMap, body: String| {
        let is_first_attempt = headers["jetjob-attempt"] == "1";
        kept.lock().unwrap().push(Call { path: path.clone(), method, headers, body });
        match path.as_str() {
            "jobs/flaky" if is_first_attempt => (StatusCode::SERVICE_UNAVAILABLE, "warming up").into_response(),
            "jobs/slow" => std::future::pending().await,
            "jobs/moved" => (StatusCode::FOUND, [("location", "/jobs/new")]).into_response(),
            "jobs/away" => (StatusCode::FOUND, [("location", "/private")]).into_response(),
            _ => (StatusCode::ACCEPTED, "refreshed").into_response(),
        }
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().route("/{*path}", any(answer))).into_future());

    let shop = Shop::open().await;
    let config = format!(
        r#"
        http.flaky = {{ url = "{url}/jobs/flaky", method = "PUT", headers.X-Team = "shop", expect = [202] }}
        http.picky = {{ url = "{url}/jobs/picky", expect = [200] }}
        http.slow = {{ url = "{url}/jobs/slow", timeout = "500ms" }}
        http.any = {{ url = "{{params}}", allow = ["{url}/jobs/"] }}
        "#
    );
    shop.configured("a", &config);
    (shop, url, calls)
}

#[tokio::test]
async fn an_http_handler_sends_one_key_on_every_attempt_and_judges_the_answer() {
    let (shop, _, calls) = shop_with_a_server().await;
    shop.save("flaky", json!({"handler": "flaky", "params": "东区", "retries": 1, "retry_backoff": "0s"})).await;
    let run = shop.run_until("flaky", Status::Succeeded).await;
    assert_says(&run.attempts[0].message, &["503", "warming up"]);
    assert_says(&run.attempts[1].message, &["202", "refreshed"]);
    let made = std::mem::take(&mut *calls.lock().unwrap());
    assert_eq!(made.len(), 2);
    for call in made {
        assert_eq!((call.method, call.body.as_str()), (Method::PUT, "东区"));
        assert_eq!(call.headers["idempotency-key"], format!("{}/0", run.id));
        assert_eq!(call.headers["x-team"], "shop");
    }

    for (name, cause) in [("picky", "202"), ("slow", "500ms")] {
        shop.save(name, json!({"handler": name})).await;
        assert_says(why(&shop.run_until(name, Status::Failed).await), &[cause]);
    }
}

#[tokio::test]
async fn an_http_handler_sends_the_due_time_in_its_schedules_zone() {
    let (shop, url, calls) = shop_with_a_server().await;
    let job = json!({"handler": "any", "params": format!("{url}/jobs/bill"), "schedule": monthly_in_shanghai()});
    shop.save("bill", job).await;
    run_for_december(&shop, "bill").await;
    let headers = calls.lock().unwrap().remove(0).headers;
    let sent =
        ["scheduled-at", "scheduled-local", "scheduled-date", "tz"].map(|name| &headers[format!("jetjob-{name}")]);
    assert_eq!(sent, ["2020-11-30T18:00:00Z", "2020-12-01T02:00:00+08:00", "2020-12-01", "Asia/Shanghai"]);
}

#[tokio::test]
async fn an_http_handler_reaches_only_what_its_config_allows() {
    let (shop, url, calls) = shop_with_a_server().await;
    shop.save("any", json!({"handler": "any", "retries": 2, "retry_backoff": "0s"})).await;
    let call = async |path: &str| shop.api().run_now_with("shop/any", json!({"params": format!("{url}/{path}")})).await;
    shop.until(&call("jobs/moved").await, Status::Succeeded).await;
    for path in ["private", "jobs/../private", "jobs/away"] {
        let run = shop.until(&call(path).await, Status::Failed).await;
        assert_eq!(attempts(&run), [(Status::Failed, Some(Code::GaveUp))], "{path}");
        assert_says(why(&run), &["allow"]);
    }
    let reached: Vec<_> = calls.lock().unwrap().iter().map(|call| call.path.clone()).collect();
    assert_eq!(reached, ["jobs/moved", "jobs/new", "jobs/away"]);
}
