//! Chooses which drawings of a progress bar go to the log.

use std::time::Duration;

use tokio::time::Instant;

use crate::lines::Line;

/// So many drawings are logged however fast they come.
const FREE_DRAWINGS: u32 = 20;
/// After those, each makes the wait for the next longer by this: a bar that runs for a day takes some 2,000 lines.
const WAIT_STEP: Duration = Duration::from_millis(50);
const LONGEST_WAIT: Duration = Duration::from_secs(60);
/// A drawing that has stood for this long is taken to be whole.
const SETTLED_AFTER: Duration = Duration::from_millis(500);

/// The bars of one output. Each method returns what to log.
#[derive(Default)]
pub struct Bar {
    /// The newest drawing, unless it is in the log.
    waiting: Option<String>,
    /// The last drawing of this line that is in the log.
    shown: Option<String>,
    count: u32,
    next_at: Option<Instant>,
}

impl Bar {
    pub fn take(&mut self, line: Line, now: Instant) -> Option<String> {
        if line.is_drawing {
            return self.draw(line.text, now);
        }
        let (waiting, shown) = (self.waiting.take(), self.shown.take());
        if line.text.is_empty() && (waiting.is_some() || shown.is_some()) {
            return waiting;
        }
        Some(line.text).filter(|text| shown.as_ref() != Some(text))
    }

    /// Also for a drawing that may come again as a line. A blank one only gives the waiting one its turn.
    pub fn draw(&mut self, text: String, now: Instant) -> Option<String> {
        if !text.is_empty() {
            self.waiting = Some(text).filter(|text| self.shown.as_ref() != Some(text));
        }
        let text = self.waiting.take_if(|_| self.next_at.is_none_or(|at| at <= now))?;
        self.count += 1;
        self.next_at = (self.count >= FREE_DRAWINGS).then(|| now + (WAIT_STEP * self.count).min(LONGEST_WAIT));
        self.shown = Some(text.clone());
        Some(text)
    }

    /// When to log the drawing that stands now, if no more output comes.
    pub fn settles_at(&self, now: Instant) -> Instant {
        self.next_at.unwrap_or(now).max(now + SETTLED_AFTER)
    }

    pub fn finish(self) -> Option<String> {
        self.waiting
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lines::Lines;

    /// The log of writes that come `pause` apart.
    fn logged(writes: impl IntoIterator<Item = String>, pause: Duration) -> Vec<String> {
        let (mut lines, mut bar, mut now, mut log) = (Lines::default(), Bar::default(), Instant::now(), Vec::new());
        for bytes in writes {
            now += pause;
            log.extend(lines.push(bytes.as_bytes()).into_iter().filter_map(|line| bar.take(line, now)));
        }
        log.extend(lines.finish().into_iter().filter_map(|line| bar.take(line, now)));
        log.into_iter().chain(bar.finish()).collect()
    }

    #[test]
    fn a_fast_bar_takes_few_lines_and_its_last_drawing_is_one() {
        for ending in ["", "\n", "\r", "\r\n", "\r\r\n", "\r     \r"] {
            let drawings = (1..=5000).map(|n| format!("\r{n}")).chain([ending.into()]);
            let log = logged(drawings, Duration::from_millis(1));
            assert_eq!((log.len(), &*log[0], &*log[24]), (25, "1", "5000"), "{ending:?}");
        }
        let day = logged((0..86_400).map(|n| format!("{n}\r")), Duration::from_secs(1));
        assert!((1900..2100).contains(&day.len()), "{}", day.len());
    }

    #[test]
    fn ordinary_lines_are_never_held_back_or_merged() {
        let log = logged((0..100).map(|_| "same\r\n\n".into()), Duration::ZERO);
        assert_eq!(log, ["same", ""].repeat(100));
    }
}
