//! Executors, as their heartbeats show them.

use std::time::{Duration, Instant};

use http::StatusCode;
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
        Ok(apps.flat_map(|(app, members)| members.iter().map(|member| view(app, member))).collect())
    }

    pub async fn set_drained(&self, app: &str, name: &str, is_drained: bool) -> Result<Changed<Page<Executor>>> {
        self.caller.need(app, Role::Operator)?;
        let roster = self.scheduler.heartbeats.roster();
        let mut members =
            named(&roster, &self.caller, app, name).map_err(|cause| Failure::not_found("executor_not_found", cause))?;
        members.retain(|member| matches!(member.state(), ExecutorState::Online | ExecutorState::Draining));
        if members.is_empty() {
            let detail = format!("executor {name} is offline or has stopped, so it cannot be told");
            return Err(Failure::new(StatusCode::CONFLICT, "executor_offline", detail));
        }
        let wanted = if is_drained { ExecutorState::Draining } else { ExecutorState::Online };
        let directive = to_json(&Directive::Drain(is_drained));
        let action = if is_drained { "executor.drain" } else { "executor.undrain" };
        self.trail.write(vec![self.entry(action, Some(app), format!("{app}/{name}"), Vec::new())]).await?;
        let started = Instant::now();
        loop {
            // Sent even to one that seems to be there already, since the roster may be a moment old.
            for member in &members {
                self.store.publish(&subjects::executor(app, &member.instance), directive.clone()).await?;
            }
            tokio::time::sleep(REPEAT_EVERY).await;
            let now = self.scheduler.heartbeats.roster();
            let current = members.iter().map(|member| now.member(app, &member.instance).unwrap_or(member));
            let items: Vec<Executor> = current.map(|member| view(app, member)).collect();
            let is_shown = items.iter().all(|executor| executor.state == wanted);
            if is_shown || started.elapsed() > SHOWN_WITHIN {
                return Ok(Changed { value: Page { items, next_cursor: None }, is_in_effect: is_shown });
            }
        }
    }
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

fn view(app: &str, member: &Member) -> Executor {
    let beat = &member.beat;
    Executor {
        app: app.into(),
        instance: member.instance.to_string(),
        name: beat.name.to_string(),
        state: member.state(),
        handlers: beat.handlers.iter().map(ToString::to_string).collect(),
        slots: beat.slots,
        free: beat.free,
        sdk: beat.sdk.to_string(),
        last_seen: member.stored_at,
        problem: member.problem().map(String::from),
    }
}
