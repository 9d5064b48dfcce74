//! The config file: named commands and HTTP calls.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, anyhow, ensure};
use jetjob_protocol::limits::HANDLER_BYTES;
use serde::Deserialize;
use toml::Spanned;

use crate::command::NamedCommand;
use crate::http::{HttpCall, HttpSettings};

const FILE_BYTES: u64 = 1024 * 1024;

#[derive(Default)]
pub struct Config {
    pub env: BTreeMap<String, String>,
    pub commands: Vec<(String, NamedCommand)>,
    pub calls: Vec<(String, HttpCall)>,
    /// The variables from which headers were read.
    pub secret_variables: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    env: BTreeMap<String, String>,
    commands: BTreeMap<Spanned<String>, NamedCommand>,
    http: BTreeMap<Spanned<String>, HttpSettings>,
}

impl Config {
    pub fn read(path: &Path) -> anyhow::Result<Self> {
        let mut bytes = Vec::new();
        std::fs::File::open(path)
            .and_then(|file| file.take(FILE_BYTES + 1).read_to_end(&mut bytes))
            .with_context(|| format!("cannot read the config file {}", path.display()))?;
        ensure!(bytes.len() as u64 <= FILE_BYTES, "{}: a config file has at most 1 MiB", path.display());
        Self::parse(&bytes, |name| std::env::var(name).ok())
            .map_err(|(line, cause)| anyhow!("{}:{line}: {cause}", path.display()))
    }

    /// An error is a line and a cause. It never quotes the line, which may hold a secret.
    fn parse(bytes: &[u8], variable: impl Fn(&str) -> Option<String>) -> Result<Self, (usize, String)> {
        let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
        let line = |offset: usize| text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
        if malformed {
            return Err((line(text.find('\u{fffd}').unwrap_or(0)), "not UTF-8: save the file as UTF-8".into()));
        }
        let file: File = toml::from_str(&text)
            .map_err(|cause| (line(cause.span().map_or(0, |span| span.start)), cause.message().replace('\n', "; ")))?;

        let wrong =
            |name: &Spanned<String>, cause: &str| (line(name.span().start), format!("`{}`: {cause}", name.get_ref()));
        for name in file.commands.keys().chain(file.http.keys()) {
            let text = name.get_ref();
            if text.trim().is_empty() || text.len() > HANDLER_BYTES || text.starts_with("script:") {
                let cause =
                    format!("a handler's name has 1 to {HANDLER_BYTES} bytes, and does not start with `script:`");
                return Err(wrong(name, &cause));
            }
        }
        let mut config = Self { env: file.env, ..Self::default() };
        for (name, settings) in file.http {
            if file.commands.contains_key(name.get_ref().as_str()) {
                return Err(wrong(&name, "a command has the same name"));
            }
            config.secret_variables.extend(settings.headers_from_env.values().cloned());
            let call = HttpCall::new(settings, &variable).map_err(|cause| wrong(&name, &format!("{cause:#}")))?;
            config.calls.push((name.into_inner(), call));
        }
        config.commands = file.commands.into_iter().map(|(name, command)| (name.into_inner(), command)).collect();
        Ok(config)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(bytes: &[u8]) -> Result<Config, (usize, String)> {
        Config::parse(bytes, |name| (name == "BILLING_AUTH").then(|| "Bearer x".into()))
    }

    #[test]
    fn the_documented_example_is_read_however_it_was_saved() {
        let manual = include_str!("../../../docs/executor.md");
        let example = manual.split_once("```toml\n").unwrap().1.split_once("```").unwrap().0;
        let windows = format!("\u{feff}{}", example.replace('\n', "\r\n"));
        let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [example.as_bytes(), windows.as_bytes(), &utf16] {
            let config = parse(bytes).unwrap();
            assert_eq!(config.commands[0].0, "backup");
            assert_eq!(config.calls[0].0, "refresh-prices");
            assert_eq!(config.secret_variables, ["BILLING_AUTH"]);
        }
    }

    #[test]
    fn a_mistake_is_named_with_its_line() {
        let call = "[http.a]\nurl = 'http://localhost/'\n";
        let cases = [
            ("\n[comands.a]".into(), 2, "unknown field `comands`"),
            ("[commands.a]\nrun = 'ls -l'".into(), 2, "a list of strings"),
            ("[commands.a]\nrun = []".into(), 2, "a list of strings"),
            ("[commands.a]\nrun = ['sh', '-c', 'echo {params}']".into(), 2, "$JETJOB_PARAMS"),
            ("[commands.a]\nrun = ['{params}']".into(), 2, "the program cannot"),
            ("[commands.'script:shell']\nrun = ['ls']".into(), 1, "script:"),
            (format!("[commands.a]\nrun = ['ls']\n{call}"), 3, "same name"),
            (format!("{call}timeout = '10 parsecs'"), 3, "not a duration"),
            (format!("{call}metod = 'GET'"), 3, "unknown field `metod`"),
            (format!("{call}allow = ['localhost/x']"), 3, "http:// or https://"),
            (format!("{call}expect = [2000]"), 1, "2000"),
            (format!("{call}method = 'PSOT'"), 1, "PSOT"),
            (format!("{call}headers_from_env = {{ Authorization = 'UNSET' }}"), 1, "UNSET is not set"),
            (format!("{call}headers.A = '{{secret:B'"), 1, "write {secret:NAME}"),
            (format!("{call}headers.A = '{{secret:a-b}}'"), 1, "a secret's name"),
            ("[http.a]\nurl = '{params}'".into(), 1, "`allow`"),
            ("[http.a]\nurl = 'http://localhost/{params}'".into(), 1, "whole"),
        ];
        for (text, line, cause) in cases {
            let error = parse(String::as_bytes(&text)).err().unwrap();
            assert!(error.0 == line && error.1.contains(cause), "{text}: {error:?}");
        }
        assert_eq!(parse(b"\n# \xd6\xd0\n").err().unwrap().0, 2);
    }
}
