//! An XXL-JOB executor that speaks one version's spelling and no other, and has that version's faults.
//!
//! Its handlers are `echo`, which logs its params and returns them, and `hold`, which runs until told.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::HeaderMap;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use jetjob_testkit::{Api, Method, eventually, free_port, json};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::site::{Bridge, TOKEN};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Java22,
    Java24,
    Java33,
    Java35,
    Pyxxl,
    Go,
    /// The small Flask and FastAPI packages, with only `run` set up.
    Flask,
}
use Dialect::*;

#[derive(Default)]
pub struct Books {
    admins: Vec<String>,
    /// The token that it sends and expects.
    pub token: String,
    /// Every call of `run` that was accepted.
    pub runs: Vec<Value>,
    running: Vec<Value>,
    logs: HashMap<i64, String>,
    pub loses_answers: bool,
    /// Kills that were answered and have not taken effect, if they are to be held up.
    pub held_kills: Option<Vec<Value>>,
    /// A killed run ends with no result.
    pub is_silent_on_kill: bool,
}

#[derive(Clone)]
pub struct Fake {
    dialect: Dialect,
    app: String,
    port: u16,
    books: Arc<Mutex<Books>>,
    dead: CancellationToken,
}

impl Fake {
    pub fn new(dialect: Dialect, app: &str, bridges: &[&Bridge]) -> Self {
        let books = Arc::new(Mutex::new(Books { token: TOKEN.into(), ..Books::default() }));
        let fake = Self { dialect, app: app.into(), port: free_port(), books, dead: CancellationToken::new() };
        fake.report_to(bridges);
        fake
    }

    pub fn report_to(&self, bridges: &[&Bridge]) {
        let context = if self.dialect == Java35 { "" } else { "/xxl-job-admin" };
        self.books().admins = bridges.iter().map(|bridge| format!("{}{context}", bridge.url)).collect();
    }

    pub fn name(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    pub fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().unwrap()
    }

    pub fn is_java(&self) -> bool {
        !matches!(self.dialect, Pyxxl | Go | Flask)
    }

    pub async fn listen(&self) {
        let listener = tokio::net::TcpListener::bind(self.name()).await.unwrap();
        let router = Router::new().route("/{call}", post(answer)).with_state(self.clone());
        let serving = axum::serve(listener, router).with_graceful_shutdown(self.dead.clone().cancelled_owned());
        tokio::spawn(serving.into_future());
    }

    /// On the same address, with no memory of its runs.
    pub async fn restarted(&self) -> Self {
        self.books().running.clear();
        let again = Self { dead: CancellationToken::new(), ..self.clone() };
        again.listen().await;
        again
    }

    pub async fn stop_listening(&self) {
        self.dead.cancel();
        eventually("the port to close", async || tokio::net::TcpStream::connect(self.name()).await.err()).await;
    }

    /// Tries its admins in turn until one accepts.
    async fn send(&self, call: &str, body: Value) {
        loop {
            let (admins, token) = {
                let books = self.books();
                (books.admins.clone(), books.token.clone())
            };
            for admin in admins.iter().map(|url| Api::new(url, None)) {
                let mut request = admin.request(Method::POST, &format!("/api/{call}")).json(&body);
                request = request.header("XXL-JOB-ACCESS-TOKEN", &token).timeout(Duration::from_secs(3));
                if self.dialect == Java35 {
                    request = request.header("XXL-JOB-APPNAME", &self.app);
                }
                if admin.try_send(request).await.is_ok_and(|reply| reply.status == 200 && reply.body["code"] == 200) {
                    return;
                }
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    /// `registry` or `registryRemove`.
    pub async fn tell(&self, call: &str) {
        let address = format!("http://{}{}", self.name(), if self.is_java() { "/" } else { "" });
        self.send(call, json!({"registryGroup": "EXECUTOR", "registryKey": self.app, "registryValue": address})).await;
    }

    pub fn params(&self) -> Vec<String> {
        self.books().runs.iter().map(|run| run["executorParams"].as_str().unwrap().into()).collect()
    }

    /// The call of `run` with these params, once it is running.
    pub async fn started(&self, params: &str) -> Value {
        let find = || self.books().running.iter().find(|run| run["executorParams"] == params).cloned();
        eventually(&format!("the executor to start {params}"), async || find()).await
    }

    pub fn is_running(&self, run: &Value) -> bool {
        self.books().running.contains(run)
    }

    pub fn write(&self, run: &Value, text: &str) {
        *self.books().logs.entry(run["logId"].as_i64().unwrap()).or_default() += text;
    }

    /// Ends a run with no word to anyone, as a restart does.
    pub fn forget(&self, run: &Value) {
        self.books().running.retain(|other| other != run);
    }

    /// Ends a run, and returns once a bridge has accepted its result.
    pub async fn finish(&self, run: &Value, code: i64, message: &str) {
        let same_handler = |other: &&Value| self.dialect == Go && other["executorHandler"] == run["executorHandler"];
        let reported = self.books().runs.iter().rfind(same_handler).unwrap_or(run).clone();
        self.forget(run);
        self.send("callback", self.callback(&reported, code, message)).await;
    }

    fn callback(&self, run: &Value, code: i64, message: &str) -> Value {
        let mut item = json!({"logId": run["logId"], self.time_field(): run["logDateTime"]});
        if self.dialect != Java22 {
            (item["handleCode"], item["handleMsg"]) = (code.into(), message.into());
        }
        if matches!(self.dialect, Java22 | Pyxxl | Go) {
            item["executeResult"] = json!({"code": code, "msg": message});
        }
        if self.dialect == Java35 { json!({"callbackList": [item]}) } else { json!([item]) }
    }

    fn time_field(&self) -> &'static str {
        if self.dialect == Java35 { "logDateTime" } else { "logDateTim" }
    }

    /// Ends every run under the `jobId`.
    pub fn kill(&self, job_id: &Value) {
        let hit: Vec<_> = self.books().running.extract_if(.., |run| run["jobId"] == *job_id).collect();
        for run in hit.into_iter().filter(|_| !self.books().is_silent_on_kill) {
            let (fake, code) = (self.clone(), if self.dialect == Go { 200 } else { 500 });
            tokio::spawn(async move { fake.finish(&run, code, "killed").await });
        }
    }

    fn run(&self, run: Value) -> Result<Value, String> {
        let (handler, glue) = (run["executorHandler"].as_str().unwrap(), run["glueType"].as_str().unwrap());
        let is_script = glue != "BEAN" && self.is_java();
        match self.dialect {
            Java22 | Java24 if glue == "GLUE_PYTHON2" => return Err(format!("glueType[{glue}] is not valid.")),
            _ if is_script && run["glueSource"] == "}" => return Err("startup failed: unexpected }".into()),
            _ if is_script || matches!(handler, "echo" | "hold") => {}
            Go => return Err("Task not registered".into()),
            Flask => return Err(format!("Unsupported JobHandler: {handler}")),
            Pyxxl => return Err(format!("handler {handler} not found.")),
            _ => return Err(format!("job handler [{handler}] not found.")),
        }
        self.books().runs.push(run.clone());
        self.books().running.push(run.clone());
        if handler != "hold" {
            let fake = self.clone();
            tokio::spawn(async move {
                let params = run["executorParams"].as_str().unwrap();
                fake.write(&run, &format!("{params}\n"));
                fake.finish(&run, 200, params).await;
            });
        }
        Ok(Value::Null)
    }

    fn log(&self, request: &Value) -> Value {
        let (books, from) = (self.books(), request["fromLineNum"].as_u64().unwrap() as usize);
        let is_it = |run: &&Value| run["logId"] == request["logId"] && run["logDateTime"] == request[self.time_field()];
        let log = books.runs.iter().find(is_it).and_then(|run| books.logs.get(&run["logId"].as_i64().unwrap()));
        let most = if self.dialect == Pyxxl { 1000 } else { usize::MAX };
        let lines = log.map(|log| log.lines().skip(from - 1).take(most).map(|line| format!("{line}\n")));
        let (to, text) = match lines.map(Vec::from_iter) {
            Some(lines) => (from + lines.len() - 1, lines.concat()),
            None if self.dialect == Pyxxl => (from, "No such logid logs.".into()),
            None => (0, "readLog fail, logFile not exists".into()),
        };
        json!({"fromLineNum": from, "toLineNum": to, "logContent": text})
    }
}

async fn answer(
    State(fake): State<Fake>,
    Path(call): Path<String>,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    let has = |name: &str, value: &str| headers.get(name).is_some_and(|given| given == value);
    let token = fake.books().token.clone();
    let is_run = call == if fake.dialect == Java35 { "trigger" } else { "run" };
    let outcome = match call.as_str() {
        _ if fake.is_java() && !token.is_empty() && !has("XXL-JOB-ACCESS-TOKEN", &token) => {
            Err("The access token is wrong.".into())
        }
        _ if fake.dialect == Java35 && !has("XXL-JOB-APPNAME", &fake.app) => Err("appname invalid.".into()),
        _ if is_run => fake.run(body.clone()),
        "beat" => Ok(Value::Null),
        _ if fake.dialect == Flask => Err(format!("XXL-JOB {call} callback is not configured")),
        "idleBeat" if fake.books().running.iter().any(|run| run["jobId"] == body["jobId"]) => Err("busy".into()),
        "idleBeat" => Ok(Value::Null),
        "kill" => {
            let is_held = fake.books().held_kills.as_mut().map(|held| held.push(body["jobId"].clone())).is_some();
            if !is_held {
                fake.kill(&body["jobId"]);
            }
            Ok(Value::Null)
        }
        "log" => Ok(fake.log(&body)),
        other => Err(format!("invalid request, uri-mapping(/{other}) not found.")),
    };
    if is_run && fake.books().loses_answers {
        let broken = futures_util::stream::iter([Err::<String, _>(std::io::Error::other("the line broke"))]);
        return Body::from_stream(broken).into_response();
    }
    let reply = match (outcome, fake.dialect) {
        (Ok(payload), Java33 | Java35) => json!({"code": 200, "msg": "Success", "data": payload}),
        (Ok(payload), Go) => json!({"code": 200, "msg": "", "content": payload}),
        (Ok(payload), _) => json!({"code": 200, "content": payload}),
        (Err(why), Go) if is_run => fake.callback(&body, 500, &why),
        (Err(why), _) => json!({"code": 500, "msg": why}),
    };
    let kind = match fake.dialect {
        Go => "text/plain; charset=utf-8",
        Pyxxl => "application/json",
        _ => "text/html;charset=UTF-8",
    };
    ([("content-type", kind)], reply.to_string()).into_response()
}
