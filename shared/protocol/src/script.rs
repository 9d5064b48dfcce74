//! A script, which a grant carries to the executor.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(from = "upgrade::StoredScript")]
pub struct Script {
    pub language: Language,
    pub source: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Language {
    Shell,
    Python,
    Node,
    Php,
    Powershell,
    Groovy,
    Python2,
}

impl Language {
    /// All that the stock executor runs. The others need an XXL-JOB executor.
    pub const ALL: [Self; 5] = [Self::Shell, Self::Python, Self::Node, Self::Php, Self::Powershell];

    /// Advice for when no executor offers it.
    pub fn how_to_run(self) -> &'static str {
        match Self::ALL.contains(&self) {
            true => "start one with --allow-scripts",
            false => "only XXL-JOB executors behind the bridge run that language",
        }
    }

    /// The handler that an executor offers in order to get scripts in this language.
    pub fn handler_name(self) -> &'static str {
        match self {
            Self::Shell => "script:shell",
            Self::Python => "script:python",
            Self::Node => "script:node",
            Self::Php => "script:php",
            Self::Powershell => "script:powershell",
            Self::Groovy => "script:groovy",
            Self::Python2 => "script:python2",
        }
    }
}

crate::display_as_serialized!(Language);

/// Format 1 stored Groovy and Python 2 as a shell script whose first line names the language and fails.
mod upgrade {
    use super::{Language, Script};

    const FIRST_LINES: [(Language, &str); 2] = [
        (Language::Groovy, "echo 'this script is groovy: upgrade every jetjob admin' >&2; exit 1\n"),
        (Language::Python2, "echo 'this script is python2: upgrade every jetjob admin' >&2; exit 1\n"),
    ];

    #[derive(serde::Deserialize)]
    pub struct StoredScript {
        language: Language,
        source: String,
    }

    impl From<StoredScript> for Script {
        fn from(StoredScript { language, source }: StoredScript) -> Self {
            let mut first_lines = FIRST_LINES.iter().filter(|_| language == Language::Shell);
            match first_lines.find_map(|(real, line)| Some((*real, source.strip_prefix(line)?))) {
                Some((language, source)) => Self { language, source: source.into() },
                None => Self { language, source },
            }
        }
    }
}
