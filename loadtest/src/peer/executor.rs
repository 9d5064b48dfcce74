//! The executor's side of the XXL-JOB protocol, which both peers speak.

use std::time::Duration;

use anyhow::Result;
use axum::Router;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::routing::post;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::mpsc;
use tokio::time::sleep;

use super::{Kind, PeerOptions, answer};
use crate::starts::{note_reported, note_start};

const RESULTS_PER_CALLBACK: usize = 500;
const WAITING_RESULTS: usize = 1_000_000;
const REGISTER_EVERY: Duration = Duration::from_secs(30);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Run {
    executor_params: String,
    log_id: i64,
    log_date_time: i64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Callback {
    log_id: i64,
    /// Spelt as in the protocol.
    log_date_tim: i64,
    handle_code: u16,
}

#[derive(Clone)]
struct Admin {
    http: reqwest::Client,
    api: String,
    token: String,
}

impl Admin {
    async fn call(&self, name: &str, body: &impl Serialize) -> Result<()> {
        let request = self.http.post(format!("{}/{name}", self.api)).header("XXL-JOB-ACCESS-TOKEN", &self.token);
        answer(request.json(body).send().await?).await.map(drop)
    }
}

/// Registers with the peer, and gives the routes that it will call.
pub async fn join(options: &PeerOptions, app: &str, address: &str) -> Result<Router> {
    let (kind, url) = options.target()?;
    let api = if kind == Kind::RatchJob { format!("{url}/xxl-job-admin/api") } else { format!("{url}/api") };
    let admin = Admin { http: crate::http::client()?, api, token: options.peer_token.clone() };

    let registration = json!({"registryGroup": "EXECUTOR", "registryKey": app, "registryValue": format!("{address}/")});
    admin.call("registry", &registration).await?;
    let registrar = admin.clone();
    tokio::spawn(async move {
        loop {
            sleep(REGISTER_EVERY).await;
            // Two in a row may fail before the peer forgets this executor.
            let _ = registrar.call("registry", &registration).await;
        }
    });

    let (results, mut waiting) = mpsc::channel(WAITING_RESULTS);
    tokio::spawn(async move {
        let mut batch = Vec::<Callback>::new();
        while waiting.recv_many(&mut batch, RESULTS_PER_CALLBACK).await > 0 {
            while admin.call("callback", &batch).await.is_err() {
                sleep(Duration::from_millis(250)).await;
            }
            note_reported(batch.drain(..).len());
        }
    });

    let run = move |body: Bytes| async move {
        let run: Run = serde_json::from_slice(&body).map_err(|_| StatusCode::BAD_REQUEST)?;
        // XXL-JOB sends the time of dispatch here, and the due time nowhere.
        note_start(run.executor_params.parse().ok(), (kind == Kind::RatchJob).then_some(run.log_date_time));
        let result = Callback { log_id: run.log_id, log_date_tim: run.log_date_time, handle_code: 200 };
        results.try_send(result).map_err(|_| StatusCode::SERVICE_UNAVAILABLE)?;
        Ok::<_, StatusCode>(([(CONTENT_TYPE, "application/json")], r#"{"code":200}"#))
    };
    // Not a route: one peer puts a slash between the address and `run`, and one does not.
    Ok(Router::new().fallback(post(run)))
}
