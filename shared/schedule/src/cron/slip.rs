//! Finds a `*` that was most likely meant as `0`, as in `* * 5 * * ?` for five o'clock.

use std::fmt;

use super::dialect::{plain, split};
use super::field::{Dialect, Field};

/// An expression that fires all through each minute or hour that it names.
#[derive(Clone, Debug, PartialEq)]
pub struct Slip {
    pub written: String,
    /// How often it fires where it likely should once.
    pub times: u32,
    /// Whether that is in an hour, as opposed to a minute.
    pub is_hourly: bool,
    pub likely: String,
    /// The same ticks, written so that they are plainly meant.
    pub deliberate: String,
}

impl Slip {
    /// It takes a bare `*` right below single minutes or hours. Below a stretch such as `9-17` it is a rhythm.
    pub fn find(expression: &str) -> Option<Self> {
        let plain = plain(expression);
        let fields = split(&plain).ok()?;
        let is_star = |field: &&Field| field.text == "*";
        let first = usize::from(fields[0].text.bytes().all(|byte| byte.is_ascii_digit()));
        let stars = fields[first..3].iter().take_while(is_star).count();
        let named = fields[..3].get(first + stars).filter(|_| stars > 0)?;
        if named.text.split(',').any(|term| term == "*" || term.contains('-') && !term.contains('/')) {
            return None;
        }
        let words = Vec::from_iter(plain.split_whitespace());
        let with = |text: &str| {
            let (mut words, from) = (words.clone(), first - usize::from(named.dialect == Dialect::Unix));
            words[from..from + stars].fill(text);
            words.join(" ")
        };
        Some(Self {
            written: words.join(" "),
            times: 60_u32.pow(stars as u32),
            is_hourly: first + stars == 2,
            likely: with("0"),
            deliberate: with("*/1"),
        })
    }

    pub fn cause(&self) -> String {
        let times = if self.times == 3600 { "3,600".into() } else { self.times.to_string() };
        let unit = if self.is_hourly { "hour" } else { "minute" };
        format!("`{}` fires {times} times in each {unit} that it names.", self.written)
    }

    pub fn cure(&self) -> String {
        format!("To fire once, write `{}`. If it is meant, write `{}`.", self.likely, self.deliberate)
    }
}

impl fmt::Display for Slip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.cause(), self.cure())
    }
}
