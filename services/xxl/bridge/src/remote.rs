//! The calls that an XXL-JOB admin makes to an executor, for every version of the protocol.

use std::error::Error;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use jetjob_protocol::limits::{LOG_BYTES, RESULT_BYTES, cut};
use jetjob_protocol::wire::Grant;
use jetjob_protocol::{Language, Script};
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, StatusCode};
use rustls::ClientConfig;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::log_position::LogPage;
use crate::record::{Record, SUCCESS};
use crate::registry::Registration;
use crate::{refusals, step};

pub const TOKEN: HeaderName = HeaderName::from_static("xxl-job-access-token");
pub const APPNAME: HeaderName = HeaderName::from_static("xxl-job-appname");

const CONNECT_WITHIN: Duration = Duration::from_secs(3);
const ANSWER_WITHIN: Duration = Duration::from_secs(5);
/// An executor compiles Groovy before it answers.
const RUN_WITHIN: Duration = Duration::from_secs(60);
const LOG_WITHIN: Duration = Duration::from_secs(15);
const REPLY_BYTES: usize = 1 << 20;
/// No attempt has this `jobId`, and no XXL-JOB admin gets this far.
const UNUSED_JOB_ID: i32 = (1 << 30) - 1;

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    /// No connection was made, so the executor got nothing.
    #[error("{0}")]
    NotSent(String),
    #[error("{0}")]
    Refused(String),
    /// The executor may or may not have acted.
    #[error("{0}")]
    Unknown(String),
}

impl CallError {
    pub fn lacks_handler(&self, grant: &Grant) -> bool {
        let name = grant.script.as_ref().map_or(grant.handler.as_str(), |script| glue_type(script.language));
        matches!(self, Self::Refused(why) if refusals::is_lack(why, name))
    }

    pub fn is_about_token(&self) -> bool {
        matches!(self, Self::Refused(why) if why.to_lowercase().contains("token"))
    }

    fn lacks_path(&self) -> bool {
        matches!(self, Self::Refused(why) if why.contains("uri-mapping(") || *why == http(StatusCode::NOT_FOUND))
    }
}

impl From<reqwest::Error> for CallError {
    fn from(error: reqwest::Error) -> Self {
        let root = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source()).last();
        let why = root.filter(|_| !error.is_timeout()).map_or("no answer in time".into(), ToString::to_string);
        if error.is_connect() { Self::NotSent(why) } else { Self::Unknown(why) }
    }
}

fn http(status: StatusCode) -> String {
    format!("HTTP {status}")
}

struct Reply {
    body: Vec<u8>,
    is_cut: bool,
    is_plain_text: bool,
}

impl Reply {
    /// The JSON body, if its code means success.
    fn accepted(&self) -> Result<Value, CallError> {
        let body: Value = serde_json::from_str(&String::from_utf8_lossy(&self.body)).unwrap_or_default();
        // The Go executor refuses a run in the shape of a callback.
        let (code, why) = match body.get(0) {
            Some(item) => (&item["handleCode"], &item["handleMsg"]),
            None => (&body["code"], &body["msg"]),
        };
        match code.as_i64() {
            Some(SUCCESS) => Ok(body),
            Some(code) => {
                let mut why = why.as_str().map_or_else(|| format!("code {code}"), String::from);
                cut(&mut why, RESULT_BYTES);
                Err(CallError::Refused(why))
            }
            None => Err(CallError::Unknown("the answer is not an XXL-JOB executor's".into())),
        }
    }
}

impl LogPage {
    fn read(mut reply: Reply, from_line: i64) -> Result<Self, CallError> {
        // Java sends the whole rest of the log at once. If that was cut off, close the JSON after the last whole line,
        // so that the lines before it can be read.
        if reply.is_cut {
            let line_end = reply.body.windows(3).rposition(|bytes| bytes[0] != b'\\' && bytes[1..] == *br"\n");
            reply.body.truncate(line_end.map_or(0, |at| at + 3));
            reply.body.extend_from_slice(br#""}}"#);
        }
        let body = match reply.accepted() {
            Err(_) if reply.is_cut => Value::Null,
            body => body?,
        };
        let page = if body["data"].is_object() { &body["data"] } else { &body["content"] };
        // pyxxl's answer until the handler has written something.
        let text = page["logContent"].as_str().filter(|text| *text != "No such logid logs.").unwrap_or_default();
        let last_line = match reply.is_cut {
            true => from_line + text.lines().count() as i64 - 1,
            false => page["toLineNum"].as_i64().unwrap_or(0),
        };
        Ok(Self { text: text.into(), last_line, is_cut: reply.is_cut })
    }
}

pub struct Remote {
    pub address: String,
    client: Client,
    uses_trigger: AtomicBool,
}

impl Remote {
    pub fn new(
        registration: &Registration,
        token: Option<&HeaderValue>,
        trust: Option<&ClientConfig>,
    ) -> anyhow::Result<Self> {
        let appname = HeaderValue::from_bytes(registration.appname.as_bytes())?;
        // Do not reuse connections. If the executor had just closed one, we could not tell whether it got the call.
        let mut client = Client::builder()
            .pool_max_idle_per_host(0)
            .retry(reqwest::retry::never())
            .redirect(reqwest::redirect::Policy::none())
            .no_proxy()
            .connect_timeout(CONNECT_WITHIN)
            .default_headers(HeaderMap::from_iter(
                token.map(|token| (TOKEN, token.clone())).into_iter().chain([(APPNAME, appname)]),
            ));
        if registration.address.starts_with("http:") {
            client = client.tls_certs_only([]);
        } else if let Some(trust) = trust {
            client = client.tls_backend_preconfigured(trust.clone());
        }
        let Registration { address, uses_trigger, .. } = registration.clone();
        Ok(Self { address, client: client.build()?, uses_trigger: uses_trigger.into() })
    }

    async fn post(&self, path: &str, body: &Value, within: Duration, most_bytes: usize) -> Result<Reply, CallError> {
        let mut response =
            self.client.post(format!("{}/{path}", self.address)).json(body).timeout(within).send().await?;
        match response.status() {
            status if status.is_success() => {}
            // A gateway may have passed the call on.
            status if status.is_server_error() => return Err(CallError::Unknown(http(status))),
            status => return Err(CallError::Refused(http(status))),
        }
        let kind = response.headers().get(CONTENT_TYPE);
        let is_plain_text = kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/plain"));
        let mut body = Vec::new();
        while body.len() <= most_bytes
            && let Some(chunk) = response.chunk().await?
        {
            body.extend_from_slice(&chunk);
        }
        Ok(Reply { is_cut: body.len() > most_bytes, body, is_plain_text })
    }

    async fn call(&self, path: &str, body: &Value, within: Duration) -> Result<(), CallError> {
        self.post(path, body, within, REPLY_BYTES).await?.accepted().map(drop)
    }

    /// Returns whether it is the Go executor, which alone answers in plain text with an empty message.
    pub async fn beat(&self) -> Result<bool, CallError> {
        let reply = self.post("beat", &json!({}), ANSWER_WITHIN, REPLY_BYTES).await?;
        Ok(reply.accepted()?["msg"] == "" && reply.is_plain_text)
    }

    /// `None` from an executor that is there, and does not say what it runs.
    pub async fn is_busy(&self, job_id: i32) -> Result<Option<bool>, CallError> {
        let ask = async |job_id: i32| self.call("idleBeat", &json!({"jobId": job_id}), ANSWER_WITHIN).await;
        match ask(job_id).await {
            Ok(()) => Ok(Some(false)),
            // A refusal means busy only from an executor that does not refuse every such question.
            Err(CallError::Refused(_)) if ask(UNUSED_JOB_ID).await.is_ok() => Ok(Some(true)),
            Err(cause @ CallError::NotSent(_)) => Err(cause),
            Err(_) => self.beat().await.map(|_| None),
        }
    }

    pub async fn kill(&self, job_id: i32) -> Result<(), CallError> {
        self.call("kill", &json!({"jobId": job_id}), ANSWER_WITHIN).await
    }

    /// Starts an attempt. Calls again only if the refusal shows that this version uses another name for something.
    pub async fn run(&self, record: &Record, grant: &Grant) -> Result<(), CallError> {
        let script = grant.script.as_deref();
        // The partition's owner enforces the exact timeout. This one, in seconds, works even while no bridge runs.
        let seconds = grant.timeout_ms.map_or(0, |millis| ((millis + 999) / 1000).min(i32::MAX.into()));
        let mut body = json!({
            "jobId": record.job_id,
            "logId": record.log_id,
            "logDateTime": record.started_at.0,
            "executorHandler": if script.is_some() { "" } else { grant.handler.as_str() },
            "executorParams": step::params(grant),
            // The one strategy that never ends another run. jetjob has applied the job's own.
            "executorBlockStrategy": "SERIAL_EXECUTION",
            "executorTimeout": seconds,
            "glueType": script.map_or("BEAN", |script| glue_type(script.language)),
            "glueSource": script.map_or("", |script| script.source.as_str()),
            "glueUpdatetime": script.map_or(0, glue_version),
            "broadcastIndex": grant.shard_index,
            "broadcastTotal": grant.shard_total,
        });
        match self.start(&body).await {
            // Before version 3.2, Python 2 scripts had the type `GLUE_PYTHON`.
            Err(refusal) if refusal.lacks_handler(grant) && body["glueType"] == glue_type(Language::Python2) => {
                body["glueType"] = glue_type(Language::Python).into();
                self.start(&body).await
            }
            outcome => outcome,
        }
    }

    async fn start(&self, body: &Value) -> Result<(), CallError> {
        let path = |uses_trigger| if uses_trigger { "trigger" } else { "run" };
        let uses_trigger = self.uses_trigger.load(Ordering::Relaxed);
        match self.call(path(uses_trigger), body, RUN_WITHIN).await {
            Err(refusal) if refusal.lacks_path() => {
                self.uses_trigger.store(!uses_trigger, Ordering::Relaxed);
                self.call(path(!uses_trigger), body, RUN_WITHIN).await
            }
            outcome => outcome,
        }
    }

    pub async fn log(&self, record: &Record, from_line: i64) -> Result<LogPage, CallError> {
        let time = record.started_at.0;
        let request =
            json!({"logId": record.log_id, "logDateTim": time, "logDateTime": time, "fromLineNum": from_line});
        LogPage::read(self.post("log", &request, LOG_WITHIN, LOG_BYTES).await?, from_line)
    }
}

pub fn glue_type(language: Language) -> &'static str {
    match language {
        Language::Shell => "GLUE_SHELL",
        Language::Python => "GLUE_PYTHON",
        Language::Node => "GLUE_NODEJS",
        Language::Php => "GLUE_PHP",
        Language::Powershell => "GLUE_POWERSHELL",
        Language::Groovy => "GLUE_GROOVY",
        Language::Python2 => "GLUE_PYTHON2",
    }
}

/// Executors cache a script until this number changes. They only test it for equality, so a hash will do.
fn glue_version(Script { language, source }: &Script) -> u64 {
    Uuid::new_v5(&Uuid::NAMESPACE_OID, format!("{language} {source}").as_bytes()).as_u64_pair().0 >> 16
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_too_long_to_fetch_keeps_its_whole_lines() {
        let start = r#"{"code":200,"content":{"fromLineNum":5,"toLineNum":900000,"logContent":""#;
        for (fetched, text, last_line) in [(r"one\ntwo\nC:\\new\u00", "one\ntwo\n", 6), ("no line ends", "", 4)] {
            let reply = Reply { body: format!("{start}{fetched}").into(), is_cut: true, is_plain_text: false };
            let page = LogPage::read(reply, 5).unwrap();
            assert_eq!((page.text.as_str(), page.last_line, page.is_cut), (text, last_line, true));
        }
    }
}
