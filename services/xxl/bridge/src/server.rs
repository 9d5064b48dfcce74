//! The calls that executors make to an XXL-JOB admin, for every version of the protocol.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::connect_info::IntoMakeServiceWithConnectInfo;
use axum::extract::{ConnectInfo, Request, State};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use jetjob_protocol::Timestamp;
use jetjob_protocol::limits::{RESULT_BYTES, cut};
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;
use tokio::sync::SetOnce;
use tokio::time::{Instant, sleep, timeout_at};
use tracing::warn;

use crate::bridge::Bridge;
use crate::manage::{self, Manager};
use crate::names::app_name;
use crate::record::{Ending, FAILURE, SUCCESS};
use crate::registry::{self, Registration};
use crate::remote::{APPNAME, TOKEN};
use crate::results::{self, Received};
use crate::spool::Spool;
use crate::step::Output;
use crate::throttle::Throttle;
use crate::tokens::{self, Scope, Tokens};

/// Older Java executors send all the results they have in one call.
const CALLBACK_BYTES: usize = 64 << 20;
const REGISTRATION_BYTES: usize = 16 << 10;
/// A Java executor waits 3 s for an answer.
const NATS_WITHIN: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_millis(100);

pub struct Server {
    pub tokens: Tokens,
    manager: Option<Manager>,
    pub spool: Spool,
    /// Set once the cluster has been found.
    pub bridge: SetOnce<Arc<Bridge>>,
    refusals: Throttle,
}

impl Server {
    pub fn new(tokens: Tokens, manager: Option<Manager>, spool: Spool) -> Self {
        Self { tokens, manager, spool, bridge: SetOnce::new(), refusals: Throttle::default() }
    }

    pub fn router(self: Arc<Self>) -> IntoMakeServiceWithConnectInfo<Router, SocketAddr> {
        let router = Router::new().route("/healthz", get(async || "ok\n")).fallback(answer);
        router.with_state(self).into_make_service_with_connect_info()
    }

    async fn take(self: &Arc<Self>, call: &str, request: Request) -> Result<(), String> {
        let given = request.headers().get(TOKEN).map_or(Vec::new(), |token| token.as_bytes().trim_ascii().to_vec());
        let (scope, names_app) = (self.tokens.scope(&given), request.headers().contains_key(APPNAME));
        let is_callback = call == "callback";
        if is_callback && scope.is_none() {
            return Err(tokens::refusal(&given, "APP"));
        }
        let body =
            axum::body::to_bytes(request.into_body(), if is_callback { CALLBACK_BYTES } else { REGISTRATION_BYTES });
        let body = body.await.map_err(|cause| format!("cannot read the request: {cause}"))?;
        let body = String::from_utf8_lossy(&body);
        if let Some(scope) = scope.as_ref().filter(|_| is_callback) {
            // In a task of its own, so that the results are stored even if the executor closes the connection.
            let (server, results) = (self.clone(), read_results(&body, scope)?);
            return tokio::spawn(async move { server.keep(results).await }).await.map_err(|cause| cause.to_string())?;
        }
        let registration = match (read_registration(&body), scope) {
            (Ok(it), Some(scope)) if scope.has(&app_name(&it.appname)) => it,
            (Ok(it), _) => return Err(tokens::refusal(&given, &app_name(&it.appname))),
            (Err(_), None) => return Err(tokens::refusal(&given, "APP")),
            (Err(cause), _) => return Err(cause),
        };
        self.register(Registration { uses_trigger: names_app, has_left: call != "registry", ..registration }).await
    }

    async fn register(&self, registration: Registration) -> Result<(), String> {
        let keep_trying = async {
            let bridge = self.bridge.wait().await;
            loop {
                match registry::admit(bridge, &registration).await {
                    Ok(verdict) => return verdict,
                    Err(cause) => bridge.store.complain("store a registration", cause),
                }
                sleep(RETRY_PAUSE).await;
            }
        };
        let in_time = timeout_at(Instant::now() + NATS_WITHIN, keep_trying).await;
        in_time.map_err(|_| "the bridge cannot store the registration in NATS just now")?
    }

    /// Succeeds only once each result is in NATS or on disk.
    async fn keep(&self, mut results: Vec<Received>) -> Result<(), String> {
        if let Some(bridge) = self.bridge.get() {
            results = results::store_all(&bridge.store, results, Instant::now() + NATS_WITHIN).await;
        }
        if results.is_empty() {
            return Ok(());
        }
        self.spool.save(results).await.map_err(|cause| format!("the bridge cannot keep the results: {cause}"))
    }
}

/// Takes any context path, such as `/xxl-job-admin`. Executors expect a refusal with HTTP status 200.
async fn answer(
    State(server): State<Arc<Server>>,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
) -> Response {
    let refusal = |why: &str| Json(json!({"code": FAILURE, "msg": why}));
    if let Some(call) = manage::Call::at(request.uri().path()) {
        return match (&server.manager, server.bridge.get()) {
            (Some(manager), Some(bridge)) => manager.answer(bridge, call, request).await,
            (None, _) => {
                refusal("to manage jobs through the bridge, start it with --admin-url and --tz").into_response()
            }
            (_, None) => refusal("the bridge has not found its cluster yet").into_response(),
        };
    }
    let is_called = |call: &&str| request.uri().path().ends_with(&format!("/api/{call}"));
    let call = ["registry", "registryRemove", "callback"].into_iter().find(is_called);
    let Some(call) = call.filter(|_| request.method() == Method::POST) else {
        let why =
            "jetjob's bridge has no such route; executors POST to api/registry, api/registryRemove and api/callback";
        return (StatusCode::NOT_FOUND, refusal(why)).into_response();
    };
    match server.take(call, request).await {
        Ok(()) => Json(json!({"code": SUCCESS, "msg": null})).into_response(),
        Err(why) => {
            if server.refusals.is_due() {
                warn!("refused {call} from {}: {}", peer.ip(), why.replace(char::is_control, " "));
            }
            refusal(&why).into_response()
        }
    }
}

fn read_registration(body: &str) -> Result<Registration, String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Fields {
        registry_key: String,
        registry_value: String,
    }
    let fields: Fields = serde_json::from_str(body).map_err(|cause| format!("not a registration: {cause}"))?;
    Registration::new(&fields.registry_key, &fields.registry_value)
}

fn read_results(body: &str, scope: &Scope) -> Result<Vec<Received>, String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Wrapped {
        callback_list: Vec<Item>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Item {
        log_id: i64,
        handle_code: Option<i64>,
        handle_msg: Option<Box<RawValue>>,
        execute_result: Option<Nested>,
    }
    #[derive(Deserialize)]
    struct Nested {
        code: Option<i64>,
        msg: Option<Box<RawValue>>,
    }
    let items = if body.trim_start().starts_with('{') {
        serde_json::from_str(body).map(|wrapped: Wrapped| wrapped.callback_list)
    } else {
        serde_json::from_str(body)
    };
    let receive = |item: Item| {
        let (code, message) = match (item.handle_code.filter(|code| *code != 0), item.execute_result) {
            (None, Some(nested)) => (nested.code, nested.msg),
            (code, _) => (code, item.handle_msg),
        };
        // pyxxl sends whatever the handler returned.
        let as_text = |raw: Box<RawValue>| serde_json::from_str(raw.get()).unwrap_or_else(|_| raw.get().to_owned());
        let mut message: String = message.map(as_text).unwrap_or_default();
        let long_output = if message.len() > RESULT_BYTES { Output::of(&message) } else { None };
        cut(&mut message, RESULT_BYTES);
        let ending = Ending::Result { code: code.unwrap_or(0), message, at: Timestamp::now(), long_output };
        Received { log_id: item.log_id, ending, scope: scope.clone() }
    };
    Ok(items.map_err(|cause| format!("not a callback: {cause}"))?.into_iter().map(receive).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_of_any_kind_is_kept_as_text() {
        let long = format!("\"{}\"", "x".repeat(50_000));
        for (sent, kept) in [
            ("null", ""),
            (r#""账单\n""#, "账单\n"),
            (r#"{"rows": 3}"#, r#"{"rows": 3}"#),
            (r#""\udc80""#, r#""\udc80""#),
            (&long, "[cut from 50000 bytes]"),
        ] {
            let results =
                read_results(&format!(r#"[{{"logId": 7, "handleCode": 200, "handleMsg": {sent}}}]"#), &Scope::All);
            let Ending::Result { code: 200, message, .. } = results.unwrap().remove(0).ending else { panic!("{sent}") };
            assert!(message == kept || sent == long && message.ends_with(kept), "{message}");
        }
    }
}
