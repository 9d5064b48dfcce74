//! Turns alarm addresses into alert channels, one for each set of addresses.

use std::collections::{BTreeMap, BTreeSet};

use crate::names::{hash, words};
use crate::notes::{About, Topic};

/// Recipients, with commas between them, by the channel's name.
#[derive(Default)]
pub struct Channels(pub BTreeMap<String, String>);

impl Channels {
    /// The name depends on the addresses alone, and not on their order or letter case.
    pub fn name_for(&mut self, written: &str, notes: &mut About) -> Option<String> {
        let written = written.to_lowercase();
        let parts =
            written.split(|c: char| c.is_whitespace() || ",;，；、".contains(c)).filter(|part| !part.is_empty());
        let (addresses, others): (BTreeSet<_>, BTreeSet<_>) = parts.partition(|part| is_plain_address(part));
        others.iter().for_each(|other| notes.tell(Topic::Address, format_args!("\"{other}\"")));
        let (person, _) = addresses.first()?.split_once('@')?;
        let to = Vec::from_iter(addresses.iter().copied()).join(",");
        let name = format!("{}-{:.8}", words(&format!("mail {person}")), hash(&to));
        self.0.insert(name.clone(), to);
        Some(name)
    }
}

/// Such an address needs no quotes in the report's commands.
fn is_plain_address(text: &str) -> bool {
    let is_plain =
        |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || "._+-".contains(c));
    text.split_once('@').is_some_and(|(person, domain)| is_plain(person) && is_plain(domain))
}
