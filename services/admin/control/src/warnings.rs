//! What is amiss with a job or an app, as saving and lists report it.

use std::collections::BTreeSet;

use jetjob_engine::presence::{Ability, Member, Roster};
use jetjob_job::{Job, Settings};
use jetjob_messages::{Lang, StepWhy, some_of, tr};
use jetjob_protocol::SmolStr;
use rustc_hash::FxHashMap;

use crate::caller::Caller;
use crate::failure::did_you_mean;

/// Handlers, or sets of them, that one warning names.
const SHOWN: usize = 5;

/// Remembers its answers, since the jobs of one request mostly share them.
pub struct Warner<'a> {
    roster: &'a Roster,
    caller: &'a Caller,
    known: FxHashMap<(SmolStr, Ability), Option<String>>,
}

impl<'a> Warner<'a> {
    pub fn new(roster: &'a Roster, caller: &'a Caller) -> Self {
        Self { roster, caller, known: FxHashMap::default() }
    }

    /// Why the job's runs would wait.
    pub fn about(&mut self, job: &Job) -> Option<String> {
        let warnings =
            job.all_settings().filter(|_| !job.stays_in_shadow()).filter_map(|settings| self.about_work(settings));
        let warnings = Vec::from_iter(BTreeSet::from_iter(warnings).into_iter().take(SHOWN));
        (!warnings.is_empty()).then(|| warnings.join("; "))
    }

    fn about_work(&mut self, settings: Settings) -> Option<String> {
        let (roster, app, ability) = (self.roster, settings.app(), Ability::from(settings));
        let warning = self.known.entry((app.clone(), ability.clone())).or_insert_with(|| {
            let (members, handler) = (Vec::from_iter(roster.online(app)), &ability.handler);
            if !self.caller.sees(app) || members.iter().any(|member| member.can_take(&ability)) {
                return None;
            } else if members.is_empty() {
                let near = near_app(roster, self.caller, app);
                return Some(format!("no executor of app {app} is online, so its runs wait{near}"));
            } else if let Some(why) = roster.executors(app).why_none_fits(app, ability.clone(), None) {
                return Some(format!("{}, so its runs wait", why.text(Lang::En)));
            } else if members.iter().any(|member| member.offers(handler)) {
                return Some(StepWhy::OnlyOlderExecutors { app: app.clone(), handler: handler.clone() }.text(Lang::En));
            }
            let offered = members.iter().flat_map(|member| &member.beat.handlers).map(SmolStr::as_str);
            let advice = match settings.script() {
                Some(script) => format!("; {}", script.language.how_to_run()),
                None => did_you_mean(handler, offered),
            };
            Some(format!("no online executor of app {app} has the handler {handler}, so its runs wait{advice}"))
        });
        warning.clone()
    }
}

/// An app that has had executors lately is not misspelt.
pub fn near_app(roster: &Roster, caller: &Caller, app: &str) -> String {
    let others = roster.apps.keys().map(SmolStr::as_str).filter(|_| roster.members(app).is_empty());
    did_you_mean(app, others.filter(|other| caller.sees(other)))
}

/// Two services under one app's name show as executors with different handlers.
pub fn handler_sets(lang: Lang, members: &[&Member]) -> Option<String> {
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
        let (names, has_own, own) = (some_of(lang, names), !own.is_empty(), some_of(lang, &own));
        match has_own {
            true => tr!(lang, "{names} with {own}", "{names} 另有 {own}"),
            false => tr!(lang, "{names} with only those that all have", "{names} 只有共同的处理器"),
        }
    };
    let described: Vec<String> = groups.iter().take(SHOWN).map(describe).collect();
    (groups.len() > 1).then(|| described.join("; "))
}
