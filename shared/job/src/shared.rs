//! Keeps once, for the whole process, what many jobs have in common.

use std::hash::Hash;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashMap};

/// Fewer values are not worth looking through for those that nobody uses.
const FEW: usize = 1024;

/// The values, and how many of them were in use at the last look.
type Known<K, V> = (FxHashMap<K, Arc<V>>, usize);

/// It holds about twice as many values as were in use when it last grew.
pub(crate) struct Shared<K, V>(Mutex<Known<K, V>>);

impl<K: Hash + Eq, V> Shared<K, V> {
    pub const fn new() -> Self {
        Self(Mutex::new((FxHashMap::with_hasher(FxBuildHasher), 0)))
    }

    pub fn get(&self, key: &K) -> Option<Arc<V>> {
        self.lock().0.get(key).cloned()
    }

    pub fn add(&self, key: K, value: V) -> Arc<V> {
        let ((values, in_use), value) = (&mut *self.lock(), Arc::new(value));
        if values.len() >= FEW.max(2 * *in_use) {
            values.retain(|_, value| Arc::strong_count(value) > 1);
            *in_use = values.len();
        }
        values.insert(key, value.clone());
        value
    }

    fn lock(&self) -> MutexGuard<'_, Known<K, V>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_values_in_use_are_kept_for_good() {
        let shared = Shared::new();
        let used = shared.add(0, "used");
        (1..100_000).for_each(|key| drop(shared.add(key, "unused")));
        assert!(shared.lock().0.len() <= FEW);
        assert!(Arc::ptr_eq(&shared.get(&0).unwrap(), &used));
    }
}
