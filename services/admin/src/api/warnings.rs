//! What the executors that are online say about a job or an app.

use jetjob_engine::presence::{Member, Roster};
use jetjob_protocol::SmolStr;
use jetjob_protocol::job::Job;
use jetjob_protocol::wire::ExecutorState;
use rustc_hash::FxHashMap;

use super::problem::did_you_mean;

/// Handlers or executors that one warning names.
const SHOWN: usize = 5;

pub fn online<'a>(roster: &'a Roster, app: &str) -> Vec<&'a Member> {
    roster.members(app).iter().filter(|member| member.state() == ExecutorState::Online).collect()
}

/// Remembers its answers, since the jobs of one request mostly share them.
pub struct Warner<'a> {
    roster: &'a Roster,
    known: FxHashMap<(SmolStr, SmolStr), Option<String>>,
}

impl<'a> Warner<'a> {
    pub fn new(roster: &'a Roster) -> Self {
        Self { roster, known: FxHashMap::default() }
    }

    /// Why the job's runs would wait.
    pub fn about(&mut self, job: &Job) -> Option<String> {
        let (roster, app, handler) = (self.roster, &job.app, job.handler_name());
        let warning = self.known.entry((app.clone(), handler.clone())).or_insert_with(|| {
            let members = online(roster, app);
            if members.is_empty() {
                return Some(format!("no executor of app {app} is online, so its runs wait{}", near_app(roster, app)));
            }
            if members.iter().any(|member| member.offers(&handler)) {
                return None;
            }
            let offered = members.iter().flat_map(|member| &member.beat.handlers).map(SmolStr::as_str);
            let advice = match job.script {
                Some(_) => "; start one with --allow-scripts".into(),
                None => did_you_mean(&handler, offered),
            };
            Some(format!("no online executor of app {app} has the handler {handler}, so its runs wait{advice}"))
        });
        warning.clone()
    }
}

/// An app that has had executors lately is not misspelt.
pub fn near_app(roster: &Roster, app: &str) -> String {
    let others = roster.apps.keys().map(SmolStr::as_str).filter(|_| roster.members(app).is_empty());
    did_you_mean(app, others)
}

/// Two services under one app's name show as executors with different handlers.
pub fn differing_handlers(members: &[&Member]) -> Option<String> {
    let mut groups: Vec<(&[SmolStr], Vec<&str>)> = Vec::new();
    for member in members {
        match groups.iter_mut().find(|(handlers, _)| *handlers == member.beat.handlers) {
            Some((_, names)) => names.push(&member.beat.name),
            None => groups.push((&member.beat.handlers, vec![&member.beat.name])),
        }
    }
    let is_common = |handler: &str| members.iter().all(|member| member.offers(handler));
    let describe = |(handlers, names): &(&[SmolStr], Vec<&str>)| {
        let own: Vec<&str> = handlers.iter().map(SmolStr::as_str).filter(|handler| !is_common(handler)).collect();
        let own = if own.is_empty() { "only those that all have".into() } else { some_of(&own) };
        format!("{} with {own}", some_of(names))
    };
    let described: Vec<String> = groups.iter().take(SHOWN).map(describe).collect();
    (groups.len() > 1).then(|| format!("its online executors have differing handlers: {}", described.join("; ")))
}

fn some_of(names: &[&str]) -> String {
    match names.split_at_checked(SHOWN) {
        Some((shown, rest)) if !rest.is_empty() => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
