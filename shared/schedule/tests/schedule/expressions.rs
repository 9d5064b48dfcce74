//! Random expressions, each with its meaning worked out the slow way.

use chrono::{Datelike, NaiveDate, Weekday};
use proptest::prelude::*;
use proptest::strategy::Union;

const MONTHS: &[&str] = &["JAN", "feb", "Mar", "APR", "MAY", "jun", "JUL", "AUG", "Sep", "OCT", "NOV", "december"];
const WEEKDAYS: &[&str] = &["SUN", "mon", "Tue", "WED", "THU", "friday", "SAT"];

#[derive(Clone, Debug)]
pub struct Field {
    text: String,
    pub values: Vec<u32>,
    wildcard: bool,
}

impl Field {
    fn any(min: u32, max: u32) -> Self {
        Self { text: "*".into(), values: (min..=max).collect(), wildcard: true }
    }

    pub fn has(&self, value: u32) -> bool {
        self.values.contains(&value)
    }
}

fn field(min: u32, max: u32, names: &'static [&str], quartz: bool) -> BoxedStrategy<Field> {
    // Clocks change in the small hours, so the ends of a field are favoured.
    let value = || prop_oneof![2 => min..=max, 2 => min..=min + 3, 1 => Just(max)];
    let term = (0..6, value(), value(), 1..=max - min, any::<bool>()).prop_map(move |(kind, a, b, step, named)| {
        let (a, b) = if quartz { (a, b) } else { (a.min(b), a.max(b)) };
        let word = |v: u32| names.get((v - min) as usize).filter(|_| named).map_or(v.to_string(), |n| n.to_string());
        let (text, first, last, step) = match kind {
            0 => (format!("*/{step}"), min, max, step),
            1 => (format!("{}/{step}", word(a)), a, max, step),
            2 => (format!("{}-{}", word(a), word(b)), a, b, 1),
            3 => (format!("{}-{}/{step}", word(a), word(b)), a, b, step),
            _ => (word(a), a, a, 1),
        };
        let round_the_dial = (first..=max).chain(min..first);
        let walked = round_the_dial.take_while(|v| *v != last).chain([last]);
        let wildcard = kind == 0 || quartz && kind == 1 && a == 0;
        Field { text, values: walked.step_by(step as usize).collect(), wildcard }
    });
    let list = prop::collection::vec(term, 1..=3).prop_map(|terms| Field {
        text: terms.iter().map(|term| term.text.as_str()).collect::<Vec<_>>().join(","),
        values: terms.iter().flat_map(|term| term.values.clone()).collect(),
        wildcard: terms[0].wildcard,
    });
    prop_oneof![1 => Just(Field::any(min, max)), 3 => list].boxed()
}

#[derive(Clone, Debug)]
enum Days {
    Unix { dates: Field, weekdays: Field },
    Dates(Field),
    Weekdays(Field),
    BeforeLast(u32),
    WorkdayNear(u32),
    WorkdayNearBeforeLast(u32),
    Last { weekday: u32 },
    Nth { weekday: u32, nth: u32 },
}

impl Days {
    fn texts(&self) -> (String, String) {
        match self {
            Self::Unix { dates, weekdays } => (dates.text.clone(), weekdays.text.clone()),
            Self::Dates(dates) => (dates.text.clone(), "?".into()),
            Self::Weekdays(weekdays) => ("?".into(), weekdays.text.clone()),
            Self::BeforeLast(back) => (format!("L-{back}"), "?".into()),
            Self::WorkdayNear(date) => (format!("{date}W"), "?".into()),
            Self::WorkdayNearBeforeLast(back) => (format!("L-{back}W"), "?".into()),
            Self::Last { weekday } => ("?".into(), format!("{weekday}L")),
            Self::Nth { weekday, nth } => ("?".into(), format!("{weekday}#{nth}")),
        }
    }

    fn matches(&self, date: NaiveDate) -> bool {
        let quartz_weekday = date.weekday().number_from_sunday();
        let month = || (1..=31).filter_map(|day| date.with_day(day));
        let alike = || month().filter(|other| other.weekday() == date.weekday());
        let before_last = |back: &u32| month().nth_back(*back as usize);
        let workday_near = |target: NaiveDate| {
            let workdays = month().filter(|day| !matches!(day.weekday(), Weekday::Sat | Weekday::Sun));
            workdays.min_by_key(|day| day.day().abs_diff(target.day()))
        };
        match self {
            Self::Unix { dates, weekdays } => {
                let by_weekday = weekdays.values.iter().any(|weekday| weekday % 7 + 1 == quartz_weekday);
                let by_date = dates.has(date.day());
                if dates.wildcard || weekdays.wildcard { by_date && by_weekday } else { by_date || by_weekday }
            }
            Self::Dates(dates) => dates.has(date.day()),
            Self::Weekdays(weekdays) => weekdays.has(quartz_weekday),
            Self::BeforeLast(back) => before_last(back) == Some(date),
            Self::WorkdayNear(day) => date.with_day(*day).and_then(workday_near) == Some(date),
            Self::WorkdayNearBeforeLast(back) => before_last(back).and_then(workday_near) == Some(date),
            Self::Last { weekday } => *weekday == quartz_weekday && alike().next_back() == Some(date),
            Self::Nth { weekday, nth } => *weekday == quartz_weekday && alike().nth(*nth as usize - 1) == Some(date),
        }
    }
}

/// An expression that fires at noon.
#[derive(Clone, Debug)]
pub struct Dates {
    days: Days,
    months: Field,
    years: Option<(i32, i32, usize)>,
}

impl Dates {
    pub fn text(&self) -> String {
        let (dates, weekdays) = self.days.texts();
        let unix = format!("0 12 {dates} {} {weekdays}", self.months.text);
        match (&self.days, self.years) {
            (Days::Unix { .. }, _) => unix,
            (_, None) => format!("0 {unix}"),
            (_, Some((first, last, step))) => format!("0 {unix} {first}-{last}/{step}"),
        }
    }

    pub fn matches(&self, date: NaiveDate) -> bool {
        self.years.is_none_or(|(first, last, step)| (first..=last).step_by(step).any(|year| year == date.year()))
            && self.months.has(date.month())
            && self.days.matches(date)
    }
}

pub fn dates() -> impl Strategy<Value = Dates> {
    let days = Union::new([
        field(1, 31, &[], true).prop_map(Days::Dates).boxed(),
        field(1, 7, WEEKDAYS, true).prop_map(Days::Weekdays).boxed(),
        (0..=30_u32).prop_map(Days::BeforeLast).boxed(),
        prop_oneof![Just(1), 1..=31_u32, 28..=31_u32].prop_map(Days::WorkdayNear).boxed(),
        prop_oneof![Just(0), 0..=30_u32].prop_map(Days::WorkdayNearBeforeLast).boxed(),
        (1..=7_u32).prop_map(|weekday| Days::Last { weekday }).boxed(),
        (1..=7_u32, 1..=5_u32).prop_map(|(weekday, nth)| Days::Nth { weekday, nth }).boxed(),
    ]);
    let years = prop::option::weighted(0.3, (1970..2050, 2050..=2100, 1..4_usize));
    let quartz =
        (days, field(1, 12, MONTHS, true), years).prop_map(|(days, months, years)| Dates { days, months, years });
    let unix = (field(1, 31, &[], false), field(1, 12, MONTHS, false), field(0, 7, WEEKDAYS, false))
        .prop_map(|(dates, months, weekdays)| Dates { days: Days::Unix { dates, weekdays }, months, years: None });
    prop_oneof![2 => quartz, 1 => unix]
}

/// An expression that restricts the time of day, and perhaps the weekday.
#[derive(Clone, Debug)]
pub struct Times {
    /// Only Quartz has them.
    pub seconds: Option<Field>,
    pub minutes: Field,
    pub hours: Field,
    pub day_off: Option<Weekday>,
}

impl Times {
    pub fn text(&self) -> String {
        let weekdays = self.day_off.map_or("*".into(), |off| {
            let others = std::iter::successors(Some(off.succ()), |day| Some(day.succ())).take(6);
            others.map(|day| day.to_string()).collect::<Vec<_>>().join(",")
        });
        let (minutes, hours) = (&self.minutes.text, &self.hours.text);
        match &self.seconds {
            Some(seconds) => format!("{} {minutes} {hours} ? * {weekdays}", seconds.text),
            None => format!("{minutes} {hours} * * {weekdays}"),
        }
    }

    pub fn is_fixed(&self) -> bool {
        !self.minutes.wildcard && !self.hours.wildcard
    }
}

pub fn times() -> impl Strategy<Value = Times> {
    let in_dialect = |quartz: bool| {
        let day_off = prop::option::weighted(0.3, prop::sample::select(vec![Weekday::Fri, Weekday::Sat, Weekday::Sun]));
        (field(0, 59, &[], true), field(0, 59, &[], quartz), field(0, 23, &[], quartz), day_off).prop_map(
            move |(seconds, minutes, hours, day_off)| Times {
                seconds: quartz.then_some(seconds),
                minutes,
                hours,
                day_off,
            },
        )
    };
    prop_oneof![in_dialect(true), in_dialect(false)]
}
