//! What this admin knows of each partition's claim.

use jetjob_engine::Claim;
use jetjob_protocol::SmolStr;
use parking_lot::{Mutex, MutexGuard};

#[derive(Clone, Debug, Default)]
pub struct KnownClaim {
    pub claim: Claim,
    /// This admin owns the partition, and has recovered it.
    pub is_firing: bool,
}

pub struct Claims {
    admin: SmolStr,
    known: Mutex<Vec<KnownClaim>>,
}

impl Claims {
    pub(crate) fn new(admin: SmolStr, partitions: u16) -> Self {
        Self { admin, known: Mutex::new(vec![KnownClaim::default(); partitions.into()]) }
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Vec<KnownClaim>> {
        self.known.lock()
    }

    pub fn all(&self) -> Vec<Claim> {
        self.lock().iter().map(|known| known.claim.clone()).collect()
    }

    /// For each partition, whether this admin fires its jobs.
    pub fn firing(&self) -> Vec<bool> {
        self.lock().iter().map(|known| known.is_firing).collect()
    }

    /// The caretaker does what only one admin should, although two at once must do no harm.
    pub fn is_caretaker(&self) -> bool {
        self.lock()[0].claim.owner.as_ref() == Some(&self.admin)
    }
}
