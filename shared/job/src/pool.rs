//! A pool: a limit that jobs of any app share.

use std::fmt;
use std::str::FromStr;

use jetjob_protocol::Period;
use jetjob_protocol::limits::PERMITS;
use serde::{Deserialize, Serialize};
use smol_str::SmolStr;
use utoipa::ToSchema;

/// Each limit counts for each `pool_key`, and may be absent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Pool {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// The most attempts at once. 0 lets none start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<u32>,
    /// The most starts in any stretch of time of this length.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, examples("100/1m"))]
    pub rate: Option<Rate>,
    /// The apps that may use it, or `*`. With none, only an admin of all apps can put a job in it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    #[schema(value_type = Vec<String>)]
    pub apps: Vec<SmolStr>,
}

/// The most starts in any stretch of time of this length, written as `100/1m`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Rate {
    pub starts: u32,
    pub per: Period,
}

impl FromStr for Rate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let wrong = || format!("must be a count from 1 to {PERMITS} and a duration, such as 100/1m");
        let (starts, per) = text.split_once('/').ok_or_else(wrong)?;
        let starts = starts.trim().parse().ok().filter(|starts| (1..=PERMITS).contains(starts)).ok_or_else(wrong)?;
        let one = if per.trim().starts_with(char::is_alphabetic) { "1" } else { "" };
        let per: Period = format!("{one}{}", per.trim()).parse()?;
        if per.0 > 0 { Ok(Self { starts, per }) } else { Err(wrong()) }
    }
}

impl TryFrom<String> for Rate {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Rate> for String {
    fn from(rate: Rate) -> Self {
        rate.to_string()
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.starts, self.per)
    }
}
