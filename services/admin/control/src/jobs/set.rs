//! A set of jobs, as a plan or an apply is given it.

use std::collections::BTreeSet;

use jetjob_api::ApplyRequest;
use jetjob_job::{FieldError, Job, RuleKind};
use jetjob_protocol::{JobKey, check_name};
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::failure::{Failure, Given, MOST_ERRORS, Result, wrong};
use crate::rules::edits::Draft;

pub struct JobSet {
    pub(super) jobs: Vec<(JobKey, Job)>,
    /// The apps whose other jobs are to be deleted.
    pub(super) prune: BTreeSet<String>,
    pub(super) rules: Vec<Draft>,
}

impl JobSet {
    /// Takes one value at a time, since all of them together could fill the memory.
    pub fn read(values: impl Iterator<Item = Given<Value>>, rest: ApplyRequest) -> Result<Self> {
        let ApplyRequest { prune, calendars, pools, blackouts, .. } = rest;
        prune.iter().try_for_each(|app| check_name(app).map_err(|cause| Failure::field("prune", cause)))?;
        let (mut jobs, mut errors, mut positions) = (Vec::new(), Vec::new(), FxHashMap::default());
        for (position, value) in values.enumerate() {
            let read = Job::from_value(&value?).and_then(|job| {
                let key = job.key().map_err(|cause| vec![wrong("name", cause)])?;
                match *positions.entry(key.clone()).or_insert(position) {
                    first if first == position => Ok((key, job)),
                    first => Err(vec![wrong("name", format!("{key} is given twice, first as jobs[{first}]"))]),
                }
            });
            match read {
                Ok(job) => jobs.push(job),
                Err(_) if errors.len() >= MOST_ERRORS => break,
                Err(its) => errors.extend(its.into_iter().map(|error| within(position, error))),
            }
        }
        let mut rules = Vec::new();
        for (kind, named) in RuleKind::ALL.into_iter().zip([calendars, pools, blackouts]) {
            for (name, value) in named {
                let checked = check_name(&name).map_err(|cause| vec![wrong("", cause)]);
                match checked.and_then(|()| Draft::read(kind, &name, &value)) {
                    Ok(draft) => rules.push(draft),
                    Err(its) => errors.extend(its.into_iter().map(|error| Draft::within(kind, &name, error))),
                }
            }
        }
        if errors.is_empty() {
            Ok(Self { jobs, rules, prune: prune.into_iter().collect() })
        } else {
            Err(Failure::invalid(errors))
        }
    }
}

pub fn within(position: usize, FieldError { field, message }: FieldError) -> FieldError {
    let field = if field == "job" { format!("jobs[{position}]") } else { format!("jobs[{position}].{field}") };
    FieldError { field, message }
}
