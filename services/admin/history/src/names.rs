//! The names of renamed jobs. A job's identity is the name that it had first, and all that is stored goes by that.
//!
//! A job keeps every name that it has had, so a name never leads to another job.

use std::sync::Arc;

use jetjob_protocol::JobKey;
use parking_lot::RwLock;
use rusqlite::Connection;
use rustc_hash::FxHashMap;

/// A copy of the table `names`, which any thread can read.
#[derive(Clone, Debug, Default)]
pub struct Names(Arc<RwLock<Maps>>);

#[derive(Debug, Default)]
struct Maps {
    ids: FxHashMap<JobKey, JobKey>,
    present: FxHashMap<JobKey, JobKey>,
}

impl Names {
    pub fn id_of(&self, name: &JobKey) -> JobKey {
        self.0.read().ids.get(name).unwrap_or(name).clone()
    }

    pub fn name_of(&self, id: &JobKey) -> JobKey {
        self.0.read().present.get(id).unwrap_or(id).clone()
    }

    /// The present name of the job that has or had this one.
    pub fn present(&self, name: &JobKey) -> JobKey {
        self.name_of(&self.id_of(name))
    }

    /// Every name that the job has had.
    pub fn all_of(&self, id: &JobKey) -> Vec<JobKey> {
        let later = self.aliases().into_iter().filter(|(_, of)| of == id).map(|(name, _)| name);
        std::iter::once(id.clone()).chain(later).collect()
    }

    /// Each name with its job's identity.
    pub fn aliases(&self) -> Vec<(JobKey, JobKey)> {
        self.0.read().ids.iter().map(|(name, id)| (name.clone(), id.clone())).collect()
    }

    /// Each identity with its present name.
    pub(crate) fn renamed(&self) -> Vec<(JobKey, JobKey)> {
        self.0.read().present.iter().map(|(id, name)| (id.clone(), name.clone())).collect()
    }

    pub(crate) fn load(&self, sql: &Connection) -> anyhow::Result<()> {
        let mut maps = Maps::default();
        for row in sql.prepare("SELECT name, id, is_present FROM names")?.query_map([], |row| row.try_into())? {
            let (name, id, is_present): (String, String, bool) = row?;
            let (name, id): (JobKey, JobKey) = (name.parse()?, id.parse()?);
            maps.present.extend(is_present.then(|| (id.clone(), name.clone())));
            maps.ids.insert(name, id);
        }
        *self.0.write() = maps;
        Ok(())
    }

    pub(crate) fn add_alias(&self, sql: &Connection, name: &JobKey, id: &JobKey) -> anyhow::Result<()> {
        sql.prepare_cached("REPLACE INTO names VALUES (?, ?, FALSE)")?.execute((name.as_str(), id.as_str()))?;
        self.0.write().ids.insert(name.clone(), id.clone());
        Ok(())
    }

    pub(crate) fn remove_alias(&self, sql: &Connection, name: &JobKey) -> anyhow::Result<()> {
        if self.id_of(name) != *name {
            sql.prepare_cached("DELETE FROM names WHERE name = ?")?.execute([name.as_str()])?;
            self.load(sql)?;
        }
        Ok(())
    }

    pub(crate) fn rename(&self, sql: &Connection, id: &JobKey, name: &JobKey) -> anyhow::Result<()> {
        let mut unmark = sql.prepare_cached("UPDATE names SET is_present = FALSE WHERE name = ?")?;
        unmark.execute([self.name_of(id).as_str()])?;
        let mut maps = self.0.write();
        maps.present.remove(id);
        if name != id {
            sql.prepare_cached("REPLACE INTO names VALUES (?, ?, TRUE)")?.execute((name.as_str(), id.as_str()))?;
            maps.ids.insert(name.clone(), id.clone());
            maps.present.insert(id.clone(), name.clone());
        }
        Ok(())
    }
}
