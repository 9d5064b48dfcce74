//! Runs a command that the config file names.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jetjob_sdk::Context;
use serde::Deserialize;
use tokio::process::Command;

use crate::outcome::Outcome;
use crate::program::{Launcher, SHARD_VARIABLES};
use crate::secrets::Secrets;

pub const PARAMS: &str = "{params}";
const SHARD_INDEX: &str = "{shard_index}";
const SHARD_TOTAL: &str = "{shard_total}";

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NamedCommand {
    run: Words,
    dir: Option<PathBuf>,
    #[serde(default)]
    env: BTreeMap<String, String>,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
struct Words {
    program: String,
    arguments: Vec<String>,
}

impl TryFrom<toml::Value> for Words {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        let words: Vec<String> = value.try_into().unwrap_or_default();
        let Some((program, arguments)) = words.split_first().filter(|(program, _)| !program.is_empty()) else {
            return Err(r#"`run` is a list of strings, the program and then its arguments: ["ls", "-l"]"#.into());
        };
        for placeholder in [PARAMS, SHARD_INDEX, SHARD_TOTAL] {
            if program.contains(placeholder) {
                return Err(format!("the program cannot come from {placeholder}"));
            }
            // This keeps a job's params from ever being pasted into a shell's command string.
            if arguments.iter().any(|word| word.contains(placeholder) && word != placeholder) {
                let variable = placeholder.trim_matches(['{', '}']).to_uppercase();
                return Err(format!(
                    "{placeholder} must be a whole argument; in a shell, write \"$JETJOB_{variable}\""
                ));
            }
        }
        Ok(Self { program: program.clone(), arguments: arguments.into() })
    }
}

impl NamedCommand {
    pub async fn run(&self, launcher: &Launcher, context: &Context, secrets: &Secrets) -> Outcome {
        let (shard_index, shard_total) = context.peek_shard();
        if self.mentions_shard() {
            context.mark_shard_read();
        }
        if let Some(directory) = self.dir.as_ref().filter(|directory| !directory.is_dir()) {
            return Outcome::Failed(format!("the command's `dir`, {}, is not a directory", directory.display()));
        }
        let prepare = |command: &mut Command| {
            command.args(self.arguments(context.params(), shard_index, shard_total)).envs(&self.env);
            if let Some(directory) = &self.dir {
                command.current_dir(directory);
            }
        };
        launcher.run(context, secrets, &self.run.program, None, prepare).await
    }

    fn mentions_shard(&self) -> bool {
        let mentions = |word: &String| [SHARD_INDEX, SHARD_TOTAL, SHARD_VARIABLES].iter().any(|way| word.contains(way));
        self.run.arguments.iter().any(mentions)
    }

    fn arguments(&self, params: &str, shard_index: u16, shard_total: u16) -> Vec<String> {
        let fill = |word: &String| match word.as_str() {
            PARAMS => params.into(),
            SHARD_INDEX => shard_index.to_string(),
            SHARD_TOTAL => shard_total.to_string(),
            _ => word.clone(),
        };
        self.run.arguments.iter().map(fill).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn params_are_one_argument_and_are_not_read_again() {
        let command: NamedCommand = toml::from_str(r#"run = ["report", "{params}", "{shard_index}", "{}"]"#).unwrap();
        let params = "a b; $(reboot) {shard_total}";
        assert_eq!(command.arguments(params, 2, 3), [params, "2", "{}"]);
    }
}
