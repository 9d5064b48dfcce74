//! Settings from the variables that `jetjob executor` reads.

use std::env::{self, VarError};
use std::fmt::Display;
use std::path::PathBuf;
use std::str::FromStr;

use jetjob_protocol::{Labels, Period};

use crate::{Client, Error, Executor, NatsOptions};

impl Executor {
    /// An executor with the settings in `JETJOB_NATS`, the other `JETJOB_NATS_` variables, `JETJOB_NAME`,
    /// `JETJOB_DATA_DIR`, `JETJOB_CONCURRENCY`, `JETJOB_GRACE`, `JETJOB_LOG_LIMIT`, `JETJOB_LABELS` and
    /// `JETJOB_RESERVED`. Its methods override them.
    pub fn from_env(app: &str) -> Result<Self, Error> {
        let mut executor = Self::new(app, nats_options()?);
        executor.default_labels = read("JETJOB_LABELS", Labels::from_str)?.unwrap_or_default();
        Ok(executor
            .with(read("JETJOB_RESERVED", parse_switch)?, Self::reserved)
            .with(read("JETJOB_NAME", String::from_str)?, Self::name)
            .with(path("JETJOB_DATA_DIR"), Self::data_dir)
            .with(read("JETJOB_CONCURRENCY", usize::from_str)?, Self::concurrency)
            .with(read("JETJOB_GRACE", Period::from_str)?.map(Into::into), Self::grace)
            .with(read("JETJOB_LOG_LIMIT", parse_size)?, Self::log_limit))
    }

    fn with<T>(self, value: Option<T>, set: fn(Self, T) -> Self) -> Self {
        value.into_iter().fold(self, set)
    }
}

impl Client {
    /// [Connects](Self::connect) with the settings in `JETJOB_NATS` and the other `JETJOB_NATS_` variables.
    pub async fn from_env(app: &str) -> Result<Self, Error> {
        Self::connect(app, nats_options()?).await
    }
}

fn nats_options() -> Result<NatsOptions, Error> {
    Ok(NatsOptions {
        nats: read("JETJOB_NATS", String::from_str)?.map(|urls| NatsOptions::at(&urls).nats).unwrap_or_default(),
        nats_user: read("JETJOB_NATS_USER", String::from_str)?,
        nats_password: read("JETJOB_NATS_PASSWORD", String::from_str)?,
        nats_token: read("JETJOB_NATS_TOKEN", String::from_str)?,
        nats_creds: path("JETJOB_NATS_CREDS"),
        nats_nkey: path("JETJOB_NATS_NKEY"),
        nats_tls_ca: path("JETJOB_NATS_TLS_CA"),
        nats_tls_cert: path("JETJOB_NATS_TLS_CERT"),
        nats_tls_key: path("JETJOB_NATS_TLS_KEY"),
        nats_tls_first: read("JETJOB_NATS_TLS_FIRST", parse_switch)?.unwrap_or(false),
        nats_domain: read("JETJOB_NATS_DOMAIN", String::from_str)?,
    })
}

fn path(name: &str) -> Option<PathBuf> {
    env::var_os(name).map(PathBuf::from)
}

fn read<T, E: Display>(name: &str, parse: fn(&str) -> Result<T, E>) -> Result<Option<T>, Error> {
    match env::var(name) {
        Ok(text) => parse(&text).map(Some).map_err(|cause| Error::Setting(format!("{name} is wrong: {cause}"))),
        Err(VarError::NotPresent) => Ok(None),
        // The error's own text would show the value, which may be a secret.
        Err(VarError::NotUnicode(_)) => Err(Error::Setting(format!("{name} is not UTF-8"))),
    }
}

fn parse_switch(text: &str) -> Result<bool, &'static str> {
    match text.trim().to_lowercase().as_str() {
        "true" | "1" | "yes" | "on" => Ok(true),
        "false" | "0" | "no" | "off" => Ok(false),
        _ => Err("write true, false, 1, 0, yes, no, on or off"),
    }
}

/// Reads a size such as `16MiB`.
pub fn parse_size(text: &str) -> Result<usize, &'static str> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = match text[number.len()..].to_lowercase().as_str() {
        "" | "b" => Some(1),
        "kib" => Some(1 << 10),
        "mib" => Some(1 << 20),
        "gib" => Some(1 << 30),
        _ => None,
    };
    let bytes = number.trim().parse::<usize>().ok().zip(unit).and_then(|(number, unit)| number.checked_mul(unit));
    bytes.ok_or("a size is a whole number of bytes, KiB, MiB or GiB, such as 16MiB")
}
