//! A map by run number. Runs that were made together are started and ended together, so it keeps them side by side.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use rustc_hash::FxHasher;

/// So many consecutive numbers get consecutive places.
const TOGETHER: u64 = 8;
/// The map tells the keys of neighbouring places apart by the bits from here up.
const TAG_BIT: u32 = 57;

pub type ByNumber<V> = HashMap<u64, V, BuildHasherDefault<NumberHasher>>;

#[derive(Default)]
pub struct NumberHasher {
    group: FxHasher,
    within: u64,
}

impl Hasher for NumberHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.group.write(bytes);
    }

    #[inline]
    fn write_u64(&mut self, number: u64) {
        self.group.write_u64(number / TOGETHER);
        self.within = number % TOGETHER;
    }

    #[inline]
    fn finish(&self) -> u64 {
        self.group.finish().wrapping_mul(TOGETHER) ^ self.within ^ self.within << TAG_BIT
    }
}
