//! Links jobs to their children.

use std::collections::{BTreeMap, BTreeSet};

use jetjob_job::Route;
use jetjob_protocol::limits::CHILDREN;

use crate::job::Imported;
use crate::notes::{Notes, Topic};
use crate::tables::Tables;

/// Goes in order of ID, so that a cycle always loses the same link.
pub fn link(jobs: &mut BTreeMap<i64, Imported>, tables: &Tables, notes: &mut Notes) {
    let mut links: BTreeMap<i64, Vec<i64>> = BTreeMap::new();
    for (&id, parent) in jobs.iter() {
        let mut notes = notes.about(&parent.key);
        let mut kept = Vec::new();
        for text in tables.jobs[&id].text("child_jobid").split(',').map(str::trim).filter(|text| !text.is_empty()) {
            match text.parse().ok().and_then(|id: i64| jobs.get_key_value(&id)) {
                None => notes.tell(Topic::Child, format_args!("no job with the ID \"{text}\" was imported")),
                Some((child_id, child)) if kept.contains(child_id) => {
                    notes.tell(Topic::Child, format_args!("{} is listed again", child.key));
                }
                Some((_, child)) if kept.len() == CHILDREN => {
                    notes.tell(Topic::Child, format_args!("{} is past the limit of {CHILDREN}", child.key));
                }
                Some((&child_id, child)) if leads_to(&links, child_id, id) => {
                    notes.tell(Topic::Cycle, format_args!("no longer starts {}", child.key));
                }
                Some((&child_id, child)) => {
                    kept.push(child_id);
                    if child.key.app() != parent.key.app() {
                        notes.tell(Topic::ChildElsewhere, format_args!("starts {}", child.key));
                    }
                }
            }
        }
        notes.list_if(!kept.is_empty() && parent.job.route() == Route::ShardingBroadcast, Topic::BroadcastChildren);
        links.insert(id, kept);
    }
    for (id, children) in links {
        let children = children.iter().map(|child| jobs[child].key.clone()).collect();
        jobs.entry(id).and_modify(|parent| parent.job.children = children);
    }
}

fn leads_to(links: &BTreeMap<i64, Vec<i64>>, from: i64, to: i64) -> bool {
    let (mut seen, mut ahead) = (BTreeSet::new(), vec![from]);
    while let Some(id) = ahead.pop() {
        if seen.insert(id) {
            ahead.extend(links.get(&id).into_iter().flatten());
        }
    }
    seen.contains(&to)
}
