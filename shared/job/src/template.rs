//! A job's definition without its name, params and description. Where there are very many jobs, most differ only in these.

use std::hash::BuildHasher;
use std::sync::Arc;

use jetjob_protocol::JobKey;
use rustc_hash::FxBuildHasher;
use smol_str::SmolStr;

use crate::Job;
use crate::shared::Shared;

impl Job {
    /// Its template, which all jobs that have the same one share, and its params. A name that is not its identity stays.
    pub fn into_template(mut self, id: &JobKey) -> (Arc<Self>, SmolStr) {
        static TEMPLATES: Shared<u64, Job> = Shared::new();
        if self.name_for(id) == *id {
            self.name = SmolStr::default();
        }
        self.description = String::new();
        let params = std::mem::take(&mut self.params).into();
        let hash = FxBuildHasher.hash_one(serde_json::to_vec(&self).expect("a job is plain data"));
        (TEMPLATES.get(&hash).filter(|known| **known == self).unwrap_or_else(|| TEMPLATES.add(hash, self)), params)
    }

    /// The job that this template was made from, but for its description.
    pub fn filled_in(&self, id: &JobKey, params: &str) -> Self {
        let name = if self.name.is_empty() { id.name().into() } else { self.name.clone() };
        Self { name, params: params.into(), ..self.clone() }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn jobs_share_a_template_only_if_all_their_settings_agree() {
        let split = |id: &str, job| {
            let (id, job): (JobKey, _) = (id.parse().unwrap(), Job::from_value(&job).unwrap());
            let (template, params) = job.clone().into_template(&id);
            assert_eq!(template.name_for(&id), job.key().unwrap());
            assert_eq!(template.filled_in(&id, &params), Job { description: String::new(), ..job });
            template
        };
        let first = split("a/x", json!({"app": "a", "name": "x", "handler": "h", "params": "1", "description": "X"}));
        assert!(Arc::ptr_eq(&first, &split("a/y", json!({"app": "a", "name": "y", "handler": "h", "params": "2"}))));
        assert_ne!(first, split("a/y", json!({"app": "a", "name": "y", "handler": "h", "retries": 1})));
        assert_ne!(first, split("a/y", json!({"app": "a", "name": "renamed", "handler": "h"})));
        assert_ne!(first, split("b/x", json!({"app": "a", "name": "x", "handler": "h"})));
    }
}
