//! A set of numbers below 64.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bits(pub u64);

impl Bits {
    pub fn has(self, number: u32) -> bool {
        self.0 >> number & 1 == 1
    }

    pub fn first_from(self, number: u32) -> Option<u32> {
        let rest = self.0 >> number;
        (rest != 0).then(|| number + rest.trailing_zeros())
    }

    pub fn count_below(self, number: u32) -> u64 {
        (self.0 & ((1 << number) - 1)).count_ones().into()
    }

    pub fn len(self) -> u64 {
        self.0.count_ones().into()
    }

    pub fn insert(&mut self, number: u32) {
        self.0 |= 1 << number;
    }

    pub fn iter(self) -> impl Iterator<Item = u32> {
        std::iter::successors(self.first_from(0), move |number| self.first_from(number + 1))
    }
}

impl FromIterator<u32> for Bits {
    fn from_iter<I: IntoIterator<Item = u32>>(numbers: I) -> Self {
        Self(numbers.into_iter().fold(0, |bits, number| bits | 1 << number))
    }
}
