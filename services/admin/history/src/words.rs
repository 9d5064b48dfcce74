//! What someone has typed into a search.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

const MOST_WORDS: usize = 20;

/// Each must be found, in any order and any letter case. The default finds everything.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Words(Vec<String>);

impl FromStr for Words {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let words = Vec::from_iter(text.split_whitespace().map(str::to_lowercase));
        if words.len() > MOST_WORDS { Err(format!("has at most {MOST_WORDS} words")) } else { Ok(Self(words)) }
    }
}

impl Words {
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn are_in(&self, lower_case: &str) -> bool {
        self.0.iter().all(|word| lower_case.contains(word))
    }
}
