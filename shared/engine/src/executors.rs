//! One app's executors. There may be thousands, so what each run needs of them is worked out once.

use std::ops::Deref;
use std::sync::{Arc, Mutex, PoisonError};

use jetjob_job::Route;
use jetjob_messages::{Choice, PassedOver, RuleWhy, Selection};
use jetjob_protocol::wire::{AttemptId, ExecutorState, Heartbeat, OFFLINE_AFTER_MS};
use jetjob_protocol::{Labels, SmolStr, Timestamp};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ability::Ability;
use crate::reason::StoredRouting;

/// Executors named in each list of an attempt's record.
const MOST_NAMED: usize = 16;

#[derive(Clone, Debug)]
pub struct Member {
    pub instance: SmolStr,
    /// Its last heartbeat, with `handlers` and `holding` sorted.
    pub beat: Arc<Heartbeat>,
    /// When the server stored it.
    pub stored_at: Timestamp,
    /// It has said itself that it has stopped, as opposed to being named dead by a successor.
    pub(crate) has_shut_down: bool,
    pub(crate) beats: u64,
    pub(crate) silence_ms: i64,
    pub(crate) heard_at: i64,
}

impl Member {
    pub fn state(&self) -> ExecutorState {
        match self.beat.state {
            ExecutorState::Stopped => ExecutorState::Stopped,
            _ if self.silence_ms >= OFFLINE_AFTER_MS => ExecutorState::Offline,
            state => state,
        }
    }

    /// Why it cannot work, as long as it is there to say so.
    pub fn problem(&self) -> Option<&str> {
        self.beat.problem.as_deref().filter(|_| self.state() == ExecutorState::Draining)
    }

    pub fn offers(&self, handler: &str) -> bool {
        self.beat.handlers.binary_search_by(|offered| offered.as_str().cmp(handler)).is_ok()
    }

    /// With no regard to labels.
    pub fn can_run(&self, ability: &Ability) -> bool {
        self.state() == ExecutorState::Online
            && self.offers(&ability.handler)
            && (self.beat.steps || !ability.is_step)
            && !self.lacks_secrets(ability)
    }

    /// It would run the attempt without them.
    fn lacks_secrets(&self, ability: &Ability) -> bool {
        ability.has_secrets && !self.beat.secrets
    }

    /// On whichever side of a canary it is.
    pub fn can_take(&self, ability: &Ability) -> bool {
        self.can_run(ability) && ability.lacked_by(&self.beat).chain(ability.unnamed_of(&self.beat)).next().is_none()
    }

    /// Whether a run by hand that has chosen this executor, or none, may go to it.
    pub(crate) fn is_named(&self, chosen: Option<&str>) -> bool {
        chosen.is_none_or(|chosen| self.beat.name == chosen || self.instance == chosen)
    }

    pub(crate) fn leaves_out(&self, attempt: &AttemptId, nonce: u64) -> bool {
        self.beat.nonce >= nonce && self.beat.holding.binary_search(attempt).is_err()
    }
}

/// By name, and then by instance.
#[derive(Clone, Debug, Default)]
pub struct Executors {
    members: Vec<Member>,
    /// By instance.
    names: FxHashMap<SmolStr, SmolStr>,
    /// The instances that a successor names as dead.
    replaced: FxHashSet<SmolStr>,
    takers: Cache,
}

/// A copy is made to be changed, so it begins empty.
#[derive(Debug, Default)]
struct Cache(Mutex<FxHashMap<Ability, Arc<Takers>>>);

impl Clone for Cache {
    fn clone(&self) -> Self {
        Self::default()
    }
}

/// The executors that can take an attempt.
#[derive(Debug)]
pub(crate) struct Takers {
    /// Their places among the app's executors.
    pub all: Vec<usize>,
    /// Those that have a free slot, or else all.
    pub preferred: Vec<usize>,
    pub slots: usize,
    pub free: usize,
    pub most_free: u32,
    pub fewest_slots: u32,
    /// They are exactly those that pull from the app's queue.
    pub are_all: bool,
    /// Of an attempt that one of them pulls.
    pub routing: Arc<StoredRouting>,
}

impl Deref for Executors {
    type Target = [Member];

    fn deref(&self) -> &[Member] {
        &self.members
    }
}

impl Executors {
    pub fn get(&self, instance: &str) -> Option<&Member> {
        self.place_of(self.names.get(instance)?, instance).ok().map(|place| &self.members[place])
    }

    pub(crate) fn is_replaced(&self, instance: &str) -> bool {
        self.replaced.contains(instance)
    }

    /// The member, if it is among the takers.
    pub(crate) fn taker(&self, instance: &str, ability: &Ability) -> Option<&Member> {
        let is_on_its_side = |member: &Member| {
            ability.canary.is_none()
                || ability.is_canary(&member.beat) == self.takers(ability).routing.selection.is_canary
        };
        self.get(instance).filter(|member| member.can_take(ability) && is_on_its_side(member))
    }

    pub(crate) fn takers(&self, ability: &Ability) -> Arc<Takers> {
        let mut known = self.takers.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(takers) = known.get(ability) {
            return takers.clone();
        }
        let is_share = ability.canary.as_ref().is_some_and(|(_, is_share)| *is_share);
        let to_canary =
            is_share && self.iter().any(|member| member.can_take(ability) && ability.is_canary(&member.beat));
        let takes = |member: &Member| member.can_take(ability) && ability.is_canary(&member.beat) == to_canary;
        let pulls = |member: &Member| member.state() == ExecutorState::Online && !member.beat.reserved;
        let all = Vec::from_iter((0..self.len()).filter(|place| takes(&self[*place])));
        let members = || all.iter().map(|place| &self[*place]);
        let most_free = members().map(|member| member.beat.free).max().unwrap_or(0);
        let takers = Arc::new(Takers {
            preferred: all.iter().copied().filter(|place| self[*place].beat.free > 0 || most_free == 0).collect(),
            slots: members().map(|member| member.beat.slots as usize).sum(),
            free: members().map(|member| member.beat.free as usize).sum(),
            most_free,
            fewest_slots: members().map(|member| member.beat.slots).min().unwrap_or(0),
            are_all: self.iter().all(|member| takes(member) == pulls(member)),
            routing: Arc::new(StoredRouting { route: Route::Queue, selection: self.select(ability, to_canary, None) }),
            all,
        });
        if !self.is_empty() {
            known.insert(ability.clone(), takers.clone());
        }
        takers
    }

    /// Why there is no taker, if some executors have the handler and secrets or labels rule them out.
    pub fn why_none_fits(&self, app: &SmolStr, ability: Ability, chosen: Option<&str>) -> Option<RuleWhy> {
        let has_handler = |it: &&Member| it.state() == ExecutorState::Online && it.offers(&ability.handler);
        let mut offering = self.iter().filter(has_handler).filter(|it| it.is_named(chosen)).peekable();
        if offering.peek().is_some() && offering.all(|member| member.lacks_secrets(&ability)) {
            return Some(RuleWhy::NoneReadsSecrets { app: app.clone(), handler: ability.handler });
        }
        let able = self.iter().filter(|it| it.can_run(&ability) && it.is_named(chosen)).map(|member| &member.beat);
        let beat = able.min_by_key(|beat| (ability.lacked_by(beat).count(), ability.unnamed_of(beat).count()))?;
        let (lacks, unnamed) =
            (Labels::from_iter(ability.lacked_by(beat)), Labels::from_iter(ability.unnamed_of(beat)));
        let (app, closest) = (app.clone(), beat.name.clone());
        Some(match ability.labels {
            Some(wanted) if !lacks.is_empty() => RuleWhy::LacksLabels { app, wanted, closest, lacks },
            _ if !unnamed.is_empty() => RuleWhy::Reserved { executor: closest, unnamed },
            _ => RuleWhy::OnlyCanaries { app, labels: ability.canary?.0 },
        })
    }

    /// Records who could have taken an attempt, and what ruled out the others.
    pub(crate) fn explain(
        &self,
        route: Route,
        choice: Choice,
        ability: &Ability,
        chosen: Option<&str>,
    ) -> StoredRouting {
        let selection = match chosen {
            None => self.takers(ability).routing.selection.clone(),
            Some(_) => self.select(ability, false, chosen),
        };
        StoredRouting { route, selection: Selection { choice, ..selection } }
    }

    fn select(&self, ability: &Ability, is_canary: bool, chosen: Option<&str>) -> Selection {
        let (mut considered, mut passed_over) = (Vec::new(), Vec::new());
        for member in self.iter() {
            let name = member.beat.name.clone();
            match member.state() {
                ExecutorState::Online if !member.offers(&ability.handler) => {
                    passed_over.push(PassedOver::LacksHandler(name))
                }
                ExecutorState::Online if member.lacks_secrets(ability) => {
                    passed_over.push(PassedOver::ReadsNoSecrets(name))
                }
                ExecutorState::Online if !member.can_run(ability) => passed_over.push(PassedOver::RunsNoSteps(name)),
                ExecutorState::Online if ability.lacked_by(&member.beat).next().is_some() => {
                    passed_over.push(PassedOver::LacksLabels(name, ability.lacked_by(&member.beat).collect()))
                }
                ExecutorState::Online if !member.can_take(ability) => passed_over.push(PassedOver::Reserved(name)),
                ExecutorState::Online if ability.is_canary(&member.beat) != is_canary => {
                    passed_over.push(PassedOver::OtherSide(name))
                }
                ExecutorState::Online if !member.is_named(chosen) => passed_over.push(PassedOver::NotChosen(name)),
                ExecutorState::Online => considered.push(name),
                ExecutorState::Draining => passed_over.push(match member.problem() {
                    Some(problem) => PassedOver::Problem(name, problem.into()),
                    None => PassedOver::Draining(name),
                }),
                ExecutorState::Offline => passed_over.push(PassedOver::Offline(name)),
                ExecutorState::Stopped => {}
            }
        }
        let (more_considered, more_passed_over) = (cut_list(&mut considered), cut_list(&mut passed_over));
        Selection { choice: Choice::AskedFirst, is_canary, considered, more_considered, passed_over, more_passed_over }
    }

    fn place_of(&self, name: &SmolStr, instance: &str) -> Result<usize, usize> {
        self.members.binary_search_by(|other| (&other.beat.name, other.instance.as_str()).cmp(&(name, instance)))
    }

    /// Adds the member, or takes its new heartbeat.
    pub(crate) fn put(&mut self, member: Member) {
        self.takers = Cache::default();
        let (name, instance, replaces) =
            (member.beat.name.clone(), member.instance.clone(), member.beat.replaces.clone());
        let old_name = self.names.insert(instance.clone(), name.clone());
        let old = old_name.as_ref().and_then(|old| self.place_of(old, &instance).ok());
        let names_fewer = old.is_some_and(|old| self[old].beat.replaces.iter().any(|dead| !replaces.contains(dead)));
        match old {
            Some(place) if old_name.as_ref() == Some(&name) => self.members[place] = member,
            _ => {
                old.inspect(|place| drop(self.members.remove(*place)));
                let (Ok(place) | Err(place)) = self.place_of(&name, &instance);
                self.members.insert(place, member);
            }
        }
        if names_fewer {
            self.find_replaced();
        }
        for dead in replaces.into_iter().filter(|dead| *dead != instance) {
            if let Some(Ok(place)) = self.names.get(&dead).map(|name| self.place_of(name, &dead))
                && self[place].beat.state != ExecutorState::Stopped
            {
                Arc::make_mut(&mut self.members[place].beat).state = ExecutorState::Stopped;
            }
            self.replaced.insert(dead);
        }
    }

    /// `keep` may change anything but a member's name.
    pub(crate) fn retain(&mut self, keep: impl FnMut(&mut Member) -> bool) {
        self.takers = Cache::default();
        self.members.retain_mut(keep);
        if self.members.len() < self.names.len() {
            self.names = self.iter().map(|member| (member.instance.clone(), member.beat.name.clone())).collect();
            self.find_replaced();
        }
    }

    fn find_replaced(&mut self) {
        self.replaced = self.iter().flat_map(|member| &member.beat.replaces).cloned().collect();
    }
}

/// Returns how many it has cut.
fn cut_list<T>(list: &mut Vec<T>) -> usize {
    let more = list.len().saturating_sub(MOST_NAMED);
    list.truncate(MOST_NAMED);
    list.shrink_to_fit();
    more
}
