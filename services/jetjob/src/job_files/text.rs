//! Decodes a file's bytes as text.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use encoding_rs::{Encoding, UTF_8};

/// The text of a file, or the line at which it stops being text.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, (u64, &'static str)> {
    decode_as(UTF_8, bytes).map_err(|line| (line, "this is not UTF-8 text: save the file as UTF-8"))
}

/// A byte order mark overrides the encoding.
pub fn decode_as<'a>(encoding: &'static Encoding, bytes: &'a [u8]) -> Result<Cow<'a, str>, u64> {
    let (text, _, malformed) = encoding.decode(bytes);
    let Some(offset) = text.find(|c| c == '\0' || malformed && c == '\u{fffd}') else { return Ok(text) };
    Err(text[..offset].matches('\n').count() as u64 + 1)
}

/// `-` is standard input.
pub fn read_at_most(path: &Path, most: usize) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let read = match path == Path::new("-") {
        true => std::io::stdin().take(most as u64 + 1).read_to_end(&mut bytes),
        false => File::open(path).and_then(|file| file.take(most as u64 + 1).read_to_end(&mut bytes)),
    };
    match read.map_err(|cause| format!("cannot be read: {cause}"))? > most {
        true => Err(format!("a file has at most {} MiB", most >> 20)),
        false => Ok(bytes),
    }
}
