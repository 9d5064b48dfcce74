//! The stretches of a job's past whose ticks may still be run by hand.

use jetjob_protocol::{Timestamp, is_default};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

const MOST_GAPS: usize = 32;

/// The instants in `(after, through]`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gap {
    pub after: Timestamp,
    pub through: Timestamp,
    /// Its ticks had runs, which did not succeed. Otherwise they had none.
    #[serde(default, skip_serializing_if = "is_default")]
    pub ran: bool,
}

/// In order and disjoint. A job keeps only a few; the index has the others.
///
/// Every job has one, for the time before it existed, so that one takes no allocation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "Vec<Gap>", into = "Vec<Gap>")]
pub struct Gaps(SmallVec<[Gap; 1]>);

impl From<Vec<Gap>> for Gaps {
    fn from(gaps: Vec<Gap>) -> Self {
        Self(SmallVec::from_slice(&gaps))
    }
}

impl From<Gaps> for Vec<Gap> {
    fn from(gaps: Gaps) -> Self {
        gaps.0.into_vec()
    }
}

impl Gaps {
    pub fn iter(&self) -> impl Iterator<Item = &Gap> {
        self.0.iter()
    }

    pub fn at(&self, instant: Timestamp) -> Option<&Gap> {
        self.0.iter().find(|gap| gap.after < instant && instant <= gap.through)
    }

    /// These gaps, and the `older` ones where these say nothing.
    pub(crate) fn laid_over(&self, older: Vec<Gap>) -> Self {
        let mut all = Self::from(older);
        self.0.iter().for_each(|gap| all.add(*gap));
        all
    }

    /// The parts of `(after, through]` that are in no gap. Some may be empty.
    pub(crate) fn between(&self, after: Timestamp, through: Timestamp) -> impl Iterator<Item = (Timestamp, Timestamp)> {
        let starts = [after].into_iter().chain(self.0.iter().map(move |gap| gap.through.max(after)));
        starts.zip(self.0.iter().map(move |gap| gap.after.min(through)).chain([through]))
    }

    pub(crate) fn add(&mut self, gap: Gap) {
        if gap.after >= gap.through {
            return;
        }
        self.remove(gap.after, gap.through);
        self.0.reserve_exact(1);
        self.0.insert(self.0.partition_point(|other| other.after < gap.after), gap);
        self.0.dedup_by(|later, earlier| {
            let joins = earlier.through == later.after && earlier.ran == later.ran;
            if joins {
                earlier.through = later.through;
            }
            joins
        });
    }

    pub(crate) fn remove(&mut self, after: Timestamp, through: Timestamp) {
        if self.0.iter().any(|gap| gap.after < through && after < gap.through) {
            let pieces = self.0.iter().flat_map(|gap| {
                [Gap { through: gap.through.min(after), ..*gap }, Gap { after: gap.after.max(through), ..*gap }]
            });
            self.0 = pieces.filter(|gap| gap.after < gap.through).collect();
        }
    }

    /// Drops the oldest, but spares the two widest: the time before the job existed, and a long
    /// outage or jump of the clock. Returns the end of the last that it dropped.
    pub(crate) fn bound(&mut self) -> Option<Timestamp> {
        let mut dropped = None;
        while self.0.len() > MOST_GAPS {
            let width = |gap: &Gap| gap.through - gap.after;
            let is_spared = |gap: &Gap| self.0.iter().filter(|other| width(other) >= width(gap)).count() <= 2;
            let oldest = self.0.iter().position(|gap| !is_spared(gap)).unwrap_or(0);
            dropped = dropped.max(Some(self.0.remove(oldest).through));
        }
        dropped
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gap(after: i64, through: i64, ran: bool) -> Gap {
        Gap { after: Timestamp(after), through: Timestamp(through), ran }
    }

    #[test]
    fn neighbours_of_one_kind_join_and_a_removal_splits() {
        let mut gaps = Gaps::default();
        for added in [gap(10, 20, false), gap(30, 40, true), gap(20, 30, false)] {
            gaps.add(added);
        }
        gaps.remove(Timestamp(14), Timestamp(15));
        assert_eq!(gaps.0[..], [gap(10, 14, false), gap(15, 30, false), gap(30, 40, true)]);
        assert_eq!(gaps.at(Timestamp(15)), None);
    }

    #[test]
    fn many_failures_do_not_push_out_a_long_outage() {
        let mut gaps = Gaps::default();
        gaps.add(gap(0, 1000, false));
        for tick in 1001..1100 {
            gaps.add(gap(tick * 2, tick * 2 + 1, true));
            gaps.bound();
        }
        assert_eq!(gaps.0.len(), MOST_GAPS);
        assert_eq!(gaps.0[0], gap(0, 1000, false));
        assert_eq!(gaps.0[MOST_GAPS - 1], gap(2198, 2199, true));
    }
}
