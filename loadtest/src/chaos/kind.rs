//! The kinds of fault, and the order in which a seed deals them.

use std::fmt;

use clap::ValueEnum;
use fastrand::Rng;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    AdminKill,
    AdminFreeze,
    AdminTerm,
    AdminWipe,
    ExecutorKill,
    ExecutorFreeze,
    ExecutorTerm,
    NatsKill,
    NatsFreeze,
    NatsTerm,
    LeaderKill,
    NatsKillAll,
    NatsAway,
    StoreFull,
    LinkCut,
    LinkOneWay,
    LinkSlow,
    PurgeTriggers,
    DeleteConsumer,
}

impl Kind {
    /// How often it comes in a round. Those that take long come less often.
    fn weight(self) -> usize {
        use Kind::*;
        match self {
            NatsAway => 0,
            NatsKill | NatsFreeze | NatsKillAll | StoreFull | ExecutorFreeze | AdminWipe => 1,
            ExecutorKill | NatsTerm | LeaderKill | LinkCut | LinkOneWay | LinkSlow | AdminFreeze => 2,
            AdminKill | AdminTerm | PurgeTriggers | DeleteConsumer => 3,
            ExecutorTerm => 4,
        }
    }

    /// Nothing can fire until JetStream is back, so recovery counts from then.
    pub fn stops_jetstream(self) -> bool {
        use Kind::*;
        matches!(self, NatsKill | NatsFreeze | NatsTerm | LeaderKill | NatsKillAll | NatsAway | StoreFull)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().as_ref().map_or("", |value| value.get_name()))
    }
}

/// Every kind comes once before any comes again. With `only`, those kinds take turns.
pub fn deal(dice: &mut Rng, count: usize, only: &[Kind]) -> Vec<Kind> {
    let all = Kind::value_variants();
    let mut round = if only.is_empty() { all } else { only }.to_vec();
    let mut dealt = Vec::new();
    while dealt.len() < count {
        dice.shuffle(&mut round);
        dealt.extend(&round);
        if only.is_empty() {
            round = all.iter().flat_map(|&kind| std::iter::repeat_n(kind, kind.weight())).collect();
        }
    }
    dealt.truncate(count);
    dealt
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seed_deals_every_kind_and_always_in_the_same_order() {
        let dealt = |seed| deal(&mut Rng::with_seed(seed), 300, &[]);
        assert_eq!(dealt(1), dealt(1));
        assert_ne!(dealt(1), dealt(2));
        let all = Kind::value_variants();
        assert!(all.iter().all(|kind| dealt(1)[..all.len()].contains(kind)));
        assert_eq!(deal(&mut Rng::with_seed(1), 2, &[Kind::LinkCut]), [Kind::LinkCut; 2]);
    }
}
