//! The jobs with which a new `jetjob dev` starts.

use crate::job_files::Batch;

pub const APP: &str = "demo";

macro_rules! examples {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../../docs/examples/", $name)))),*]
    };
}

pub fn batch() -> Batch {
    let mut batch = Batch::default();
    for (name, text) in examples!("hello.yaml", "disk-space.yaml", "report.yaml", "flaky.yaml", "month-end.yaml") {
        batch.add_file(name, Ok(text.as_bytes()));
    }
    batch
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_documented_example_is_valid_and_loaded() {
        let mut documented = Batch::default();
        documented.add_path(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/examples").as_ref());
        assert!(documented.mistakes.is_empty(), "{:?}", documented.mistakes);
        let keys =
            |batch: Batch| batch.jobs.into_iter().map(|entry| entry.key).collect::<std::collections::BTreeSet<_>>();
        let loaded = keys(batch());
        assert!(loaded.iter().all(|key| key.app() == APP));
        assert_eq!(loaded, keys(documented));
    }
}
