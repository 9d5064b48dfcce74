//! Counts what happened, to show which branches the seeds reached.

use std::fmt;

use jetjob_protocol::SmolStr;
use rustc_hash::FxHashMap;

#[derive(Debug, Default, PartialEq)]
pub struct Tally(FxHashMap<(&'static str, SmolStr), u64>);

impl Tally {
    pub(crate) fn add(&mut self, group: &'static str, name: impl Into<SmolStr>) {
        *self.0.entry((group, name.into())).or_default() += 1;
    }

    pub fn get(&self, group: &'static str, name: &str) -> u64 {
        self.0.get(&(group, name.into())).copied().unwrap_or(0)
    }

    pub fn merge(&mut self, other: Self) {
        other.0.into_iter().for_each(|(key, count)| *self.0.entry(key).or_default() += count);
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows: Vec<_> = self.0.iter().collect();
        rows.sort();
        for rows in rows.chunk_by(|one, other| one.0.0 == other.0.0) {
            writeln!(f, "{}", rows[0].0.0)?;
            rows.iter().try_for_each(|((_, name), count)| writeln!(f, "{count:>12}  {name}"))?;
        }
        Ok(())
    }
}
