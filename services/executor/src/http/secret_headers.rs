//! Headers with `{secret:NAME}` in them, which are filled in for each attempt.

use std::collections::BTreeMap;

use anyhow::{Context, anyhow};
use jetjob_protocol::check_secret_name;

use crate::secrets::Secrets;

const OPENING: &str = "{secret:";

type Headers = BTreeMap<String, String>;

pub struct SecretHeaders(Headers);

impl SecretHeaders {
    /// Moves them out of `headers`.
    pub fn take(headers: &mut Headers) -> Self {
        Self(headers.extract_if(.., |_, value| value.contains(OPENING)).collect())
    }

    /// For checking them at the start.
    pub fn left_blank(&self) -> anyhow::Result<Headers> {
        self.filled(|name| check_secret_name(name).map(|()| "").map_err(anyhow::Error::msg))
    }

    pub fn with(&self, secrets: &Secrets) -> anyhow::Result<Headers> {
        self.filled(|name| secrets.get(name).ok_or_else(|| anyhow!("add {name} to the job's `secrets`")))
    }

    fn filled<'a>(&self, value: impl Fn(&str) -> anyhow::Result<&'a str>) -> anyhow::Result<Headers> {
        let fill = |template: &str| -> anyhow::Result<String> {
            let mut parts = template.split(OPENING);
            let mut text = String::from(parts.next().unwrap_or_default());
            for part in parts {
                let (name, rest) = part.split_once('}').context("write {secret:NAME}")?;
                text.extend([value(name)?, rest]);
            }
            Ok(text)
        };
        let header = |(name, template): (&String, &String)| {
            Ok((name.clone(), fill(template).with_context(|| format!("the header {name} needs a secret"))?))
        };
        self.0.iter().map(header).collect()
    }
}
