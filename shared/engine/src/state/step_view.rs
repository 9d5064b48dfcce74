//! Steps and items as the API shows them.

use jetjob_api as shown;
use jetjob_api::{ItemCounts, Status};
use jetjob_messages::{Reason, StepWhy, Why};
use serde_json::Value;

use super::run::Run;
use super::shard::{Phase, Shard};
use super::workflow::{Round, Step};
use crate::outputs::items_of;

/// The items whose attempts a brief step has.
const BRIEF_ITEMS: usize = 20;

fn status_of(shard: &Shard) -> Status {
    match shard.outcome() {
        _ if shard.phase == Phase::Running => Status::Running,
        Some(ending) => ending.status,
        None if shard.has_ended() => Status::Cancelled,
        None => Status::Waiting,
    }
}

fn value_of(json: Option<&str>) -> Value {
    json.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}

impl Run {
    /// It is brief: it has no output, and the attempts of only a few items.
    pub fn view_step(&self, step: &Step) -> shown::Step {
        let (plan, round) = (&step.plan, self.round_of(step));
        let name_of = |place: &u16| self.steps()[usize::from(*place)].plan.name.to_string();
        let is_running = self.is_step_running(step);
        let attempts = match round.filter(|_| plan.for_each.is_some()) {
            None if plan.for_each.is_none() => self.view_step_attempts(step),
            round => {
                let shards = round.into_iter().flat_map(Round::shards).map(|it| (it, &self.shards[usize::from(it)]));
                let open = shards.filter(|(_, shard)| !shard.attempts.is_empty() && !shard.has_succeeded());
                open.take(BRIEF_ITEMS).flat_map(|(index, _)| self.view_attempts(index)).collect()
            }
        };
        shown::Step {
            name: plan.name.to_string(),
            status: step.ended_as().unwrap_or(if is_running { Status::Running } else { Status::Waiting }),
            reason: match &step.end {
                Some(end) => end.reason.as_ref().map(|reason| reason.view()),
                None => (!is_running).then(|| Reason::new(self.why_step_waits(step))),
            },
            output: Value::Null,
            attempts,
            after: plan.after.iter().map(name_of).collect(),
            when: plan.when,
            optional: plan.optional,
            approval: plan.approval,
            for_each: plan.for_each.as_ref().map(name_of),
            app: plan.app.as_deref().map(String::from),
            began_at: step.began_at,
            ended_at: step.end.as_ref().map(|end| end.at),
            items: round.filter(|_| plan.for_each.is_some()).map(|round| count_items(round.of(&self.shards))),
        }
    }

    /// As far as the journal tells.
    fn why_step_waits(&self, step: &Step) -> Why {
        let mut earlier = step.plan.after.iter().map(|place| &self.steps()[usize::from(*place)]);
        match earlier.find(|earlier| earlier.end.is_none()) {
            _ if step.awaits_approval() => StepWhy::Approval { until: None }.into(),
            Some(earlier) if step.began_at.is_none() => StepWhy::After { step: earlier.plan.name.clone() }.into(),
            _ => Why::NotStarted,
        }
    }

    /// Of all its rounds, by shard or item.
    pub fn view_step_attempts(&self, step: &Step) -> Vec<shown::Attempt> {
        let shards = self.rounds_of(step).flat_map(Round::shards);
        let mut attempts = Vec::from_iter(shards.flat_map(|shard| self.view_attempts(shard)));
        attempts.sort_by_key(|attempt| (attempt.item, attempt.shard));
        attempts
    }

    fn rounds_of<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = &'a Round> {
        step.redone.iter().chain(&step.round).filter_map(|round| self.workflow.as_ref()?.rounds.get(*round))
    }

    pub fn view_output(&self, step: &Step) -> Value {
        value_of(self.output_of(step).as_deref())
    }

    /// At most `limit` of a `for_each`'s items, from the one at `from` on.
    pub fn view_items(
        &self,
        step: &Step,
        from: u16,
        is_wanted: impl Fn(Status) -> bool,
        limit: usize,
    ) -> Vec<shown::Item> {
        let Some((source, round)) = step.plan.for_each.zip(self.round_of(step)) else { return Vec::new() };
        let list = self.output_of(&self.steps()[usize::from(source)]).unwrap_or_default();
        let elements = items_of(&list, &step.plan.name).unwrap_or_default();
        let shards = round.of(&self.shards).iter().zip(0u16..).skip(from.into());
        let view = |(shard, index): (&Shard, u16)| {
            let same = self.rounds_of(step).filter(|round| index < round.count).map(|round| round.first + index);
            shown::Item {
                index,
                item: value_of(elements.get(usize::from(index)).copied()),
                status: status_of(shard),
                output: value_of(shard.output()),
                attempts: same.flat_map(|shard| self.view_attempts(shard)).collect(),
            }
        };
        shards.filter(|(shard, _)| is_wanted(status_of(shard))).take(limit).map(view).collect()
    }
}

fn count_items(shards: &[Shard]) -> ItemCounts {
    let mut counts = ItemCounts { total: shards.len() as u32, ..ItemCounts::default() };
    for shard in shards {
        *match status_of(shard) {
            Status::Waiting => &mut counts.waiting,
            Status::Running => &mut counts.running,
            Status::Succeeded => &mut counts.succeeded,
            _ => &mut counts.failed,
        } += 1;
    }
    counts
}
