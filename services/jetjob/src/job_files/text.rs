//! Decodes a file's bytes as text.

use std::borrow::Cow;

/// The text of a file, or the line at which it stops being text.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, (u64, &'static str)> {
    // A byte order mark overrides UTF-8.
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    let Some(offset) = text.find(|c| c == '\0' || malformed && c == '\u{fffd}') else { return Ok(text) };
    Err((text[..offset].matches('\n').count() as u64 + 1, "this is not UTF-8 text: save the file as UTF-8"))
}
