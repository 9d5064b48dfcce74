//! Values that the flags of several commands take.

use std::fmt::Display;
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use jetjob_messages::Lang;
use serde::de::DeserializeOwned;

pub const LANGS: [&str; 2] = ["en", "zh"];

#[derive(clap::Args, Clone, Copy)]
pub struct Language {
    /// The language of the answer
    #[arg(long, env = "JETJOB_LANG", default_value = "en", value_parser = one_of::<Lang>(&LANGS), ignore_case = true)]
    pub lang: Lang,
}

impl Language {
    pub fn pick<T>(self, english: T, chinese: T) -> T {
        match self.lang {
            Lang::En => english,
            Lang::Zh => chinese,
        }
    }
}

/// A limit, which `none` takes away.
#[derive(Clone, Copy)]
pub struct OrNone<T>(pub Option<T>);

impl<T: FromStr<Err: Display>> FromStr for OrNone<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let given = Some(text.trim()).filter(|text| !text.eq_ignore_ascii_case("none"));
        given.map(str::parse).transpose().map(Self).map_err(|cause| format!("{cause}; `none` takes the limit away"))
    }
}

/// A whole or a short ID, which is safe in a path.
pub fn parse_run_id(text: &str) -> Result<String, &'static str> {
    let id = text.trim().parse::<uuid::Uuid>().map_or_else(|_| text.trim().into(), |id| id.to_string());
    let is_id = id.len() >= 8 && id.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    is_id.then_some(id).ok_or("a run's ID is a UUID, or its first 8 or more digits")
}

/// An enum of the API, by the words that it is serialised to.
pub fn one_of<T>(words: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: DeserializeOwned + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(words).try_map(|word| serde_json::from_value::<T>(word.to_lowercase().into()))
}
