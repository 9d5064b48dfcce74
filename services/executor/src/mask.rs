//! Hides the values of secrets in what leaves the executor.

use std::collections::BTreeSet;
use std::mem::take;

use serde::de::IgnoredAny;
use serde_json::Value;

/// Shorter than any secret, so that masking takes no text over a limit.
const MARK: &str = "***";
/// Of a secret with several lines. A shorter line, such as a lone brace, gives nothing away.
const LEAST_LINE_BYTES: usize = 8;

#[derive(Default)]
pub struct Mask {
    /// What to hide, by its first byte. Empty if there is nothing.
    forms: Vec<BTreeSet<Vec<u8>>>,
}

/// Masks a stream, in which a secret may arrive in pieces.
pub struct Masking<'a> {
    mask: &'a Mask,
    /// It may be the start of a secret.
    held: Vec<u8>,
    /// How many of the next bytes the last mark stands for.
    covered: usize,
}

impl Mask {
    pub fn new<'a>(values: impl Iterator<Item = &'a str>) -> Self {
        let mut forms = Vec::new();
        for value in values.map(str::trim) {
            let lines = value.lines().map(str::trim).filter(|line| line.len() >= LEAST_LINE_BYTES);
            let in_json = Value::from(value).to_string();
            let in_url = String::from_iter(url::form_urlencoded::byte_serialize(value.as_bytes()));
            forms.resize(256, BTreeSet::new());
            for form in lines.chain([value, &in_json[1..in_json.len() - 1], &in_url]).map(str::as_bytes) {
                form.first().into_iter().for_each(|first| _ = forms[usize::from(*first)].insert(form.to_vec()));
            }
        }
        Self { forms }
    }

    pub fn stream(&self) -> Masking<'_> {
        Masking { mask: self, held: Vec::new(), covered: 0 }
    }

    pub fn text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.stream().push(text.as_bytes(), true)).into()
    }

    /// What is JSON stays JSON, and what has no secret stays as it was written.
    pub fn json(&self, text: &str) -> String {
        if self.forms.is_empty() {
            return text.into();
        }
        let masked = self.text(text);
        match serde_json::from_str::<Value>(&masked) {
            // Each language escapes a string in its own way.
            Ok(value) => Some(self.value(&value)).filter(|new| *new != value).map_or(masked, |new| new.to_string()),
            Err(_) if masked != text && serde_json::from_str::<IgnoredAny>(text).is_ok() => format!("\"{MARK}\""),
            Err(_) => masked,
        }
    }

    fn value(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.text(text).into(),
            Value::Array(items) => items.iter().map(|item| self.value(item)).collect(),
            Value::Object(fields) => fields.iter().map(|(name, field)| (self.text(name), self.value(field))).collect(),
            other => other.clone(),
        }
    }
}

impl Masking<'_> {
    /// Takes in `bytes`, and returns what can be shown so far. Secrets that overlap get one mark.
    pub fn push(&mut self, bytes: &[u8], is_last: bool) -> Vec<u8> {
        if self.mask.forms.is_empty() {
            return bytes.into();
        }
        let (mut shown, all) = (Vec::with_capacity(bytes.len()), [&take(&mut self.held), bytes].concat());
        for rest in (0..all.len()).map(|at| &all[at..]) {
            let forms = &self.mask.forms[usize::from(rest[0])];
            if !is_last && forms.iter().any(|form| form.len() > rest.len() && form.starts_with(rest)) {
                self.held = rest.into();
                break;
            }
            let found = forms.iter().filter(|form| rest.starts_with(form)).map(Vec::len).max();
            if self.covered == 0 {
                shown.extend(found.map_or(&rest[..1], |_| MARK.as_bytes()));
            }
            self.covered = self.covered.max(found.unwrap_or(0)).saturating_sub(1);
        }
        shown
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "{\n  first line of it\n  second line\n}\n";

    fn mask() -> Mask {
        Mask::new(["abcdef", "abcd", "efgh", "p\"w/d 密", "123456", KEY].into_iter())
    }

    #[test]
    fn a_secret_is_hidden_however_the_writes_fall() {
        let mask = mask();
        for (text, expected) in [
            ("abc abcd abcde abcdef abcdefgh abcdabcd ab", "abc *** ***e *** *** ****** ab"),
            ("p\"w/d 密 p\\\"w/d 密 p%22w%2Fd+%E5%AF%86", "*** *** ***"),
            (&format!("key {KEY}{{\n> second line\r\n}}"), "key ***\n{\n> ***\r\n}"),
        ] {
            for size in 1..=text.len() {
                let mut stream = mask.stream();
                let mut shown = Vec::from_iter(text.as_bytes().chunks(size).flat_map(|it| stream.push(it, false)));
                shown.extend(stream.push(&[], true));
                assert_eq!(String::from_utf8(shown).unwrap(), expected, "in writes of {size}");
            }
        }
        assert_eq!(mask.stream().push(b"a whole line ab\n", false), b"a whole line ab\n");
    }

    #[test]
    fn an_output_stays_json() {
        let untouched = r#"{"z": 1.50, "a": 99999999999999999999999}"#;
        for (text, expected) in [
            (untouched, untouched),
            (r#"{"url": "db://abcdef@x"}"#, r#"{"url": "db://***@x"}"#),
            (r#"[{"\u0061bcd": "p\"w\/d \u5bc6!"}]"#, r#"[{"***":"***!"}]"#),
            (r#"{"pin": 123456}"#, r#""***""#),
            ("no JSON: abcd", "no JSON: ***"),
        ] {
            assert_eq!(mask().json(text), expected);
        }
    }
}
