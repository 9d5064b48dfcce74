//! Finds what `serde_json` does not refuse: NaN and infinity, which it writes as null, and a cycle, on which it
//! overflows the stack.

use serde::ser::{self, Error as _, Serialize, Serializer};
use serde_json::{Error, Result};

const DEEPEST: usize = 256;

pub(crate) fn check(value: &(impl Serialize + ?Sized)) -> Result<()> {
    Check { depth: 0 }.inside(value)
}

/// A serializer that writes nothing.
#[derive(Clone, Copy)]
struct Check {
    depth: usize,
}

impl Check {
    fn inside(self, value: &(impl Serialize + ?Sized)) -> Result<()> {
        if self.depth == DEEPEST {
            return Err(Error::custom("it has a cycle, or is nested too deeply"));
        }
        value.serialize(Self { depth: self.depth + 1 })
    }
}

type Name = &'static str;

macro_rules! accept {
    ($($method:ident($($kind:ty),*))*) => {
        $(fn $method(self $(, _: $kind)*) -> Result<()> { Ok(()) })*
    };
}

macro_rules! look_inside {
    ($($method:ident($($kind:ty),*))*) => {
        $(fn $method<T: Serialize + ?Sized>(self $(, _: $kind)*, value: &T) -> Result<()> { self.inside(value) })*
    };
}

macro_rules! open {
    ($($method:ident($($kind:ty),*) -> $compound:ident)*) => {
        $(type $compound = Self; fn $method(self $(, _: $kind)*) -> Result<Self> { Ok(self) })*
    };
}

impl Serializer for Check {
    type Ok = ();
    type Error = Error;

    fn serialize_f32(self, number: f32) -> Result<()> {
        self.serialize_f64(number.into())
    }

    fn serialize_f64(self, number: f64) -> Result<()> {
        if number.is_finite() { Ok(()) } else { Err(Error::custom(format_args!("it has {number}"))) }
    }

    accept! {
        serialize_i8(i8) serialize_i16(i16) serialize_i32(i32) serialize_i64(i64) serialize_i128(i128)
        serialize_u8(u8) serialize_u16(u16) serialize_u32(u32) serialize_u64(u64) serialize_u128(u128)
        serialize_bool(bool) serialize_char(char) serialize_str(&str) serialize_bytes(&[u8])
        serialize_none() serialize_unit() serialize_unit_struct(Name) serialize_unit_variant(Name, u32, Name)
    }

    look_inside! { serialize_some() serialize_newtype_struct(Name) serialize_newtype_variant(Name, u32, Name) }

    open! {
        serialize_seq(Option<usize>) -> SerializeSeq
        serialize_tuple(usize) -> SerializeTuple
        serialize_tuple_struct(Name, usize) -> SerializeTupleStruct
        serialize_tuple_variant(Name, u32, Name, usize) -> SerializeTupleVariant
        serialize_map(Option<usize>) -> SerializeMap
        serialize_struct(Name, usize) -> SerializeStruct
        serialize_struct_variant(Name, u32, Name, usize) -> SerializeStructVariant
    }
}

macro_rules! compounds {
    ($($compound:ident { $($method:ident($($kind:ty)?))* })*) => {
        $(impl ser::$compound for Check {
            type Ok = ();
            type Error = Error;
            $(fn $method<T: Serialize + ?Sized>(&mut self $(, _: $kind)?, value: &T) -> Result<()> { self.inside(value) })*
            accept! { end() }
        })*
    };
}

compounds! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeMap { serialize_key() serialize_value() }
    SerializeStruct { serialize_field(Name) }
    SerializeStructVariant { serialize_field(Name) }
}
