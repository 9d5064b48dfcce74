//! Changes to one job.

use jetjob_admin_history::jobs::Saved;
use jetjob_api::{Difference, JobView, PauseRequest, RenameRequest, Role};
use jetjob_job::{FieldError, Job, ManagedBy, Pause};
use jetjob_protocol::JobKey;
use jetjob_protocol::limits::TEXT_BYTES;
use serde_json::{Map, Value, json};

use super::saving::{finished, replaces_another, still_paused};
use crate::failure::{Failure, Given, Result, wrong};
use crate::operations::{Changed, Operations};
use crate::precondition::Precondition;
use crate::upgrade::pause_in_format_1;

impl Operations {
    /// Also returns whether the job is new.
    pub async fn save_job(
        &self,
        key: &JobKey,
        fields: Given<Map<String, Value>>,
        condition: &Precondition,
    ) -> Result<(Changed<JobView>, bool)> {
        self.caller.need(key.app(), Role::Editor)?;
        self.save(key, condition, read_job(key, fields?).map_err(Failure::invalid)?, None).await
    }

    /// To restore a version, give `last`, the job as it last existed. It then stays paused or not, as it is or was.
    pub(super) async fn save(
        &self,
        key: &JobKey,
        condition: &Precondition,
        mut job: Job,
        last: Option<Saved>,
    ) -> Result<(Changed<JobView>, bool)> {
        let renamed_from = job.renamed_from.take();
        self.check_format(key, &job)?;
        self.update_links(vec![&mut job]).await?;
        let children = self.check_children(vec![(key.clone(), job.children.clone())]).await?.refuse_cycles()?;
        let rules = self.rules_for([&job]).await?;
        let edit = |old: &Saved| {
            self.caller.may_link(&job, old.job.as_ref())?;
            self.check_uses(&job, old.job.as_ref(), &rules)?;
            let Some(last) = &last else {
                self.check_schedule(&job, old.job.as_ref()).map_err(|error| Failure::invalid(vec![error]))?;
                return self.edited(old, Some(job.clone()), ManagedBy::Console);
            };
            let state = if old.job.is_some() { old } else { last };
            let job = Some(Job { paused: state.job.as_ref().is_some_and(|it| it.paused), ..job.clone() });
            Ok(Saved { pause: state.pause.clone(), ..self.edited(old, job, ManagedBy::Console)? })
        };
        let describe = |old: &Saved, new: &Saved| self.job_entry(last.as_ref().map(|_| "job.restore"), key, old, new);
        let (old, saved) = self.change_job((key, renamed_from.as_ref()), condition, edit, describe).await?;
        let notices = [
            still_paused(key, &saved),
            replaces_another(&old, &saved),
            self.check_schedule(&job, old.job.as_ref()).err().map(finished),
            self.calendar_warning(&job, &rules),
        ];
        let mut changed = self.confirmed(key, saved).await?;
        let view = &mut changed.value;
        view.warnings.extend(notices.into_iter().flatten());
        view.warnings.extend(children.warnings.into_iter().map(|(_, warning)| warning));
        view.warnings
            .extend(self.findings_on(vec![(key.clone(), view.job.clone())], Default::default()).await.concat());
        Ok((changed, old.job.is_none()))
    }

    /// Also moves it to another app.
    pub async fn rename_job(
        &self,
        key: &JobKey,
        request: Given<RenameRequest>,
        condition: &Precondition,
    ) -> Result<Changed<JobView>> {
        self.caller.need(key.app(), Role::Editor)?;
        let RenameRequest { to } = request?;
        self.caller.need(to.app(), Role::Editor)?;
        let Saved { id, job, .. } = self.existing(key).await?;
        let rules = self.rules_for(job.as_ref()).await?;
        let edit = |old: &Saved| match old.id == id {
            true => {
                let moved = old.job.clone().map(|job| Job { app: to.app().into(), name: to.name().into(), ..job });
                moved.iter().try_for_each(|job| self.may_use_pools(job, old.job.as_ref(), &rules))?;
                self.edited(old, moved, ManagedBy::Console)
            }
            false => Err(self.name_taken(&to, &to)),
        };
        let describe = |old: &Saved, new: &Saved| self.job_entry(None, &to, old, new);
        let (_, saved) = self.change_job((&to, Some(key)), condition, edit, describe).await?;
        let notice = still_paused(&to, &saved);
        let mut changed = self.confirmed(&to, saved).await?;
        changed.value.warnings.extend(notice);
        Ok(changed)
    }

    pub async fn delete_job(&self, key: &JobKey, condition: &Precondition) -> Result<Changed<()>> {
        self.caller.need(key.app(), Role::Editor)?;
        self.existing(key).await?;
        let describe = |old: &Saved, new: &Saved| self.job_entry(None, key, old, new);
        let (_, deleted) =
            self.change_job((key, None), condition, |old| self.edited(old, None, ManagedBy::Console), describe).await?;
        Ok(Changed { value: (), is_in_effect: self.confirm([(&deleted.id, deleted.revision)]).await })
    }

    pub async fn pause_job(
        &self,
        key: &JobKey,
        request: Given<PauseRequest>,
        condition: &Precondition,
    ) -> Result<Changed<JobView>> {
        self.caller.need(key.app(), Role::Operator)?;
        let note = request?.note.filter(|note| !note.trim().is_empty());
        if note.as_ref().is_some_and(|note| note.len() > TEXT_BYTES) {
            return Err(Failure::field("note", format!("has at most {TEXT_BYTES} bytes")));
        }
        let pause = Pause { by: self.caller.name.clone(), at: self.clock.now().wall, note, also_in_definition: false };
        let edit = |old: &Saved| match self.store.level() {
            1 => pause_in_format_1(old),
            _ => Saved { pause: old.pause.clone().or(Some(pause.clone())), ..old.clone() },
        };
        self.switch(key, condition, ("job.pause", pause.note.as_deref()), edit).await
    }

    pub async fn resume_job(&self, key: &JobKey, condition: &Precondition) -> Result<Changed<JobView>> {
        self.caller.need(key.app(), Role::Operator)?;
        let edit =
            |old: &Saved| Saved { pause: None, ..old.with(old.job.clone().map(|job| Job { paused: false, ..job })) };
        self.switch(key, condition, ("job.resume", None), edit).await
    }

    async fn switch(
        &self,
        key: &JobKey,
        condition: &Precondition,
        (action, note): (&str, Option<&str>),
        edit: impl Fn(&Saved) -> Saved,
    ) -> Result<Changed<JobView>> {
        self.keep_edits(&self.existing(key).await?.id).await;
        let describe = |old: &Saved, new: &Saved| {
            let mut entry = self.job_entry(Some(action), key, old, new)?;
            entry.differences.extend(Difference::between(&(), &json!({"note": note})));
            Some(entry)
        };
        let (_, saved) = self.change_job((key, None), condition, |old| Ok(edit(old)), describe).await?;
        self.confirmed(key, saved).await
    }

    async fn confirmed(&self, key: &JobKey, saved: Saved) -> Result<Changed<JobView>> {
        if saved.job.is_none() {
            return Err(self.no_such_job(key).await);
        }
        let is_in_effect = self.confirm([(&saved.id, saved.revision)]).await;
        Ok(Changed { value: self.job_views(vec![saved]).await.remove(0), is_in_effect })
    }
}

/// The path names the job. The body need not, but must agree if it does.
fn read_job(key: &JobKey, mut fields: Map<String, Value>) -> Result<Job, Vec<FieldError>> {
    let mut errors = Vec::new();
    for (field, in_path) in [("app", key.app()), ("name", key.name())] {
        match fields.iter_mut().find(|(name, _)| name.eq_ignore_ascii_case(field)) {
            Some((_, value)) if value.is_null() => *value = in_path.into(),
            Some((_, Value::String(given))) if given != in_path => {
                errors.push(wrong(field, format!("differs from the path, which says {in_path}")));
            }
            Some(_) => {}
            None => drop(fields.insert(field.into(), in_path.into())),
        }
    }
    match Job::from_value(&fields.into()) {
        Ok(job) if errors.is_empty() => Ok(job),
        read => Err([errors, read.err().unwrap_or_default()].concat()),
    }
}
