//! Reads JSON in bounded memory, and refuses an object that has a key twice: one of the two values would be lost.

use std::fmt;

use jetjob_admin_control::{Failure, Result};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::intake::too_large;

/// Parsed, a value takes up to a hundred times its size. The largest job is far below both.
const MOST_VALUES: usize = 10_000;
const MOST_TEXT_BYTES: usize = 2 << 20;
const MOST_ITEMS: usize = 100_000;

/// `name` is what errors call the document.
pub fn parse(name: &str, bytes: &[u8]) -> Result<Value> {
    parse_but_for(None, name, bytes).map(|(value, _)| value)
}

/// Leaves the document's field `list` empty, and returns its items unread.
pub fn parse_but_for<'de>(list: Option<&str>, name: &str, bytes: &'de [u8]) -> Result<(Value, Vec<&'de RawValue>)> {
    let (mut reading, mut input) =
        (Reading { list, ..Reading::default() }, serde_json::Deserializer::from_slice(bytes));
    let read = Any(&mut reading, Place::Top).deserialize(&mut input).and_then(|value| input.end().map(|()| value));
    match (read, reading.excess) {
        (Ok(value), _) => Ok((value, reading.items)),
        (Err(_), Some(limit)) => Err(too_large(format!("{name} has more than {limit}"))),
        (Err(cause), None) => Err(Failure {
            code: "bad_json".into(),
            ..Failure::parameter(name, format!("cannot be read as JSON: {cause}"))
        }),
    }
}

#[derive(Default)]
struct Reading<'a, 'de> {
    list: Option<&'a str>,
    items: Vec<&'de RawValue>,
    values: usize,
    text_bytes: usize,
    /// The limit that was passed.
    excess: Option<String>,
}

impl Reading<'_, '_> {
    fn count<E: de::Error>(&mut self, values: usize, text_bytes: usize) -> Result<(), E> {
        (self.values, self.text_bytes) = (self.values + values, self.text_bytes + text_bytes);
        self.excess = Some(if self.values > MOST_VALUES {
            format!("{MOST_VALUES} values")
        } else if self.text_bytes > MOST_TEXT_BYTES {
            format!("{} MiB of text", MOST_TEXT_BYTES >> 20)
        } else if self.items.len() > MOST_ITEMS {
            format!("{MOST_ITEMS} {}", self.list.unwrap_or_default())
        } else {
            return Ok(());
        });
        Err(E::custom("too large"))
    }
}

#[derive(PartialEq)]
enum Place {
    Top,
    List,
    Elsewhere,
}

struct Any<'r, 'a, 'de>(&'r mut Reading<'a, 'de>, Place);

impl<'de> DeserializeSeed<'de> for Any<'_, '_, 'de> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        self.0.count(1, 0)?;
        deserializer.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($($method:ident: $kind:ty),*) => {$(
        fn $method<E>(self, value: $kind) -> Result<Value, E> {
            Ok(value.into())
        }
    )*};
}

impl<'de> Visitor<'de> for Any<'_, '_, 'de> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64);

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Value, E> {
        self.0.count(0, text.len()).map(|()| text.into())
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let (Self(reading, place), mut items) = (self, Vec::new());
        if place == Place::List {
            while let Some(item) = access.next_element()? {
                reading.items.push(item);
                reading.count(0, 0)?;
            }
        } else {
            while let Some(item) = access.next_element_seed(Any(reading, Place::Elsewhere))? {
                items.push(item);
            }
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let (Self(reading, place), mut object) = (self, Map::new());
        while let Some(Value::String(key)) = access.next_key_seed(Any(reading, Place::Elsewhere))? {
            if object.contains_key(&key) {
                return Err(de::Error::custom(format!("the field `{key}` is given twice")));
            }
            let is_list = place == Place::Top && reading.list == Some(&key);
            let value = access.next_value_seed(Any(reading, if is_list { Place::List } else { Place::Elsewhere }))?;
            object.insert(key, value);
        }
        Ok(object.into())
    }
}
