//! Finds a job by its name, and gives it another.
//!
//! A job stays under the key of its first name, so a rename is one write and loses nothing. Each later name is held by
//! an alias, which is written before it.

use http::StatusCode;
use jetjob_admin_history::jobs::{self, Saved, change_of};
use jetjob_admin_history::{Freshness, Source};
use jetjob_api::{Change, Role};
use jetjob_format::DecodeError;
use jetjob_jetstream::subjects::JOBS_BUCKET;
use jetjob_jetstream::to_json;
use jetjob_job::{Alias, Job, Pause};
use jetjob_protocol::JobKey;

use crate::contention::unwritten;
use crate::failure::{Failure, Result};
use crate::operations::{Control, Operations};

impl Control {
    /// From the bucket's leader. A foreign value counts as no job, so that saving replaces it.
    pub async fn saved(&self, name: &JobKey) -> Result<Saved> {
        let (mut id, mut found) = (name.clone(), self.store.get(JOBS_BUCKET, &name.dotted()).await?);
        if let Some(of) = found.as_ref().and_then(|found| Alias::read(&found.payload))
            && let Some(stored) = self.store.get(JOBS_BUCKET, &of.dotted()).await?
        {
            (id, found) = (of, Some(stored));
        }
        let Some(found) = found else { return Ok(Saved::new(id, 0, None, self.index.names())) };
        let stored = match jobs::parse(&id, &found.payload) {
            Err(DecodeError::Foreign(_)) => None,
            read => read.map_err(|cause| found.unreadable(cause))?,
        };
        let saved = Saved::new(id, found.sequence, stored, self.index.names());
        let present = match saved.name() {
            None if found.payload.is_empty() => {
                let last = self.read_versions(&saved.id).await?.into_iter().rev().find_map(|version| version.job);
                last.map(|job| job.name_for(&saved.id))
            }
            name => name,
        };
        Ok(saved.seen_as(name, present.unwrap_or_else(|| name.clone())))
    }
}

impl Operations {
    /// What a job that is saved as `name` replaces: `own`, which has that name, or else the job that it renames.
    pub(super) async fn starting_point(
        &self,
        name: &JobKey,
        own: Saved,
        renamed_from: Option<&JobKey>,
        needed: Role,
    ) -> Result<Saved> {
        if let Some(from) = renamed_from.filter(|_| own.job.is_none()) {
            self.caller.need(from.app(), needed)?;
            let mut source = self.saved(from).await?;
            if let Some(present) = &source.renamed_to {
                source = self.saved(present).await?;
            }
            if let Some(present) = source.name() {
                self.caller.need(present.app(), needed)?;
                self.need_level(2, "renaming a job")?;
                self.check_name_is_for(&source.id, name, &own).await?;
                return Ok(Saved {
                    pause: source.pause.clone().or_else(|| self.pause_left_behind(&present, name)),
                    ..source
                });
            }
        }
        match &own.renamed_to {
            Some(present) => Err(self.name_taken(name, present)),
            None => Ok(own),
        }
    }

    /// A job that leaves a paused app must not start to fire unasked.
    fn pause_left_behind(&self, from: &JobKey, to: &JobKey) -> Option<Pause> {
        let [was_paused, is_paused] = [from, to].map(|name| self.scheduler.meta.is_paused(name.app()));
        let (by, note) = (self.caller.name.clone(), Some(format!("moved out of the paused app {}", from.app())));
        (was_paused && !is_paused).then(|| Pause { by, at: self.clock.now().wall, note, also_in_definition: false })
    }

    /// `holder` is what the bucket has for the name.
    async fn check_name_is_for(&self, id: &JobKey, name: &JobKey, holder: &Saved) -> Result<()> {
        if holder.id == *id {
            return Ok(());
        } else if holder.revision > 0 {
            return Err(self.name_taken(name, holder.renamed_to.as_ref().unwrap_or(name)));
        } else if self.index.catch_up(Source::Jobs).await? == Freshness::Behind {
            return Err(Failure::unavailable("nothing was renamed: this admin's index is behind"));
        }
        // Such a link leads to the name's own key, and so would never reach the job.
        let child = name.clone();
        let Some(parent) = self.index.ask(move |database| jobs::parents(database, &child, 1)).await?.pop() else {
            return Ok(());
        };
        let parent = if self.caller.sees(parent.app()) { parent.as_str() } else { "a job of another app" };
        let detail = format!("{parent} has {name} as a child, which does not exist; take it out of its children first");
        Err(Failure::new(StatusCode::CONFLICT, "name_taken", detail))
    }

    pub(super) fn name_taken(&self, name: &JobKey, present: &JobKey) -> Failure {
        let detail = match present {
            _ if present == name => format!("there is a job {name} already, or a deleted one whose history is kept"),
            _ if self.caller.sees(present.app()) => format!(
                "{name} was renamed to {present}, which keeps that name for its history and idempotency keys; \
                 save it as {present}, or choose another name"
            ),
            _ => format!("the name {name} is kept by a job that has moved to another app; choose another"),
        };
        Failure::new(StatusCode::CONFLICT, "name_taken", detail)
    }

    /// Call it before a change is written, in case that is a rename.
    pub(super) async fn claim_name(&self, old: &Saved, new: &Saved) -> Result<()> {
        let Some(name) = new.name().filter(|_| change_of(old, new) == Change::Renamed) else { return Ok(()) };
        let holder = self.saved(&name).await?;
        self.check_name_is_for(&old.id, &name, &holder).await?;
        if holder.id != old.id {
            let alias = Some(to_json(&Alias { format: 2, alias_of: old.id.clone() }));
            let written = self.store.put(JOBS_BUCKET, &name.dotted(), alias, Some(holder.revision)).await;
            written.map_err(|cause| unwritten(&name, cause))?;
        }
        // A parent that is saved next may use the name.
        match self.index.catch_up(Source::Jobs).await? {
            Freshness::Current => Ok(()),
            Freshness::Behind => Err(Failure::unavailable("nothing was renamed: this admin's index is behind")),
        }
    }

    /// Rights and cycles go by present names, so another job's earlier name must not get round them.
    pub(super) async fn update_links(&self, mut jobs: Vec<&mut Job>) -> Result<()> {
        jobs.retain(|job| !job.children.is_empty() || !job.needs.is_empty());
        if !jobs.is_empty() {
            self.index.catch_up(Source::Jobs).await?;
        }
        for job in jobs {
            job.links_mut().for_each(|link| *link = self.index.names().present(link));
            for links in [&mut job.children, &mut job.needs] {
                let mut seen = rustc_hash::FxHashSet::default();
                links.retain(|link| seen.insert(link.clone()));
            }
        }
        Ok(())
    }
}
