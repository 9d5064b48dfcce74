//! Everything that commands print. Text passes through here so that it cannot steer a terminal.

use std::fmt::Display;
use std::io::{self, Write};

use comfy_table::{Table, presets};
use jetjob_protocol::{Timestamp, is_invisible};
use jetjob_schedule::Tz;
use serde::Serialize;

use crate::exit::Code;

/// Characters of free text in a cell of a list.
const CELL_CHARS: usize = 80;

pub fn is_unsafe(c: char) -> bool {
    c != '\t' && is_invisible(c)
}

/// Spells out control characters, line breaks among them, as JSON and YAML would.
pub fn neutral(text: impl Display) -> String {
    text.to_string().chars().fold(String::new(), |mut shown, c| {
        match c {
            '\n' | '\r' => shown.extend(c.escape_default()),
            _ if is_unsafe(c) => shown += &format!("\\u{:04x}", c as u32),
            _ => shown.push(c),
        }
        shown
    })
}

pub fn write_error(cause: io::Error) -> anyhow::Error {
    match cause.kind() {
        io::ErrorKind::BrokenPipe => Code::OutputClosed.error(cause),
        _ => anyhow::Error::from(cause).context("cannot write the output"),
    }
}

fn write(text: &str) -> anyhow::Result<()> {
    writeln!(io::stdout(), "{text}").map_err(write_error)
}

pub fn line(text: impl Display) -> anyhow::Result<()> {
    write(&neutral(text))
}

/// A line on standard error.
pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}", neutral(text));
}

pub fn warnings(about: impl Display, warnings: &[String]) {
    warnings.iter().for_each(|warning| note(format_args!("warning: {about}: {warning}")));
}

pub fn json(value: &impl Serialize) -> anyhow::Result<()> {
    write(&serde_json::to_string_pretty(value)?.lines().map(neutral).collect::<Vec<_>>().join("\n"))
}

pub fn json_line(value: &impl Serialize) -> anyhow::Result<()> {
    line(serde_json::to_string(value)?)
}

pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> anyhow::Result<()> {
    write(&render([header.map(String::from)].into_iter().chain(rows)))
}

/// Labels and values, without the values that are empty.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, String)>) -> anyhow::Result<()> {
    let known = facts.into_iter().filter(|(_, value)| !value.is_empty());
    write(&render(known.map(|(label, value)| [format!("{label}:"), value])))
}

fn render<const N: usize>(rows: impl Iterator<Item = [String; N]>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table.add_rows(
        rows.map(|row| row.map(|cell| if cell.is_empty() { "-".into() } else { neutral(cell).replace('\t', " ") })),
    );
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    table.trim_fmt()
}

/// The start of free text, for a cell of a list.
pub fn short(text: &str) -> String {
    text.char_indices().nth(CELL_CHARS).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]))
}

pub fn or_empty(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

pub fn count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn whole_seconds(at: Timestamp) -> Timestamp {
    at - at.0 % 1000
}

pub fn in_zone(at: Timestamp, zone: Tz) -> String {
    zone.local(at.0).format("%a %Y-%m-%d %H:%M:%S %:z").to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_steer_a_terminal_or_forge_a_row() {
        assert_eq!(neutral("a\x1b[2J\r\nb\u{9b}\u{202e}账\t"), "a\\u001b[2J\\r\\nb\\u009b\\u202e账\t");
        let rows = [["对账", "x\ny"], ["a", ""]].map(|row| row.map(String::from));
        assert_eq!(render(rows.into_iter()), "对账  x\\ny\na     -");
    }

    #[test]
    fn json_keeps_its_meaning_without_raw_control_characters() {
        let text = "a\x1b\x7f\u{9b}\u{202e}\n";
        let json = neutral(serde_json::to_string(text).unwrap());
        assert!(json.chars().all(|c| c.is_ascii_graphic()));
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
    }
}
