//! Values that the flags of several commands take.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use jetjob_messages::Lang;
use jetjob_protocol::{Period, Timestamp};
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

/// An enum of the API, by the words that it is serialised to.
pub fn one_of<T>(words: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: DeserializeOwned + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(words).try_map(|word| serde_json::from_value::<T>(word.to_lowercase().into()))
}

/// An RFC 3339 time, or a duration that stands for that long ago.
pub fn parse_moment(text: &str) -> Result<Timestamp, String> {
    let ago = |Period(millis)| (Timestamp::now() - millis).max(Timestamp(0));
    let moment = match text.contains([':', '-', '/']) {
        true => text.parse(),
        false => text.trim().trim_end_matches("ago").parse().map(ago),
    };
    moment.map_err(|cause| format!("{cause}; a time is RFC 3339, or how long ago, as in 8h"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moment_is_a_time_or_a_while_ago() {
        assert_eq!(parse_moment("1970-01-01T08:00:01+08:00"), Ok(Timestamp(1000)));
        for text in ["8h", "7h 60m ago"] {
            let (before, moment, after) = (Timestamp::now(), parse_moment(text).unwrap(), Timestamp::now());
            assert!((before..=after).contains(&(moment + 8 * 3_600_000)));
        }
        assert_eq!(parse_moment("99years"), Ok(Timestamp(0)));
        for text in ["02:00", "2027-03-01 02:00:00", "8", "yesterday", ""] {
            assert!(parse_moment(text).unwrap_err().contains("as in 8h"));
        }
    }
}
