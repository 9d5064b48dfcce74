//! Finds trouble before a customer does, each finding with its cause and cure.

mod apps;
mod channels;
mod cluster;
mod health;
mod isolation;
pub mod jobs;
mod versions;

use std::collections::BTreeSet;

use jetjob_api::{Diagnosis, Finding};
use jetjob_messages::Lang;

use crate::api::Backend;
use crate::index::IndexError;

/// Of one code. More would hide the others.
const MOST_LISTED: usize = 50;

#[derive(Default)]
struct Report {
    findings: Vec<Finding>,
    incomplete: BTreeSet<String>,
}

impl Report {
    fn add(&mut self, finding: Finding) {
        if self.has_room(&finding.code) {
            self.findings.push(finding);
        }
    }

    /// Notes it if not.
    fn has_room(&mut self, code: &str) -> bool {
        let has_room = self.findings.iter().filter(|finding| finding.code == code).count() < MOST_LISTED;
        self.incomplete.extend((!has_room).then(|| code.into()));
        has_room
    }
}

/// Of the apps that the caller sees, or of one of them, and of the cluster.
pub async fn diagnose(backend: &Backend, only: Option<&str>, lang: Lang) -> Result<Diagnosis, IndexError> {
    let mut report = Report::default();
    // With NATS away, every app would seem to have lost its executors.
    if cluster::check(backend, lang, &mut report).await {
        versions::check(&backend.node, lang, &mut report);
        isolation::check(backend, only, lang, &mut report);
        apps::check(backend, only, lang, &mut report).await?;
    }
    let Report { mut findings, incomplete } = report;
    findings.sort_by_key(|finding| finding.severity);
    Ok(Diagnosis {
        findings,
        incomplete: incomplete.into_iter().collect(),
        zone_data: jetjob_schedule::ZONE_DATA.into(),
    })
}
