//! Jobs as the API shows them.

use std::collections::BTreeMap;

use futures_util::future::join_all;
use jetjob_admin_history::jobs::{self, Saved, Selection};
use jetjob_admin_history::{Record, Source, Words};
use jetjob_api::{JobState, JobView, Page, RecentRun, Role};
use jetjob_job::StoredJob;
use jetjob_protocol::JobKey;

use crate::failure::{Failure, Result};
use crate::operations::Operations;
use crate::warnings::Warner;

const MOST_RECENT: usize = 20;

pub struct JobFilter {
    pub app: Option<String>,
    pub words: Words,
    pub tag: Option<String>,
    pub paused: Option<bool>,
    /// How many of each job's latest runs to add.
    pub recent: usize,
    pub after: Option<JobKey>,
    pub limit: usize,
}

impl Operations {
    pub async fn jobs(
        &self,
        JobFilter { app, words, tag, paused, recent, after, limit }: JobFilter,
    ) -> Result<Page<JobView>> {
        let selection = Selection { apps: self.caller.scope(app)?, words, tag, paused };
        if recent > MOST_RECENT {
            return Err(Failure::parameter("recent", format!("is at most {MOST_RECENT}")));
        }
        self.index.catch_up(Source::Jobs).await?;
        let (jobs, has_more) = self.index.ask(move |it| jobs::page(it, &selection, after.as_ref(), limit)).await?;
        let next_cursor = jobs.last().filter(|_| has_more).map(|(key, _)| key.dotted());
        let mut items = self.job_views(jobs.into_iter().map(|(_, saved)| saved).collect()).await;
        if recent > 0 {
            self.add_recent(&mut items, recent).await?;
        }
        Ok(Page { items, next_cursor })
    }

    pub async fn job(&self, key: &JobKey) -> Result<JobView> {
        self.caller.need(key.app(), Role::Viewer)?;
        // Its children are shown by their present names.
        let _ = self.index.catch_up(Source::Jobs).await;
        Ok(self.job_views(vec![self.existing(key).await?]).await.remove(0))
    }

    async fn add_recent(&self, views: &mut [JobView], count: usize) -> Result<()> {
        self.index.catch_up(Source::Journal).await?;
        let states = views.iter_mut().filter_map(|view| view.job.key().ok().zip(view.state.as_mut()));
        let (keys, states): (Vec<_>, Vec<_>) = states.unzip();
        for (state, records) in states.into_iter().zip(self.index.latest_runs(&keys, count, true).await?) {
            let show = |record: &Record| {
                let head = record.head();
                RecentRun { id: head.id, status: head.status, code: record.code(), created_at: head.created_at }
            };
            state.recent = records.iter().map(show).collect();
        }
        Ok(())
    }

    pub(super) async fn job_views(&self, jobs: Vec<Saved>) -> Vec<JobView> {
        let roster = self.scheduler.heartbeats.roster();
        let mut warner = Warner::new(&roster, &self.caller);
        let mut asked = BTreeMap::<u16, (Vec<usize>, Vec<JobKey>)>::new();
        let (mut views, mut pending) = (Vec::with_capacity(jobs.len()), Vec::new());
        for saved in jobs {
            let Some(StoredJob { job, pause, .. }) = saved.in_effect() else { continue };
            pending.push(self.scheduler.tasks.known().pending(&saved.id));
            asked.entry(self.cluster.partition_of(&saved.id)).or_default().extend([(views.len(), saved.id)]);
            let warnings = Vec::from_iter(warner.about(&job));
            views.push(JobView {
                job: job.explicit(),
                revision: saved.revision,
                pause,
                managed_by: saved.managed_by,
                state: None,
                warnings,
            });
        }
        let answers = asked.into_iter().map(|(partition, (places, keys))| async move {
            let inspection = self.scheduler.owners.inspect(partition, keys, Vec::new()).await;
            places.into_iter().zip(inspection.map(|inspection| inspection.jobs).unwrap_or_default())
        });
        for (place, state) in join_all(answers).await.into_iter().flatten() {
            views[place].state = state.map(|state| JobState { pending_tasks: pending[place], ..state });
        }
        views.iter_mut().flat_map(|view| &mut view.state).for_each(|state| state.localise(self.lang));
        views
    }
}
