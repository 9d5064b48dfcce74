//! Works out the values of a row.

use anyhow::{Result, anyhow};
use sqlparser::ast::{BinaryOperator, Expr, Function, FunctionArg, FunctionArgExpr, FunctionArguments, Value};

pub const NOT_UTF8: &str = "a row is not in UTF-8: export it so, or convert it, as with `iconv -f GB18030 -t UTF-8`";

#[derive(Clone)]
pub enum Cell {
    Text(String),
    /// The column's default, or the next number.
    Default,
    /// What only the database could work out, such as `now()`. This is its SQL.
    Unknown(String),
}

pub fn of(expression: &Expr) -> Cell {
    let sql = || expression.to_string();
    match text(expression) {
        Some(text) => Cell::Text(text),
        None if sql().eq_ignore_ascii_case("default") || sql().to_ascii_lowercase().contains("nextval") => {
            Cell::Default
        }
        None => Cell::Unknown(sql()),
    }
}

/// NULL is empty.
fn text(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Value(value) => literal(&value.value),
        Expr::TypedString(typed) => literal(&typed.value.value),
        Expr::Nested(inner) | Expr::Prefixed { value: inner, .. } => text(inner),
        Expr::Cast { expr, .. } | Expr::Collate { expr, .. } | Expr::Convert { expr, .. } => text(expr),
        Expr::UnaryOp { op, expr } => Some(format!("{op}{}", text(expr)?)),
        Expr::BinaryOp { left, op: BinaryOperator::StringConcat, right } => Some(text(left)? + &text(right)?),
        Expr::Function(function) => call(function),
        _ => None,
    }
}

fn literal(value: &Value) -> Option<String> {
    match value {
        Value::Null => Some(String::new()),
        Value::Boolean(value) => Some(u8::from(*value).to_string()),
        Value::Number(digits, _) => Some(digits.clone()),
        Value::HexStringLiteral(digits) => String::from_utf8(hex::decode(digits).ok()?).ok(),
        Value::SingleQuotedByteStringLiteral(bits) => Some(u64::from_str_radix(bits, 2).ok()?.to_string()),
        other => other.clone().into_string(),
    }
}

/// The functions in which clients wrap what they export.
fn call(function: &Function) -> Option<String> {
    let FunctionArguments::List(list) = &function.args else { return None };
    let argument = |argument: &FunctionArg| match argument {
        FunctionArg::Unnamed(FunctionArgExpr::Expr(expression)) => text(expression),
        _ => None,
    };
    let arguments: Vec<String> = list.args.iter().map(argument).collect::<Option<_>>()?;
    match (function.name.to_string().to_ascii_lowercase().as_str(), &arguments[..]) {
        ("concat" | "empty_clob" | "to_clob" | "to_nclob", _) => Some(arguments.concat()),
        ("to_date" | "to_timestamp", [time, ..]) => Some(time.clone()),
        ("chr" | "char", [code]) => code.parse().ok().filter(u8::is_ascii).map(|code| char::from(code).into()),
        _ => None,
    }
}

/// A line of PostgreSQL's `COPY`.
pub fn of_copy(line: &[u8]) -> Result<Vec<Cell>> {
    let field = |field: &[u8]| {
        let (mut bytes, mut text) = (field.iter().copied(), Vec::new());
        while let Some(byte) = bytes.next() {
            text.extend(match (byte == b'\\').then(|| bytes.next()).flatten() {
                None => Some(byte),
                Some(b'N') => None,
                Some(letter) => Some(b"btnvfr".iter().position(|it| *it == letter).map_or(letter, |at| 8 + at as u8)),
            });
        }
        String::from_utf8(text).map(Cell::Text).map_err(|_| anyhow!(NOT_UTF8))
    };
    line.split(|byte| *byte == b'\t').map(field).collect()
}
