//! Sets tasks through each admin in turn while faults strike, cancels some as they come due, and keeps the answers.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jetjob_testkit::{Api, Method};
use serde_json::json;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::load::{APP, TASKS};

const SET_EVERY: Duration = Duration::from_millis(200);
const DUE_AFTER_MS: u64 = 1000;
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Told {
    WillRun,
    WillNotRun,
    /// A request had no clear answer.
    Nothing,
}

/// By key.
pub type Answers = BTreeMap<String, Told>;

/// Until it is dropped.
pub async fn call(admins: Vec<Api>, answers: Arc<Mutex<Answers>>) {
    let mut calls = JoinSet::new();
    for number in 0_usize.. {
        let [one, other] = [number, number + 1].map(|turn| admins[turn % admins.len()].clone());
        let (key, answers) = (format!("task-{number}"), answers.clone());
        let path = format!("/api/v1/apps/{APP}/jobs/{TASKS}/tasks/{key}");
        let tell = move |told| answers.lock().unwrap().insert(key.clone(), told);
        calls.spawn(async move {
            let ask = async |api: &Api, method| {
                let request =
                    api.request(method, &path).timeout(PATIENCE).json(&json!({"after": format!("{DUE_AFTER_MS}ms")}));
                api.try_send(request).await.map_or(0, |response| response.status)
            };
            tell(Told::Nothing);
            if !matches!(ask(&one, Method::PUT).await, 200 | 201) {
                return;
            }
            tell(Told::WillRun);
            if number % 2 == 0 {
                sleep(Duration::from_millis(DUE_AFTER_MS - 15 + number as u64 % 30)).await;
                tell(Told::Nothing);
                match ask(&other, Method::DELETE).await {
                    204 => tell(Told::WillNotRun),
                    409 | 404 => tell(Told::WillRun),
                    _ => None,
                };
            }
        });
        while calls.try_join_next().is_some() {}
        sleep(SET_EVERY).await;
    }
}
