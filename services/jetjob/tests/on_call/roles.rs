//! Every route against every role. A route that is added without a line here fails the test.

use std::collections::BTreeSet;

use jetjob_api::Status;
use jetjob_testkit::{Api, Method, json};
use serde_json::Value;

use crate::receiver::Receiver;
use crate::shop::*;

const ROLES: [&str; 4] = ["viewer", "operator", "editor", "admin"];
/// The least role in the app that each route needs. `*` is an admin of all apps.
const NEEDS: [(&str, &str); 5] = [
    (
        "viewer",
        "GET J, GET J/versions, GET J/gaps, GET J/why, GET J/family, GET J/canary, GET J/tasks, GET J/tasks/{key}, GET R, GET R/logs, GET R/why, GET S, GET S/items, GET A/settings, GET A/quotas, POST /plan",
    ),
    (
        "operator",
        "POST J/pause, POST J/resume, POST J/runs, POST J/tasks, PUT J/tasks/{key}, DELETE J/tasks/{key}, POST J/backfill, DELETE J/backfill, POST R/kill, POST R/rerun, POST R/dismiss, POST R/resume, POST S/approve, POST S/reject, POST S/mark-succeeded, POST /runs/rerun, POST /runs/dismiss, POST /runs/kill, POST A/pause, POST A/resume, PUT A/comparison, DELETE A/comparison, POST E/drain, POST E/undrain",
    ),
    ("editor", "PUT J, POST J/rename, POST J/versions/{revision}/restore, POST /apply, DELETE J"),
    ("admin", "PUT A/settings, GET /audit"),
    (
        "*",
        "PUT A/quotas, GET /users, GET /users/{name}, PUT /users/{name}, DELETE /users/{name}, GET /tokens, POST /tokens, DELETE /tokens/{name}, GET /channels/{name}, GET /channels/{name}/users, PUT /channels/{name}, POST /channels/{name}/test, DELETE /channels/{name}, PUT /calendars/{name}, DELETE /calendars/{name}, PUT /pools/{name}, DELETE /pools/{name}",
    ),
];
/// They leave out the apps that the caller does not see, and refuse one that is asked for.
const LISTS: [&str; 7] = ["/jobs", "/runs", "/executors", "/doctor", "/stats", "/upcoming", "/failing"];
const FOR_ALL: &str = "GET /apps, GET /comparisons, GET /alerts, GET /channels, GET /cluster, GET /cluster/health, GET /me, POST /me/password, POST /preview, GET /login, POST /login, POST /login/oidc, POST /logout, GET /calendars, GET /calendars/{name}, GET /pools, GET /pools/{name}";
/// The apps are in the body. `rules.rs` tests these.
const BY_BODY: &str = "GET /blackouts, GET /blackouts/{name}, PUT /blackouts/{name}, DELETE /blackouts/{name}";

fn template(short: &str) -> (Method, String) {
    let (method, route) = short.split_once(' ').unwrap();
    let route =
        route.replace('S', "R/steps/{step}").replace('J', "A/jobs/{name}").replace('E', "A/executors/{executor}");
    (method.parse().unwrap(), format!("/api/v1{}", route.replace('A', "/apps/{app}").replace('R', "/runs/{id}")))
}

pub async fn with_roles(api: &Api, name: &str, roles: Value) -> Api {
    api.with_token(
        api.post("/api/v1/tokens", json!({"name": name, "roles": roles})).await.success().body["token"].as_str(),
    )
}

#[tokio::test]
async fn each_route_takes_its_role_and_refuses_a_lower_one_or_another_apps() {
    let (shop, _) = Shop::with(["one"]).await;
    let api = shop.api();
    shop.save_script("kept", "echo private", json!({})).await;
    let run = shop.run_until("kept", Status::Succeeded).await.id.to_string();
    let mut callers = vec![with_roles(&api, "stranger", json!({"other": "admin"})).await];
    for role in ROLES {
        callers.push(with_roles(&api, role, json!({"shop": role})).await);
    }
    callers.push(with_roles(&api, "everything", json!({"*": "admin"})).await);

    let mut covered = BTreeSet::new();
    for (least, (_, routes)) in (1..).zip(NEEDS) {
        for (method, template) in routes.split(", ").map(template) {
            let route = template.replace("{app}", "shop").replace("{name}", "kept").replace("{id}", &run);
            let route = route
                .replace("{executor}", "one")
                .replace("{revision}", "1")
                .replace("{step}", "any")
                .replace("{key}", "any")
                .replace("audit", "audit?app=shop")
                .replace("runs/kill", "runs/kill?app=shop");
            let jobs = json!({"jobs": [job("kept", json!({"handler": "mark"}))]});
            let body = match route.rsplit_once("v1/").unwrap().1 {
                "plan" | "apply" => jobs,
                "runs/rerun" | "runs/dismiss" => json!({"unresolved": true, "app": "shop"}),
                _ => json!({}),
            };
            for (rank, caller) in callers.iter().enumerate().take(least + 1) {
                let answer = caller.send(caller.request(method.clone(), &route).json(&body)).await;
                assert_eq!(answer.status == 403, rank < least, "{method} {route} by rank {rank}: {}", answer.text);
            }
            covered.insert((method.to_string(), template));
        }
    }
    let others = FOR_ALL
        .split(", ")
        .chain(BY_BODY.split(", "))
        .map(template)
        .chain(LISTS.map(|list| template(&format!("GET {list}"))));
    covered.extend(others.map(|(method, route)| (method.to_string(), route)));
    let document = api.get("/api/v1/openapi.json").await.body;
    let documented = document["paths"].as_object().unwrap().iter().flat_map(|(route, methods)| {
        let methods = methods.as_object().unwrap().keys().filter(|method| *method != "parameters");
        methods.map(|method| (method.to_uppercase(), route.clone()))
    });
    assert_eq!(covered, documented.collect());

    let refusal = callers[2].put(&Api::job_path("shop/kept"), json!({"script": shell("id")})).await;
    assert_says(&refusal.text, &["role editor", "can run any code"]);
}

#[tokio::test]
async fn no_list_hint_or_child_reaches_into_another_app() {
    let (shop, _) = Shop::with(["one"]).await;
    let (api, receiver) = (shop.api(), Receiver::channel(&shop.api(), "on-call").await);
    let hourly = json!({"schedule": {"every": "1h"}, "script": shell("exit 1"), "alerts": ["on-call"]});
    shop.save("payroll", json!({"children": ["shoq/mine"], "handler": "absent"})).await;
    shop.save("secret", hourly.clone()).await;
    shop.run_until("secret", Status::Failed).await;
    receiver.wait_for(1).await;
    let guest = with_roles(&api, "guest", json!({"shoq": "admin", "third": "viewer"})).await;
    let mut shown = guest.put(&Api::job_path("shoq/mine"), hourly).await.success().text;
    let own = guest.run_now("shoq/mine").await;

    for list in LISTS {
        shown += &guest.get(&format!("/api/v1{list}")).await.success().text;
        assert_eq!(guest.get(&format!("/api/v1{list}?app=shop")).await.status, 403, "{list}");
    }
    for route in [
        "apps",
        "alerts",
        "audit",
        "runs?job=secret",
        "jobs?q=secret",
        "apps/shoq/jobs/secret",
        "apps/shoq/jobs/mine/family",
    ] {
        shown += &guest.get(&format!("/api/v1/{route}")).await.text.replace("shoq/secret", "");
    }
    assert!(shown.contains(&own) && shown.contains("shoq/mine"), "{shown}");
    for private in ["shop/", "same handler", "secret", "payroll", "\"shop\"", "\"one\"", "\"failed\":1", "127.0.0.1"] {
        assert!(!shown.contains(private), "{private} is in {shown}");
    }
    assert_eq!(guest.get("/api/v1/runs?job=shop/secret").await.status, 403);
    assert_eq!(guest.get("/api/v1/channels").await.body["items"][0]["host"], Value::Null);

    let parent = json!({"app": "shoq", "name": "lever", "handler": "any", "children": ["shop/secret"]});
    assert_says(&guest.put(&Api::job_path("shoq/lever"), parent.clone()).await.text, &["forbidden", "role operator"]);
    for request in [json!({"jobs": [parent]}), json!({"jobs": [], "prune": ["shop"]})] {
        assert_eq!(guest.post("/api/v1/apply", request).await.status, 403);
    }
    assert_eq!(api.get("/api/v1/jobs").await.body["items"].as_array().unwrap().len(), 3);
}
