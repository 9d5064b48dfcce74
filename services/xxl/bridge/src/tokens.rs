//! Each app's access token, and whom a call's token lets it speak for.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, ensure};
use reqwest::header::HeaderValue;
use serde::{Deserialize, Serialize};
use subtle::ConstantTimeEq;
use tracing::warn;

use crate::names::app_name;

/// Clap does not check the tokens, since its errors quote the value.
#[derive(Clone, clap::Args)]
pub struct TokenOptions {
    /// An app's own access token, checked and sent with every call. No other token works for that app
    #[arg(long, env = "JETJOB_APP_TOKENS", hide_env_values = true, value_name = "APP=TOKEN[,APP=TOKEN]")]
    #[arg(value_delimiter = ',')]
    app_token: Vec<String>,
    /// The access token of all other apps. Each of their executors can then pass for any of them
    #[arg(long, env = "JETJOB_ACCESS_TOKEN", hide_env_values = true, value_name = "TOKEN")]
    #[arg(allow_hyphen_values = true)]
    access_token: Option<String>,
    /// Apps whose executors have no token. Whoever reaches the bridge can then get their jobs
    #[arg(long, env = "JETJOB_NO_TOKEN_FOR", value_name = "APP[,APP]", value_delimiter = ',')]
    no_token_for: Vec<String>,
}

/// An empty token is none.
#[derive(Clone)]
pub struct Tokens {
    by_app: BTreeMap<String, HeaderValue>,
    of_others: Option<HeaderValue>,
}

/// The apps that a caller may speak for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    #[default]
    All,
    Only(BTreeSet<String>),
    AllBut(BTreeSet<String>),
}

impl Scope {
    pub fn has(&self, app: &str) -> bool {
        match self {
            Self::All => true,
            Self::Only(apps) => apps.contains(app),
            Self::AllBut(apps) => !apps.contains(app),
        }
    }
}

fn token(flag: &str, text: &str) -> anyhow::Result<HeaderValue> {
    let text = text.trim();
    ensure!(!text.is_empty(), "{flag} must not be empty: for executors without a token, give --no-token-for APP");
    ensure!(text.chars().all(|c| matches!(c, ' '..='~')), "{flag} must be printable ASCII");
    // Not refused, since executors could then not move by a change of URL alone.
    if text == "default_token" {
        warn!("{flag} is XXL-JOB's published default: whoever reaches the bridge can get jobs");
    }
    let mut token = HeaderValue::from_str(text)?;
    token.set_sensitive(true);
    Ok(token)
}

impl TokenOptions {
    pub fn read(&self) -> anyhow::Result<Tokens> {
        let mut by_app = BTreeMap::new();
        for pair in self.app_token.iter().filter(|pair| !pair.trim().is_empty()) {
            let (app, text) = pair.split_once('=').context("each --app-token is written as APP=TOKEN")?;
            let is_first = by_app.insert(app_name(app), token("--app-token", text)?).is_none();
            ensure!(is_first, "--app-token names {} twice", app_name(app));
        }
        for app in self.no_token_for.iter().map(|app| app_name(app)) {
            warn!("{app} has no token: whoever reaches the bridge can get its jobs");
            let is_first = by_app.insert(app.clone(), HeaderValue::from_static("")).is_none();
            ensure!(is_first, "{app} is named twice by --no-token-for and --app-token");
        }
        let of_others = self.access_token.as_ref().map(|text| token("--access-token", text)).transpose()?;
        ensure!(
            of_others.is_some() || !by_app.is_empty(),
            "give each app's xxl.job.accessToken as --app-token APP=TOKEN (JETJOB_APP_TOKENS), one for all as \
             --access-token, or --no-token-for APP where executors have none"
        );
        Ok(Tokens { by_app, of_others })
    }
}

impl Tokens {
    pub fn of(&self, app: &str) -> Option<&HeaderValue> {
        self.by_app.get(app).or(self.of_others.as_ref()).filter(|token| !token.is_empty())
    }

    /// `None` if the token is nobody's. An app without a token takes any.
    pub fn scope(&self, given: &[u8]) -> Option<Scope> {
        let fits = |token: &HeaderValue| token.is_empty() || bool::from(given.ct_eq(token.as_bytes()));
        let apps =
            |wanted| self.by_app.iter().filter(move |(_, token)| fits(token) == wanted).map(|(app, _)| app.clone());
        match self.of_others.as_ref().is_some_and(fits) {
            true => Some(Scope::AllBut(apps(false).collect())),
            false => Some(apps(true).collect()).filter(|apps: &BTreeSet<_>| !apps.is_empty()).map(Scope::Only),
        }
    }
}

/// What to set, on either side.
pub fn refusal(given: &[u8], app: &str) -> String {
    match given.is_empty() {
        true => format!(
            "the executor sends no access token: set xxl.job.accessToken in it, and give the bridge the same as \
             --app-token {app}=TOKEN; or, on a network that you trust, give the bridge --no-token-for {app}"
        ),
        false => format!(
            "the access token is wrong: it must be the bridge's --app-token for {app}, or else its --access-token"
        ),
    }
}
