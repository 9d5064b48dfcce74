//! The findings so far.

use std::collections::BTreeSet;

use jetjob_api::Finding;

/// Of one code. More would hide the others.
const MOST_LISTED: usize = 50;

#[derive(Default)]
pub struct Report {
    pub findings: Vec<Finding>,
    pub incomplete: BTreeSet<String>,
}

impl Report {
    pub fn add(&mut self, finding: Finding) {
        if self.has_room(&finding.code) {
            self.findings.push(finding);
        }
    }

    /// Notes it if not.
    pub fn has_room(&mut self, code: &str) -> bool {
        let has_room = self.findings.iter().filter(|finding| finding.code == code).count() < MOST_LISTED;
        self.incomplete.extend((!has_room).then(|| code.into()));
        has_room
    }
}
