//! A partition's jobs, by identity. They lie side by side in memory, and each keeps its place.

use std::fmt;
use std::hash::BuildHasher;
use std::ops::Index;

use hashbrown::HashTable;
use jetjob_job::Job;
use jetjob_protocol::JobKey;
use rustc_hash::FxBuildHasher;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use slab::Slab;

use super::job::JobState;

#[derive(Clone, Debug, Default)]
pub struct Jobs {
    places: HashTable<u32>,
    entries: Slab<(JobKey, JobState)>,
}

impl Jobs {
    pub(crate) fn count(&self) -> u32 {
        self.entries.len() as u32
    }

    pub(crate) fn place_of(&self, key: &JobKey) -> Option<u32> {
        self.places.find(FxBuildHasher.hash_one(key), |place| self.key_at(*place) == key).copied()
    }

    pub(crate) fn key_at(&self, place: u32) -> &JobKey {
        &self.entries[place as usize].0
    }

    pub fn get(&self, key: &JobKey) -> Option<&JobState> {
        self.place_of(key).map(|place| &self.entries[place as usize].1)
    }

    pub(crate) fn get_mut(&mut self, key: &JobKey) -> Option<&mut JobState> {
        self.place_of(key).map(|place| &mut self.entries[place as usize].1)
    }

    pub(super) fn get_or_add(&mut self, key: &JobKey, make: impl FnOnce() -> JobState) -> &mut JobState {
        let place = self.place_of(key).unwrap_or_else(|| {
            let place = self.entries.insert((key.clone(), make())) as u32;
            let hash_at = |place: &u32| FxBuildHasher.hash_one(&self.entries[*place as usize].0);
            self.places.insert_unique(FxBuildHasher.hash_one(key), place, hash_at);
            place
        });
        &mut self.entries[place as usize].1
    }

    pub(super) fn remove(&mut self, key: &JobKey) {
        let is_it = |place: &u32| self.entries[*place as usize].0 == *key;
        if let Ok(found) = self.places.find_entry(FxBuildHasher.hash_one(key), is_it) {
            self.entries.remove(found.remove().0 as usize);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&JobKey, &JobState)> {
        self.entries.iter().map(|(_, (key, job))| (key, job))
    }

    pub fn values(&self) -> impl Iterator<Item = &JobState> {
        self.iter().map(|(_, job)| job)
    }

    pub(super) fn values_mut(&mut self) -> impl Iterator<Item = &mut JobState> {
        self.entries.iter_mut().map(|(_, (_, job))| job)
    }
}

impl Index<&JobKey> for Jobs {
    type Output = JobState;

    fn index(&self, key: &JobKey) -> &JobState {
        self.get(key).expect("the job is known")
    }
}

/// Their places do not count.
impl PartialEq for Jobs {
    fn eq(&self, other: &Self) -> bool {
        self.count() == other.count() && self.iter().all(|(key, job)| other.get(key) == Some(job))
    }
}

/// A snapshot has each job's own definition, and no templates.
impl Serialize for Jobs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Stored<'a> {
            spec: Option<Job>,
            #[serde(flatten)]
            rest: &'a JobState,
        }
        serializer.collect_map(self.iter().map(|(key, rest)| (key, Stored { spec: rest.definition(key), rest })))
    }
}

impl<'de> Deserialize<'de> for Jobs {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Jobs {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("jobs by identity")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut stored: A) -> Result<Self, A::Error> {
        while let Some((key, mut job)) = stored.next_entry::<JobKey, JobState>()? {
            let definition = job.spec.take();
            job.define(&key, definition);
            self.get_or_add(&key, || job);
        }
        Ok(self)
    }
}
