//! Saves and deletes calendars, pools and blackouts.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use http::StatusCode;
use jetjob_admin_history::{Freshness, Source, uses};
use jetjob_api::{Change, Difference, EVERY_APP, Named, Role, RuleChange};
use jetjob_job::{Blackout, FieldError, Pool, RuleKind};
use jetjob_messages::{Lang, some_of};
use jetjob_protocol::JobKey;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::failure::{Failure, Given, Result};
use crate::operations::{Changed, Operations};
use crate::precondition::Precondition;

/// Every partition keeps every calendar, so those are fewer.
const MOST: [usize; 3] = [200, 1000, 1000];
const MOST_DIFFERENCES: usize = 2000;

/// A rule in its regular form, on its way to being saved.
pub struct Draft {
    pub kind: RuleKind,
    pub name: String,
    pub rule: Value,
}

impl Draft {
    pub fn read(kind: RuleKind, name: &str, value: &Value) -> Result<Self, Vec<FieldError>> {
        Ok(Self { kind, name: name.into(), rule: kind.read(value)? })
    }

    /// Names a field as a job file has it.
    pub fn within(kind: RuleKind, name: &str, FieldError { field, message }: FieldError) -> FieldError {
        FieldError { field: format!("{}.{name}.{field}", kind.plural()).trim_end_matches('.').into(), message }
    }
}

/// `None` for any other kind.
pub(super) fn blackout_of(kind: RuleKind, rule: &Value) -> Option<Blackout> {
    Blackout::deserialize(rule).ok().filter(|_| kind == RuleKind::Blackout)
}

pub(super) fn is_given(pool: &Pool, app: &str) -> bool {
    pool.apps.iter().any(|given| given == app || given == EVERY_APP)
}

/// A calendar that changes differs day by day.
fn differences(old: Option<&Value>, new: Option<&Value>) -> Vec<Difference> {
    let mut sides = [old, new].map(|rule| rule.cloned().unwrap_or_default());
    for fields in sides.iter_mut().filter_map(Value::as_object_mut) {
        if old.and(new).is_none() {
            fields.remove("names");
            continue;
        }
        for (_, days) in fields.iter_mut().filter(|(field, _)| matches!(field.as_str(), "off" | "on")) {
            *days = days.as_array().into_iter().flatten().filter_map(Value::as_str).map(|day| (day, true)).collect();
        }
    }
    Difference::between(&sides[0], &sides[1]).into_iter().take(MOST_DIFFERENCES).collect()
}

fn change_of(old: Option<&Value>, new: &Value) -> Change {
    old.map_or(Change::Created, |old| if old == new { Change::Unchanged } else { Change::Updated })
}

impl Operations {
    /// Also returns whether it is new.
    pub async fn put_rule(
        &self,
        (kind, name): (RuleKind, &str),
        fields: Given<Map<String, Value>>,
        condition: &Precondition,
    ) -> Result<(Changed<Named<Value>>, bool)> {
        self.may_change(kind, None)?;
        let fields = fields?;
        if fields.get("name").is_some_and(|given| given != name) {
            return Err(Failure::field("name", format!("differs from the path, which says {name}")));
        }
        let mut draft = Draft::read(kind, name, &fields.into()).map_err(Failure::invalid)?;
        let planned = self.check_rule(&mut draft, &BTreeSet::new(), Role::Editor).await?;
        let has_passed =
            |blackout: &Blackout| blackout.to <= self.clock.now().wall && planned.change == Change::Created;
        if let Some(Blackout { to, .. }) = blackout_of(kind, &draft.rule).filter(has_passed) {
            return Err(Failure::field("to", format!("{to} is in the past, so it would hold nothing")));
        }
        let (revision, is_new) = self.write_rule(kind, name, Some(&draft.rule), condition).await?;
        let is_in_effect = self.confirm_meta(revision).await;
        let value = self.rule_views(kind, vec![(draft.name, revision, draft.rule)], true).await?.remove(0);
        Ok((Changed { value, is_in_effect }, is_new))
    }

    pub async fn delete_rule(&self, (kind, name): (RuleKind, &str), condition: &Precondition) -> Result<Changed<()>> {
        self.may_change(kind, None)?;
        self.rule(kind, name).await?;
        self.refuse_if_used((kind, name), |_| true).await?;
        let (revision, _) = self.write_rule(kind, name, None, condition).await?;
        Ok(Changed { value: (), is_in_effect: self.confirm_meta(revision).await })
    }

    /// A calendar or a pool belongs to no one app. A blackout is a pause of its apps.
    fn may_change(&self, kind: RuleKind, rule: Option<&Value>) -> Result<()> {
        match kind {
            RuleKind::Calendar => self.caller.need(EVERY_APP, Role::Editor),
            RuleKind::Pool => self.caller.need_cluster_admin(),
            RuleKind::Blackout => {
                let blackout = rule.and_then(|rule| blackout_of(kind, rule)).map(|it| self.under_present_names(it));
                let mut apps = blackout
                    .iter()
                    .flat_map(|it| it.apps.iter().map(AsRef::as_ref).chain(it.jobs.iter().map(JobKey::app)));
                apps.try_for_each(|app| self.caller.need(app, Role::Operator))
            }
        }
    }

    /// Makes it ready to be stored, and says what that would change. `arriving` are jobs that are saved with it.
    pub(crate) async fn check_rule(
        &self,
        draft: &mut Draft,
        arriving: &BTreeSet<JobKey>,
        needed: Role,
    ) -> Result<RuleChange> {
        let (kind, name) = (draft.kind, draft.name.clone());
        self.need_level(2, format_args!("a {kind}"))?;
        let all = self.scheduler.meta.stored(kind).all().await?;
        let old = all.get(&name).and_then(|old| old.value.as_ref());
        if old.is_none() && all.len() >= MOST[kind as usize] {
            let detail = format!("there can be at most {} of this kind; delete one first", MOST[kind as usize]);
            return Err(Failure::new(StatusCode::CONFLICT, "too_many_rules", detail));
        }
        if let Some(mut blackout) = blackout_of(kind, &draft.rule) {
            for (place, job) in blackout.jobs.iter_mut().enumerate() {
                self.caller.need(job.app(), Role::Viewer)?;
                let saved = self.saved(job).await?;
                let is_kept =
                    old.and_then(|old| blackout_of(kind, old)).is_some_and(|old| old.jobs.contains(&saved.id));
                if saved.job.is_none() && !arriving.contains(job) && !is_kept {
                    return Err(Failure::field(format!("jobs[{place}]"), self.no_such_job(job).await.detail));
                }
                *job = saved.id;
            }
            draft.rule = json!(blackout);
        }
        // A team's files may repeat a shared rule as it is.
        let change = change_of(old, &draft.rule);
        if change != Change::Unchanged && needed >= Role::Editor {
            self.may_change(kind, old).and_then(|()| self.may_change(kind, Some(&draft.rule)))?;
        }
        if let Some(pool) =
            Pool::deserialize(&draft.rule).ok().filter(|it| kind == RuleKind::Pool && !it.apps.is_empty())
        {
            let arriving = arriving.clone();
            self.refuse_if_used((kind, &name), move |job| !is_given(&pool, job.app()) && !arriving.contains(job))
                .await?;
        }
        let [old, new] = [old, Some(&draft.rule)].map(|rule| rule.and_then(|rule| self.as_shown(kind, rule.clone())));
        let warnings = self.rule_warnings(kind, &draft.rule).await;
        Ok(RuleChange { kind, name, change, differences: differences(old.as_ref(), new.as_ref()), warnings })
    }

    async fn refuse_if_used(
        &self,
        (kind, name): (RuleKind, &str),
        counts: impl Fn(&JobKey) -> bool + Send + 'static,
    ) -> Result<()> {
        if self.index.catch_up(Source::Jobs).await? == Freshness::Behind {
            return Err(Failure::unavailable("this admin's index is too far behind to say which jobs use it"));
        }
        let (owned, caller) = (name.to_string(), self.caller.clone());
        let users = self
            .index
            .jobs(move |sql| uses::users(sql, (kind, &owned), |it| counts(it) && caller.sees(it.app()), 100))
            .await?;
        if users.is_empty() {
            return Ok(());
        }
        let users = some_of(Lang::En, &Vec::from_iter(users.iter().map(JobKey::as_str)));
        Err(Failure::new(
            StatusCode::CONFLICT,
            "in_use",
            format!("{name} is in use by {users}; change those jobs first"),
        ))
    }

    /// `None` deletes it. Returns the revision, and whether it is new.
    pub(crate) async fn write_rule(
        &self,
        kind: RuleKind,
        name: &str,
        new: Option<&Value>,
        condition: &Precondition,
    ) -> Result<(u64, bool)> {
        let stored = self.scheduler.meta.stored(kind);
        let old = stored.get(name).await?;
        if old.value.as_ref() == new {
            return condition.check(name, old.live_revision()).map(|()| (old.revision, false));
        }
        let edit = |old: Option<&Value>| {
            self.may_change(kind, old).and_then(|()| self.may_change(kind, new)).map(|()| new.cloned())
        };
        let describe = |old: Option<&Value>, new: Option<&Value>| {
            let verb = if old.is_none() { "create" } else { new.map_or("delete", |_| "update") };
            let blackouts = old.into_iter().chain(new).filter_map(|rule| blackout_of(kind, rule));
            let apps = BTreeSet::from_iter(blackouts.flat_map(|it| self.apps_of(it)));
            self.entry(
                &format!("{kind}.{verb}"),
                apps.first().filter(|_| apps.len() == 1).map(String::as_str),
                name,
                differences(old, new),
            )
        };
        let (old, saved) = self.change_on_record(stored, name, condition, edit, describe).await?;
        Ok((saved.revision, old.is_none()))
    }

    /// Whether every owner has journalled the meta bucket up to this revision, waiting a little for them.
    pub(crate) async fn confirm_meta(&self, revision: u64) -> bool {
        let answers = (0..self.cluster.info.partitions).map(|it| self.scheduler.owners.confirm(it, 0, revision));
        !join_all(answers).await.contains(&false)
    }
}
