//! A job's script, and the form in which it is stored.
//!
//! An admin that meets an unknown language cannot read the journal entry or snapshot around it. So a
//! language that came after format 1 is stored as a shell script whose first line names it and fails.
//! An older admin carries that along unharmed, and this version reads the real language back.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::ToSchema;

use super::{Job, Language};

/// These lines are stored, so they can never change.
const DISGUISES: [(Language, &str); 2] = [
    (Language::Groovy, "echo 'this script is groovy: upgrade every jetjob admin' >&2; exit 1\n"),
    (Language::Python2, "echo 'this script is python2: upgrade every jetjob admin' >&2; exit 1\n"),
];

#[derive(Clone, Debug, PartialEq, ToSchema)]
pub struct Script {
    pub language: Language,
    pub source: String,
}

#[derive(Serialize, Deserialize)]
struct Fields<'a> {
    language: Language,
    source: Cow<'a, str>,
}

impl Script {
    pub(super) fn undisguised(language: Language, source: String) -> Self {
        let mut disguises = DISGUISES.iter().filter(|_| language == Language::Shell);
        match disguises.find_map(|(real, line)| Some((*real, source.strip_prefix(line)?))) {
            Some((language, source)) => Self { language, source: source.into() },
            None => Self { language, source },
        }
    }
}

impl Serialize for Script {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let fields = match DISGUISES.iter().find(|(language, _)| *language == self.language) {
            Some((_, line)) => Fields { language: Language::Shell, source: format!("{line}{}", self.source).into() },
            None => Fields { language: self.language, source: Cow::Borrowed(&self.source) },
        };
        fields.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Script {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Fields::deserialize(deserializer).map(|fields| Self::undisguised(fields.language, fields.source.into_owned()))
    }
}

/// Serialises a job as people write it, with its script under its real language.
pub struct AsWritten<'a>(pub &'a Job);

impl Serialize for AsWritten<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Parts<'a> {
            #[serde(flatten)]
            rest: Job,
            script: Fields<'a>,
        }
        match self.0.script.as_deref() {
            Some(Script { language, source }) if DISGUISES.iter().any(|(disguised, _)| disguised == language) => {
                let script = Fields { language: *language, source: source.into() };
                Parts { rest: Job { script: None, ..self.0.clone() }, script }.serialize(serializer)
            }
            _ => self.0.serialize(serializer),
        }
    }
}

pub(crate) fn as_written<S: Serializer>(job: &Job, serializer: S) -> Result<S::Ok, S::Error> {
    AsWritten(job).serialize(serializer)
}
