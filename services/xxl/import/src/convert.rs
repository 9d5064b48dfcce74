//! Converts all of the tables.

use std::collections::BTreeMap;

use jetjob_protocol::{JobKey, Timestamp};
use jetjob_schedule::Tz;

use crate::channels::Channels;
use crate::fire_times::{self, FireTimes};
use crate::folder::Folder;
use crate::job::{self, Imported};
use crate::names::job_name;
use crate::notes::{Notes, Topic};
use crate::schedule::Clock;
use crate::tables::Tables;
use crate::{apps, children};

pub struct Import {
    /// By their ID in XXL-JOB.
    pub(crate) jobs: BTreeMap<i64, Imported>,
    pub(crate) channels: Channels,
    pub(crate) notes: Notes,
    pub(crate) fire_times: FireTimes,
    pub(crate) tables: Tables,
    /// Running jobs arrive in shadow, and not paused.
    pub(crate) is_shadow: bool,
}

impl Import {
    /// A job that is in `folder` already keeps the name that it has there.
    pub fn new(tables: Tables, zone: Tz, folder: &Folder, is_shadow: bool) -> Self {
        let clock = Clock::new(zone, Timestamp::now(), is_shadow);
        let (mut jobs, mut channels, mut notes) = (BTreeMap::new(), Channels::default(), Notes::default());
        let apps = apps::convert(&tables, &mut notes);
        for (&id, row) in &tables.jobs {
            // Held apart, so that a job that is left out is in the report only once.
            let mut own_notes = Notes::default();
            let mut convert = || {
                let group = row.number("job_group");
                let app = apps.get(&group).ok_or(format!("its group, {group}, does not exist"))?;
                let name = folder.files.get(&id).map_or_else(|| job_name(id, row), |file| file.key.name().into());
                let key = JobKey::new(app, &name).map_err(|cause| cause.to_string())?;
                let mut about = own_notes.about(&key);
                let mut job = job::convert(&key, row, &clock, &mut about)?;
                job.alerts = channels.name_for(row.text("alarm_email"), &mut about).map(|name| vec![name.into()]);
                Ok::<_, String>(Imported { key, job, was_running: row.is_running() })
            };
            match convert() {
                Ok(imported) => {
                    jobs.insert(id, imported);
                    notes.append(own_notes);
                }
                Err(cause) => {
                    let state = if row.is_running() { "running" } else { "stopped" };
                    notes.add(Topic::LeftOut, format!("job {id}, \"{}\" ({state}): {cause}", row.title()));
                }
            }
        }
        children::link(&mut jobs, &tables, &mut notes);
        apps::note_the_rest(&tables, &apps, &mut notes);
        Self { fire_times: fire_times::compare(&jobs, &tables, zone), jobs, channels, notes, tables, is_shadow }
    }

    pub fn summary(&self) -> [String; 2] {
        let running = self.jobs.values().filter(|job| job.was_running).count();
        let (imported, all) = (self.jobs.len(), self.tables.jobs.len());
        let jobs = format!("{imported} of {all} jobs imported, of which {running} were running");
        [jobs, self.fire_times.verdict.clone()]
    }

    /// What should not wait for the report to be read.
    pub fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::from_iter(self.tables.doubts.iter().map(ToString::to_string));
        for (topic, what) in
            [(Topic::LeftOut, "left out"), (Topic::NoSchedule, "no schedule for"), (Topic::Slip, "check")]
        {
            warnings.extend(self.notes.0.get(&topic).into_iter().flatten().map(|line| format!("{what} {line}")));
        }
        warnings.extend_from_slice(&self.fire_times.differences);
        warnings
    }
}
