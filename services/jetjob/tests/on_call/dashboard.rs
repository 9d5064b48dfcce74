//! The Grafana dashboard's queries, on a real Prometheus that scrapes two admins.

use std::process::Command;

use jetjob_testkit::{Process, eventually, free_port, json};
use serde_json::Value;

use crate::metrics::wait_for_total;
use crate::shop::*;

/// The values of a panel's first query. They show that it adds up the admins' figures as it should.
const KNOWN: [(&str, &[f64]); 6] = [
    ("Admins ready", &[2.0]),
    ("Partitions with no owner", &[0.0]),
    ("Executors online", &[1.0]),
    ("Approvals that wait", &[1.0]),
    // One for an executor, and one for the approval.
    ("Runs that wait, and tasks that are due", &[2.0]),
    ("Partitions of each admin", &[2.0, 2.0]),
];

/// None until Prometheus is ready.
async fn values(address: &str, query: &str) -> Option<Vec<f64>> {
    let query = query.replace("$job", "jetjob").replace("$app", "shop").replace("$__rate_interval", "1m");
    let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    let answer = client.get(format!("http://{address}/api/v1/query")).query(&[("query", &query)]).send().await.ok()?;
    let answer: Value = answer.json().await.ok()?;
    let series = answer["data"]["result"].as_array().unwrap_or_else(|| panic!("{query}: {answer}"));
    Some(series.iter().map(|one| one["value"][1].as_str().unwrap().parse().unwrap()).collect())
}

#[tokio::test]
async fn every_panel_shows_numbers() {
    let (shop, _executors) = Shop::with(["one"]).await;
    let (api, admins) = (shop.api(), [shop.admin.clone(), shop.admin().start().await]);
    wait_for_total(&admins[1..], "jetjob_partitions_owned ", 2).await;
    api.put("/api/v1/pools/bank", json!({"limit": 1, "apps": ["shop"]})).await.success();
    let step = json!({"script": {"language": "shell", "source": "true"}, "pool": "bank"});
    shop.save("ticking", json!({"schedule": {"every": "1s"}, "steps": {"only": step}})).await;
    shop.save("asking", json!({"steps": {"sign-off": {"approval": true}}})).await;
    shop.save("stuck", json!({"handler": "nobody-has-it"})).await;
    shop.run("asking").await;
    shop.run("stuck").await;

    let made = api.post("/api/v1/tokens", json!({"name": "prometheus", "roles": {"*": "viewer"}})).await.success();
    let targets = admins.each_ref().map(|admin| admin.url().trim_start_matches("http://"));
    let scrape = json!({
        "job_name": "jetjob",
        "scrape_interval": "1s",
        "authorization": {"credentials": made.body["token"]},
        "static_configs": [{"targets": targets}],
    });
    std::fs::write(shop.path("prometheus.yml"), json!({"scrape_configs": [scrape]}).to_string()).unwrap();
    let address = format!("127.0.0.1:{}", free_port());
    let mut command = Command::new("prometheus");
    command.args(["--config.file=prometheus.yml", "--storage.tsdb.path=prometheus", "--web.listen-address", &address]);
    command.current_dir(shop.path(""));
    let _prometheus = Process::spawn("prometheus", command);

    let dashboard: Value = serde_json::from_str(include_str!("../../../../docs/grafana-dashboard.json")).unwrap();
    let panels = dashboard["panels"].as_array().unwrap();
    for target in panels.iter().flat_map(|panel| panel["targets"].as_array().unwrap()) {
        let query = target["expr"].as_str().unwrap();
        let are_numbers = |values: &Vec<f64>| !values.is_empty() && values.iter().all(|value| value.is_finite());
        eventually(query, async || values(&address, query).await.filter(are_numbers)).await;
    }
    for (title, known) in KNOWN {
        let panel = panels.iter().find(|panel| panel["title"] == title).unwrap();
        let query = panel["targets"][0]["expr"].as_str().unwrap();
        eventually(title, async || values(&address, query).await.filter(|values| values == known)).await;
    }
}
