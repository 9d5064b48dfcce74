//! Makes an HTTP call that the config file names.

mod allow;
mod secret_headers;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::error::Error;
use std::path::PathBuf;

use anyhow::{Context as _, anyhow, bail, ensure};
use jetjob_protocol::Period;
use jetjob_protocol::limits::OUTPUT_BYTES;
use jetjob_protocol::wire::LogSource;
use jetjob_sdk::Context;
use jetjob_sdk::core::StepOutput;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, StatusCode};
use serde::Deserialize;
use serde::de::IgnoredAny;
use url::Url;

use crate::command::PARAMS;
use crate::lines::Lines;
use crate::outcome::Outcome;
use crate::program::due_time;
use crate::secrets::Secrets;
use crate::step::set_output;
use allow::{Prefix, parse_url, shown};
use secret_headers::SecretHeaders;

const REDIRECTS: usize = 10;
/// How much of an answer is read and logged.
const BODY_BYTES: usize = OUTPUT_BYTES;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HttpSettings {
    url: String,
    method: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    #[serde(default)]
    pub headers_from_env: BTreeMap<String, String>,
    body: Option<String>,
    timeout: Option<Period>,
    #[serde(default)]
    expect: Vec<u16>,
    #[serde(default)]
    allow: Vec<Prefix>,
    proxy: Option<String>,
    ca: Option<PathBuf>,
}

pub struct HttpCall {
    client: Client,
    method: Method,
    /// `None` if the params are the URL.
    url: Option<Url>,
    /// `None` if the params are the body.
    body: Option<String>,
    secret_headers: SecretHeaders,
    timeout: Period,
    expect: Vec<u16>,
    allow: Vec<Prefix>,
}

impl HttpCall {
    pub fn new(settings: HttpSettings, variable: impl Fn(&str) -> Option<String>) -> anyhow::Result<Self> {
        let HttpSettings { url, method, mut headers, headers_from_env, body, timeout, expect, allow, proxy, ca } =
            settings;
        for (field, text) in [("url", Some(&url)), ("body", body.as_ref())] {
            let embedded = text.is_some_and(|text| text.contains(PARAMS) && text != PARAMS);
            ensure!(!embedded, "{PARAMS} can only be the whole of `{field}`");
        }
        let url = (url != PARAMS).then(|| parse_url(&url)).transpose().map_err(|cause| anyhow!("`url`: {cause}"))?;
        ensure!(url.is_some() || !allow.is_empty(), "with a `url` of {PARAMS}, `allow` must list where it may point");
        let method = method.map_or("POST".into(), |method| method.to_uppercase());
        let methods = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];
        ensure!(methods.contains(&method.as_str()), "`method` is one of {}, not {method}", methods.join(", "));
        let method: Method = method.parse()?;
        let body = match body {
            Some(body) => (body != PARAMS).then_some(body),
            None => (url.is_none() || method.is_safe()).then(String::new),
        };
        if let Some(status) = expect.iter().find(|status| !(200..600).contains(*status)) {
            bail!("`expect`: {status} is not an HTTP status");
        }
        let timeout = timeout.unwrap_or(Period::seconds(60));
        ensure!(timeout.0 > 0, "`timeout` must be longer than zero");
        let secret_headers = SecretHeaders::take(&mut headers);
        header_map(secret_headers.left_blank()?)?;
        for (header, name) in headers_from_env {
            let value = variable(&name).filter(|value| !value.is_empty());
            headers
                .insert(header, value.with_context(|| format!("`headers_from_env`: the variable {name} is not set"))?);
        }

        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is what async-nats is built with")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut client = Client::builder()
            .user_agent(concat!("jetjob/", env!("CARGO_PKG_VERSION")))
            .default_headers(header_map(headers)?)
            .redirect(redirect_policy(url.clone(), allow.clone(), expect.clone()))
            .referer(false)
            .no_proxy();
        if let Some(proxy) = &proxy {
            client = client.proxy(reqwest::Proxy::all(proxy).map_err(|_| anyhow!("`proxy` is not a URL"))?);
        }
        let is_https = |text: &str| text.starts_with("https:");
        let mut addresses = url.as_ref().map(Url::as_str).into_iter().chain(proxy.as_deref());
        if let Some(file) = &ca {
            client = client.tls_backend_preconfigured(jetjob_tls::trusting(file).context("`ca`")?);
        } else if !addresses.any(is_https) && !allow.iter().any(Prefix::is_https) {
            // Plain HTTP then works on a system that has no root certificates.
            client = client.tls_certs_only([]);
        }
        Ok(Self { client: client.build()?, method, url, body, secret_headers, timeout, expect, allow })
    }

    pub async fn run(&self, context: &Context, secrets: &Secrets) -> Outcome {
        let [at, local, date, tz] = due_time(context);
        let headers = [
            ("idempotency-key", context.idempotency_key().to_string()),
            ("jetjob-run-id", context.run_id().to_string()),
            ("jetjob-job", context.job().to_string()),
            ("jetjob-attempt", context.attempt().to_string()),
            ("jetjob-scheduled-at", at),
            ("jetjob-scheduled-local", local),
            ("jetjob-scheduled-date", date),
            ("jetjob-tz", tz),
            ("jetjob-shard-index", context.shard_index().to_string()),
            ("jetjob-shard-total", context.shard_total().to_string()),
            ("jetjob-fencing-token", context.fencing_token().to_string()),
            ("jetjob-step", context.step().unwrap_or_default().into()),
            ("jetjob-item-index", context.item_index().map(|index| index.to_string()).unwrap_or_default()),
            ("jetjob-task-key", context.task().unwrap_or_default().into()),
            ("traceparent", context.traceparent().unwrap_or_default().into()),
        ];
        let item = context.item::<String>().ok();
        let params = item.as_deref().or(context.item_json()).unwrap_or(context.params());
        tokio::select! {
            outcome = self.call(context, secrets, params, &headers) => outcome.masked(&secrets.mask),
            _ = context.cancelled() => Outcome::Failed("stopped waiting; the server may still be working".into()),
        }
    }

    async fn call(&self, context: &Context, secrets: &Secrets, params: &str, headers: &[(&str, String)]) -> Outcome {
        let log = |source, text: String| context.log_from(source, secrets.mask.text(&text));
        let secret_headers = match self.secret_headers.with(secrets).and_then(header_map) {
            Ok(headers) => headers,
            Err(cause) => return Outcome::Failed(format!("{cause:#}")),
        };
        let url = match self.url.clone().map_or_else(|| parse_url(params), Ok) {
            Ok(url) if is_allowed(&url, self.url.as_ref(), &self.allow) => url,
            Ok(url) => return Outcome::GaveUp(NotAllowed(shown(&url)).to_string()),
            Err(cause) => return Outcome::GaveUp(format!("the params must be the URL to call: {cause}")),
        };
        log(LogSource::Executor, format!("{} {}", self.method, shown(&url)));
        let mut request = self.client.request(self.method.clone(), url.clone()).timeout(self.timeout.into());
        request = request.headers(secret_headers);
        for (name, value) in headers.iter().filter(|(_, value)| !value.is_empty()) {
            // As text it would have to be ASCII, which a task's key need not be.
            request = request.header(*name, value.as_bytes());
        }
        let body = self.body.as_deref().unwrap_or(params);
        if !self.method.is_safe() || !body.is_empty() {
            // Some servers refuse a POST that does not state its length, even if that is zero.
            request =
                if body.is_empty() { request.header("content-length", 0) } else { request.body(body.to_string()) };
        }
        let mut response = match request.send().await {
            Ok(response) => response,
            Err(cause) => return self.failure(&url, cause),
        };
        let status = response.status();
        log(LogSource::Executor, format!("{status} from {}", shown(response.url())));

        // The status has settled the outcome. A body that breaks off does not undo the server's work.
        let mut body = Vec::new();
        let broken = loop {
            match response.chunk().await {
                Ok(Some(chunk)) if body.len() <= BODY_BYTES => body.extend_from_slice(&chunk),
                other => break other.is_err(),
            }
        };
        let mut lines = Lines::default();
        // Where the answer is cut, the start of a secret stays held back.
        let start =
            secrets.mask.stream().push(&body[..body.len().min(BODY_BYTES)], body.len() <= BODY_BYTES && !broken);
        let texts = lines.push(&start).into_iter().chain(lines.finish());
        let texts: Vec<String> = texts.map(|line| line.text).collect();
        let message = format!("{status}: {}", texts.join("\n").trim());
        texts.into_iter().for_each(|text| log(LogSource::Stdout, text));
        if body.len() > BODY_BYTES {
            log(LogSource::Executor, format!("the answer was cut at {} KiB", BODY_BYTES / 1024));
        } else if broken {
            log(LogSource::Executor, "the answer broke off".into());
        }
        if context.step().is_some() && self.expects(status) && is_json(response.headers()) && !body.is_empty() {
            match output_of(&body) {
                _ if broken => return Outcome::GaveUp(format!("{status}, but the output broke off")),
                Ok(output) => set_output(context, &secrets.mask, output),
                Err(cause) => return Outcome::GaveUp(format!("{status}, but the output {cause}")),
            }
        }
        let message = message.strip_suffix(": ").unwrap_or(&message).to_string();
        if self.expects(status) { Outcome::Succeeded(message) } else { Outcome::Failed(message) }
    }

    fn expects(&self, status: StatusCode) -> bool {
        if self.expect.is_empty() { status.is_success() } else { self.expect.contains(&status.as_u16()) }
    }

    fn failure(&self, url: &Url, error: reqwest::Error) -> Outcome {
        if error.is_timeout() {
            return Outcome::Failed(format!("no answer from {} within {}", shown(url), self.timeout));
        }
        let error = anyhow::Error::from(error.without_url());
        match error.root_cause().downcast_ref::<NotAllowed>() {
            Some(refusal) => Outcome::GaveUp(format!("redirected, but {refusal}")),
            None if error.root_cause().to_string().contains("invalid peer certificate") => Outcome::Failed(format!(
                "cannot call {}: {}; to trust a private CA or a self-signed certificate, name its file as `ca`",
                shown(url),
                error.root_cause()
            )),
            None => Outcome::Failed(format!("cannot call {}: {}", shown(url), error.root_cause())),
        }
    }
}

fn is_json(headers: &HeaderMap) -> bool {
    let value = headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let kind = value.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    kind == "application/json" || kind.ends_with("+json")
}

/// Checked here, since the owner would retry, and so repeat a call that has worked.
fn output_of(body: &[u8]) -> anyhow::Result<StepOutput> {
    ensure!(body.len() <= OUTPUT_BYTES, "is larger than {} KiB", OUTPUT_BYTES / 1024);
    let text = str::from_utf8(body).context("is not UTF-8")?.trim_start_matches('\u{feff}');
    serde_json::from_str::<IgnoredAny>(text).map_err(|cause| anyhow!("is not JSON: {cause}"))?;
    Ok(StepOutput::Text(text.into()))
}

fn is_allowed(url: &Url, configured: Option<&Url>, allow: &[Prefix]) -> bool {
    configured == Some(url) || allow.iter().any(|prefix| prefix.covers(url))
}

fn redirect_policy(configured: Option<Url>, allow: Vec<Prefix>, expect: Vec<u16>) -> Policy {
    Policy::custom(move |redirect| {
        if expect.contains(&redirect.status().as_u16()) {
            redirect.stop()
        } else if !is_allowed(redirect.url(), configured.as_ref(), &allow) {
            let refusal = NotAllowed(shown(redirect.url()));
            redirect.error(refusal)
        } else if redirect.previous().len() > REDIRECTS {
            redirect.error(format!("more than {REDIRECTS} redirects"))
        } else {
            redirect.follow()
        }
    })
}

fn header_map(headers: BTreeMap<String, String>) -> anyhow::Result<HeaderMap> {
    let parse = |(name, value): (String, String)| {
        let mut value = HeaderValue::from_str(value.trim())
            .map_err(|_| anyhow!("the value of the header {name} holds a control character"))?;
        value.set_sensitive(true);
        Ok((name.parse::<HeaderName>().map_err(|_| anyhow!("{name:?} is not the name of a header"))?, value))
    };
    headers.into_iter().map(parse).collect()
}

#[derive(Debug)]
struct NotAllowed(String);

impl Error for NotAllowed {}

impl std::fmt::Display for NotAllowed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} is not among the URLs that the handler's `allow` lists", self.0)
    }
}
