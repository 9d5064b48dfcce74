//! The HTTP API as a program sees it.

use futures_util::future::join_all;
use jetjob_api::Problem;
use jetjob_testkit::{Api, Method, Response, Status, json};
use serde_json::Value;

use crate::ledger::{entries, noting};
use crate::support::*;

#[track_caller]
fn problem(response: Response, status: u16) -> Problem {
    assert_eq!(response.status, status, "{}", response.text);
    assert_eq!(response.headers["content-type"], "application/problem+json");
    let problem: Problem = response.parse();
    assert!(problem.status == status && !problem.detail.is_empty() && !problem.code.is_empty(), "{problem:?}");
    problem
}

async fn all_pages(api: &Api, path: &str) -> Vec<Vec<Value>> {
    let (mut pages, mut cursor) = (Vec::new(), None::<String>);
    loop {
        let page = api.send(api.request(Method::GET, path).query(&[("cursor", &cursor)])).await.success().body;
        pages.push(page["items"].as_array().unwrap().clone());
        cursor = page["next_cursor"].as_str().map(String::from);
        if cursor.is_none() {
            return pages;
        }
    }
}

#[tokio::test]
async fn every_error_is_a_problem_document() {
    let cluster = empty_cluster().await;
    let api = cluster.admin().start().await.api().clone();
    let wrong = with(noting("job"), json!({"retires": 3, "timeout": 30, "schedule": {"cron": "61 * * * *"}}));
    let refused = problem(api.put(&path("job"), wrong).await, 422);
    let mut fields: Vec<_> = refused.errors.iter().map(|error| error.field.as_str()).collect();
    fields.sort();
    assert_eq!(fields, ["retires", "schedule.cron", "timeout"]);
    assert_eq!(problem(api.put(&path("job"), noting("other")).await, 422).errors[0].field, "name");
    let batch = json!({"jobs": [noting("job"), with(noting("bad"), json!({"route": "rondom"}))]});
    assert_eq!(problem(api.post("/api/v1/apply", batch).await, 422).errors[0].field, "jobs[1].route");

    let raw =
        |body: String| api.request(Method::PUT, &path("job")).header("content-type", "application/json").body(body);
    assert_has(&problem(api.send(raw("{\"handler\": ".into())).await, 400).detail, &["line 1"]);
    problem(api.send(raw("[".repeat(100_000))).await, 400);
    problem(api.send(raw(" ".repeat(16 * 1024 * 1024 + 1))).await, 413);
    problem(api.get(&path("job")).await, 404);
    problem(api.get("/api/v1/nothing").await, 404);
    problem(api.delete("/api/v1/runs").await, 405);
    problem(api.with_token(None).get("/api/v1/runs").await, 401);

    api.put_job(noting("job")).await;
    let bad_requests = [
        (api.get(&path("with.dot")).await, "'.'"),
        (api.get("/api/v1/runs/17").await, "id"),
        (api.get("/api/v1/runs?status=faild").await, "status"),
        (api.get("/api/v1/runs?limit=many").await, "limit"),
        (api.get("/api/v1/runs?cursor=%20").await, "cursor"),
        (api.post(&format!("{}/runs", path("job")), json!({"parmas": "x"})).await, "params"),
        (api.post(&format!("{}/runs", path("job")), json!({"params": "x".repeat(65_537)})).await, "params"),
    ];
    for (response, cause) in bad_requests {
        assert!(matches!(response.status, 400 | 422), "{}", response.text);
        assert_has(&response.text, &[cause]);
        let status = response.status;
        problem(response, status);
    }
    assert_eq!(api.runs(&key("job")).await, []);
}

#[tokio::test]
async fn if_match_lets_one_of_several_writers_through() {
    let cluster = empty_cluster().await;
    let admins = cluster.start_admins(2).await;
    let created = admins[0].api().put_job(noting("job")).await;
    let (api, tag) = (admins[1].api(), &created.headers["etag"]);
    assert_eq!(created.status, 201);
    assert_eq!(api.get(&path("job")).await.headers["etag"], tag);

    let answers = join_all((0..6).map(async |writer: usize| {
        let (api, job) = (admins[writer % 2].api(), with(noting("job"), json!({"owner": writer.to_string()})));
        api.send(api.request(Method::PUT, &path("job")).header("if-match", tag).json(&job)).await
    }))
    .await;
    let (won, lost): (Vec<_>, Vec<_>) = answers.into_iter().partition(|answer| answer.status < 300);
    assert_eq!(won.len(), 1, "{won:#?}");
    lost.into_iter().for_each(|answer| drop(problem(answer, 412)));
    assert_eq!(api.get(&path("job")).await.body["owner"], won[0].body["owner"]);

    let delete = |tag| api.send(api.request(Method::DELETE, &path("job")).header("if-match", tag));
    problem(delete(tag).await, 412);
    delete(&won[0].headers["etag"]).await.success();
    problem(admins[0].api().get(&path("job")).await, 404);
}

#[tokio::test]
async fn one_idempotency_key_gives_one_run_through_any_admin() {
    let cluster = empty_cluster().await;
    let admins = cluster.start_admins(2).await;
    cluster.executor(APP, "one").start();
    let api = admins[0].api();
    api.put_job(noting("job")).await;
    let ids = join_all((0..6).map(async |caller: usize| {
        let api = admins[caller % 2].api();
        let request = api.request(Method::POST, &format!("{}/runs", path("job"))).header("idempotency-key", "once");
        api.send(request).await.success().body["id"].as_str().unwrap().to_owned()
    }))
    .await;
    let next = api.run_now(&key("job")).await;
    api.wait_for_status(&next, Status::Succeeded).await;
    assert!(ids.iter().all(|id| *id == ids[0]), "{ids:?}");
    assert_eq!(entries(&cluster).into_iter().map(|entry| entry.run).collect::<Vec<_>>(), [ids[0].clone(), next]);
}

#[tokio::test]
async fn pages_hold_each_job_run_and_log_line_once() {
    let (cluster, api) = small_cluster().await;
    let names: Vec<_> = (10..35).map(|number| format!("job-{number}")).collect();
    let jobs: Vec<_> = names.iter().map(|name| script(name, "seq ${1:-0}")).collect();
    api.post("/api/v1/apply", json!({"jobs": jobs})).await.success();
    let pages = all_pages(&api, "/api/v1/jobs?limit=10").await;
    assert_eq!(pages.iter().map(Vec::len).collect::<Vec<_>>(), [10, 10, 5]);
    assert_eq!(pages.concat().iter().map(|job| job["name"].as_str().unwrap()).collect::<Vec<_>>(), names);

    let mut ids = Vec::new();
    for name in &names[..7] {
        ids.insert(0, api.run_now(&key(name)).await);
        api.wait_for_status(&ids[0], Status::Succeeded).await;
    }
    let pages = all_pages(&api, "/api/v1/runs?app=billing&status=succeeded&limit=3").await;
    assert_eq!(pages.iter().map(Vec::len).collect::<Vec<_>>(), [3, 3, 1]);
    assert_eq!(pages.concat().iter().map(|run| run["id"].as_str().unwrap()).collect::<Vec<_>>(), ids);
    assert!(all_pages(&api, "/api/v1/runs?status=failed").await.concat().is_empty());

    let id = api.run_now_with(&key("job-10"), json!({"params": "20000"})).await;
    api.wait_for_status(&id, Status::Succeeded).await;
    let lines: String = (1..=20_000).map(|number| format!("{number}\n")).collect();
    assert!(cluster.cli(&["run", "logs", &id]).await.success().stdout == lines);
}

#[tokio::test]
async fn the_openapi_document_is_whole_and_needs_no_token() {
    let cluster = empty_cluster().await;
    let api = cluster.admin().start().await.api().with_token(None);
    let response = api.get("/api/v1/openapi.json").await.success();
    assert!(response.body["openapi"].as_str().unwrap().starts_with("3."));
    for (method, route) in [
        ("put", "/api/v1/apps/{app}/jobs/{name}"),
        ("get", "/api/v1/apps/{app}/jobs/{name}"),
        ("delete", "/api/v1/apps/{app}/jobs/{name}"),
        ("post", "/api/v1/apps/{app}/jobs/{name}/runs"),
        ("get", "/api/v1/runs"),
        ("get", "/api/v1/runs/{id}"),
        ("get", "/api/v1/runs/{id}/logs"),
        ("post", "/api/v1/runs/{id}/kill"),
        ("get", "/api/v1/executors"),
    ] {
        assert!(response.body["paths"][route][method]["responses"].is_object(), "{method} {route}");
    }
    let references: Vec<_> = response.text.split("\"#").skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
    assert!(references.contains(&"/components/schemas/Run"));
    for reference in references {
        assert!(response.body.pointer(reference).is_some(), "{reference} is not defined");
    }
}
