//! Executors, as their heartbeats show them.

use std::time::{Duration, Instant};

use http::StatusCode;
use jetjob_admin_scheduler::MOST_DRAINS;
use jetjob_api::{Executor, Page, Role};
use jetjob_engine::presence::{Member, Roster};
use jetjob_jetstream::{subjects, to_json};
use jetjob_protocol::wire::{Directive, ExecutorState};

use crate::caller::Caller;
use crate::failure::{Failure, Result, did_you_mean};
use crate::operations::{Changed, Operations};
use crate::warnings::near_app;

/// Two heartbeats, and a little.
const SHOWN_WITHIN: Duration = Duration::from_secs(5);
const REPEAT_EVERY: Duration = Duration::from_millis(100);

impl Operations {
    pub fn executors(&self, app: Option<String>) -> Result<Vec<Executor>> {
        let (only, roster) = (self.caller.scope(app)?, self.scheduler.heartbeats.roster());
        let apps =
            roster.apps.iter().filter(|(app, _)| only.as_ref().is_none_or(|only| only.iter().any(|only| only == *app)));
        Ok(apps
            .flat_map(|(app, members)| members.iter().map(|member| self.executor_view(&roster, app, member)))
            .collect())
    }

    pub async fn set_drained(&self, app: &str, name: &str, is_drained: bool) -> Result<Changed<Page<Executor>>> {
        self.caller.need(app, Role::Operator)?;
        let (roster, drains) = (self.scheduler.heartbeats.roster(), &self.scheduler.drains);
        let (count, found) = (drains.refresh().await?, named(&roster, &self.caller, app, name));
        let own_name = found.iter().flatten().next().map_or(name, |member| &member.beat.name);
        let was_drained = drains.contains(app, own_name);
        let mut members = match found {
            Err(cause) if !was_drained => return Err(Failure::not_found("executor_not_found", cause)),
            found => found.unwrap_or_default(),
        };
        members.retain(is_live);
        if members.is_empty() && !was_drained {
            let detail = format!("executor {name} is offline or has stopped, so it cannot be told");
            return Err(Failure::new(StatusCode::CONFLICT, "executor_offline", detail));
        }
        // A stored drain would reach the others of its name too, and an older admin's undrain would not end it.
        let namesakes = roster.members(app).iter().filter(|it| is_live(it) && it.beat.name == own_name).count();
        let lasts = is_drained && namesakes == members.len() && self.store.level() >= 2;
        if lasts && !was_drained && count >= MOST_DRAINS {
            let detail = format!("{MOST_DRAINS} executors are drained already; undrain some that are gone");
            return Err(Failure::new(StatusCode::CONFLICT, "too_many_drains", detail));
        }
        let wanted = if is_drained { ExecutorState::Draining } else { ExecutorState::Online };
        let directive = to_json(&Directive::Drain(is_drained));
        let action = if is_drained { "executor.drain" } else { "executor.undrain" };
        self.trail.write(vec![self.entry(action, Some(app), format!("{app}/{name}"), Vec::new())]).await?;
        if lasts || was_drained && !is_drained {
            drains.set(app, own_name, is_drained, self.clock.now().wall).await?;
        }
        let started = Instant::now();
        loop {
            // Sent even to one that seems to be there already, since the roster may be a moment old.
            for member in &members {
                self.store.publish(&subjects::executor(app, &member.instance), directive.clone()).await?;
            }
            tokio::time::sleep(REPEAT_EVERY).await;
            let now = self.scheduler.heartbeats.roster();
            let current = members.iter().map(|member| now.member(app, &member.instance).unwrap_or(member));
            let items: Vec<Executor> = current.map(|member| self.executor_view(&now, app, member)).collect();
            let is_shown = items.iter().all(|executor| executor.state == wanted);
            if is_shown || started.elapsed() > SHOWN_WITHIN {
                return Ok(Changed { value: Page { items, next_cursor: None }, is_in_effect: is_shown });
            }
        }
    }

    fn executor_view(&self, roster: &Roster, app: &str, member: &Member) -> Executor {
        let beat = &member.beat;
        // One that has died holds nothing, whatever it said last.
        let is_replaced = || roster.members(app).iter().any(|other| other.beat.replaces.contains(&member.instance));
        let is_dead = member.state() == ExecutorState::Stopped && is_replaced();
        Executor {
            app: app.into(),
            instance: member.instance.to_string(),
            name: beat.name.to_string(),
            state: member.state(),
            handlers: beat.handlers.iter().map(ToString::to_string).collect(),
            labels: beat.labels.clone(),
            reserved: beat.reserved,
            slots: beat.slots,
            free: beat.free,
            holding: if is_dead { 0 } else { beat.holding.len() as u32 },
            drained: self.scheduler.drains.contains(app, &beat.name),
            sdk: beat.sdk.to_string(),
            last_seen: member.stored_at,
            problem: member.problem().map(String::from),
        }
    }
}

fn is_live(member: &&Member) -> bool {
    matches!(member.state(), ExecutorState::Online | ExecutorState::Draining)
}

/// The app's executors with this name or instance ID, or why there is none.
pub fn named<'a>(roster: &'a Roster, caller: &Caller, app: &str, name: &str) -> Result<Vec<&'a Member>, String> {
    let members = roster.members(app);
    let found: Vec<_> = members.iter().filter(|member| member.beat.name == name || member.instance == name).collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let near = did_you_mean(name, members.iter().map(|member| member.beat.name.as_str()));
    Err(format!("app {app} has no executor {name}{near}{}", near_app(roster, caller, app)))
}
