//! The standard `OTEL_` variables. The library reads those for headers, compression and the resource.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use jetjob_engine::trace::Sampler;
use opentelemetry::{Key, KeyValue};
use opentelemetry_otlp::{SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SpanExporter as _;
use reqwest::redirect::Policy;
use reqwest::{Client, Url};
use rustls::ClientConfig;

const TIMEOUT: Duration = Duration::from_secs(10);

pub struct Settings {
    pub endpoint: Url,
    pub sampler: Sampler,
    timeout: Duration,
    trust: Option<ClientConfig>,
}

impl Settings {
    /// An error quotes no endpoint, which may hold a password.
    pub fn read(variable: impl Fn(&str) -> Option<String>) -> anyhow::Result<Option<Self>> {
        let get = |name: &str| variable(name).map(|value| value.trim().to_string()).filter(|value| !value.is_empty());
        let word = |name: &str| get(name).map(|value| value.to_ascii_lowercase());
        let otlp = |suffix: &str| {
            let names = ["TRACES_", ""].map(|signal| format!("OTEL_EXPORTER_OTLP_{signal}{suffix}"));
            names.into_iter().find_map(|name| Some((get(&name)?, name)))
        };
        let is_disabled = word("OTEL_SDK_DISABLED").is_some_and(|it| it == "true");
        let Some((mut endpoint, name)) = otlp("ENDPOINT").filter(|_| !is_disabled) else { return Ok(None) };
        match word("OTEL_TRACES_EXPORTER").as_deref() {
            None | Some("otlp") => {}
            Some("none") => return Ok(None),
            Some(other) => bail!("OTEL_TRACES_EXPORTER is otlp or none, and not {other}"),
        }
        if !name.contains("TRACES") {
            endpoint = format!("{}/v1/traces", endpoint.trim_end_matches('/'));
        }
        let endpoint = Url::parse(&endpoint).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let endpoint = endpoint.with_context(|| format!("{name} must be an address such as http://collector:4318"))?;
        if let Some((protocol, name)) = otlp("PROTOCOL") {
            let is_known = protocol.eq_ignore_ascii_case("http/protobuf");
            ensure!(is_known, "{name} can only be http/protobuf, which collectors take on port 4318");
        }
        let timeout = otlp("TIMEOUT").map(|(text, name)| {
            let millis = text.parse::<u32>().ok().filter(|millis| *millis > 0);
            millis.with_context(|| format!("{name} must be a number of milliseconds above 0"))
        });
        let timeout = timeout.transpose()?.map_or(TIMEOUT, |millis| Duration::from_millis(millis.into()));
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is what async-nats is built with")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let trust = otlp("CERTIFICATE").map(|(path, name)| jetjob_tls::trusting(path.as_ref()).context(name));
        let sampler = sampler(word("OTEL_TRACES_SAMPLER"), get("OTEL_TRACES_SAMPLER_ARG"))?;
        Ok(Some(Self { endpoint, sampler, timeout, trust: trust.transpose()? }))
    }

    pub fn exporter(&self, instance: &str) -> anyhow::Result<SpanExporter> {
        // A redirect would take the headers, and so a key, to another host.
        let mut client = Client::builder().timeout(self.timeout).redirect(Policy::none());
        if let Some(trust) = &self.trust {
            client = client.tls_backend_preconfigured(trust.clone());
        } else if self.endpoint.scheme() == "http" {
            // Plain HTTP then works on a system that has no root certificates.
            client = client.tls_certs_only([]);
        }
        let builder = SpanExporter::builder().with_http().with_http_client(client.build()?);
        let builder = builder.with_endpoint(self.endpoint.as_str()).with_timeout(self.timeout);
        let mut exporter = builder.build().context("the OTEL_EXPORTER_OTLP_ variables")?;
        exporter.set_resource(&resource(instance));
        Ok(exporter)
    }
}

fn sampler(name: Option<String>, argument: Option<String>) -> anyhow::Result<Sampler> {
    let name = name.as_deref().unwrap_or("parentbased_always_on");
    let of_roots = name.strip_prefix("parentbased_");
    let share = match of_roots.unwrap_or(name) {
        "always_on" => Some(1.0),
        "always_off" => Some(0.0),
        "traceidratio" => argument.map_or(Some(1.0), |text| text.parse().ok()),
        _ => {
            bail!("OTEL_TRACES_SAMPLER is always_on, always_off or traceidratio, with or without parentbased_ in front")
        }
    };
    let share = share.filter(|share| (0.0..=1.0).contains(share));
    Ok(Sampler {
        share: share.context("OTEL_TRACES_SAMPLER_ARG is a number from 0 to 1")?,
        follows_parent: of_roots.is_some(),
    })
}

/// What the variables say, over jetjob's own defaults.
fn resource(instance: &str) -> Resource {
    let (given, name) = (Resource::builder().build(), Key::from_static_str("service.name"));
    let given = given.iter().filter(|(key, value)| **key != name || !value.as_str().starts_with("unknown_service"));
    let own =
        [("service.name", "jetjob"), ("service.version", env!("CARGO_PKG_VERSION")), ("service.instance.id", instance)];
    let own = own.map(|(key, value)| KeyValue::new(key, value.to_string()));
    let given = given.map(|(key, value)| KeyValue::new(key.clone(), value.clone()));
    Resource::builder_empty().with_attributes(own).with_attributes(given).build()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `NAME=VALUE` without `OTEL_`, where `*` stands for `EXPORTER_OTLP_`.
    fn read(variables: &str) -> Result<Option<Settings>, String> {
        let variables = variables.replace('*', "EXPORTER_OTLP_");
        let value =
            |name: &str| variables.split(' ').rev().find_map(|it| it.strip_prefix(&name[5..])?.strip_prefix('='));
        Settings::read(|name| value(name).map(String::from)).map_err(|cause| cause.to_string())
    }

    #[test]
    fn only_an_endpoint_turns_it_on() {
        for (variables, expected) in [
            ("*PROTOCOL=grpc *ENDPOINT=", None),
            ("*ENDPOINT=http://a SDK_DISABLED=TRUE", None),
            ("*ENDPOINT=http://a TRACES_EXPORTER=none", None),
            ("*ENDPOINT=http://a:4318/otlp/", Some("http://a:4318/otlp/v1/traces")),
            ("*ENDPOINT=http://a *TRACES_ENDPOINT=https://b/in", Some("https://b/in")),
        ] {
            assert_eq!(read(variables).unwrap().map(|it| it.endpoint.to_string()).as_deref(), expected, "{variables}");
        }
        let sampler = read("*ENDPOINT=http://a TRACES_SAMPLER=traceidratio TRACES_SAMPLER_ARG=0.25");
        assert_eq!(sampler.unwrap().unwrap().sampler, Sampler { share: 0.25, follows_parent: false });
    }

    #[test]
    fn a_bad_variable_is_named() {
        for wrong in [
            "*ENDPOINT=collector:4318",
            "*TRACES_PROTOCOL=grpc",
            "*TIMEOUT=10s",
            "*CERTIFICATE=Cargo.toml",
            "TRACES_EXPORTER=zipkin",
            "TRACES_SAMPLER=half",
            "TRACES_SAMPLER_ARG=25",
        ] {
            let message = read(&format!("*ENDPOINT=http://a TRACES_SAMPLER=traceidratio {wrong}")).err().unwrap();
            assert!(message.contains(wrong.trim_start_matches('*').split('=').next().unwrap()), "{message}");
        }
    }
}
