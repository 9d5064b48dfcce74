//! The part of the run history that one admin keeps.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The partitions whose number leaves `place` when it is divided by `of`. People count slices from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Slice {
    pub place: u16,
    pub of: u16,
}

impl Default for Slice {
    fn default() -> Self {
        Self { place: 0, of: 1 }
    }
}

impl Slice {
    /// The slice of this size that has the partition.
    pub fn with(self, partition: u16) -> Self {
        Self { place: partition % self.of, ..self }
    }

    /// Those of this size, in order.
    pub fn all(self) -> impl Iterator<Item = Self> {
        (0..self.of).map(move |place| self.with(place))
    }
}

impl fmt::Display for Slice {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}/{}", self.place + 1, self.of)
    }
}

impl FromStr for Slice {
    type Err = &'static str;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = |(number, of): (&str, &str)| Some((number.trim().parse::<u16>().ok()?, of.trim().parse().ok()?));
        let parts = text.split_once('/').and_then(read).filter(|(number, of)| (1..=*of).contains(number));
        parts.map(|(number, of)| Self { place: number - 1, of }).ok_or("must be such as 2/3, for the second of three")
    }
}
