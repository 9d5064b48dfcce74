//! Finds trouble before a customer does, each finding with its cause and cure.

pub mod apps;
mod channels;
mod cluster;
mod declared;
mod diamonds;
mod isolation;
mod limits;
mod report;
mod rules;
pub mod runs;
mod versions;

use jetjob_admin_control::{Operations, Result};
use jetjob_admin_history::IndexError;
use jetjob_api::Diagnosis;
use jetjob_messages::Lang;

use self::report::Report;

/// Of the apps that the caller sees, or of one of them, and of the cluster.
pub async fn diagnose(operations: &Operations, only: Option<&str>, lang: Lang) -> Result<Diagnosis> {
    operations.caller.scope(only.map(String::from))?;
    let mut report = Report::default();
    limits::check_refusals(operations, lang, &mut report);
    // With NATS away, every app would seem to have lost its executors.
    if cluster::check(operations, lang, &mut report).await {
        limits::check(operations, lang, &mut report).await?;
        versions::check(operations, lang, &mut report);
        isolation::check(operations, only, lang, &mut report);
        declared::check(operations, only, lang, &mut report).await?;
        rules::check(operations, only, lang, &mut report).await?;
        match apps::check(operations, only, lang, &mut report).await {
            Err(IndexError::Absent(slice)) => cluster::tell_of_absence(slice, lang, &mut report),
            checked => checked?,
        }
    }
    let Report { mut findings, incomplete } = report;
    findings.sort_by_key(|finding| finding.severity);
    Ok(Diagnosis {
        findings,
        incomplete: incomplete.into_iter().collect(),
        zone_data: jetjob_schedule::ZONE_DATA.into(),
    })
}
