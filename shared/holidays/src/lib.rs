//! Reads holiday files into a business calendar: holiday-cn JSON, iCalendar, CSV, and one date a line.

mod dates;
mod holiday_cn;
mod ical;
mod merge;
mod source;
mod table;
mod words;

pub use dates::Order;
pub use merge::merge;
pub use source::{Options, Source};

/// The content says what kind of file it is. An error names the line or the event.
pub fn read(text: &str, options: &Options) -> Result<Source, String> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    match text.trim_start() {
        json if json.starts_with(['{', '[']) => holiday_cn::read(json, options),
        ical if ical.get(..15).is_some_and(|it| it.eq_ignore_ascii_case("BEGIN:VCALENDAR")) => {
            ical::read(ical, options)
        }
        _ => table::read(&text, options),
    }
}
