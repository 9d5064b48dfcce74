//! Reads the tables from a file of SQL: a dump, a client's export or a set-up script.

mod dialect;
mod parse;
mod script;
mod split;
mod values;

use std::io::{BufReader, Read};

use anyhow::{Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

pub use self::dialect::Dialect;
use self::script::Script;
use self::split::{Piece, Splitter};
use crate::tables::Tables;

/// A file shows its dialect within this much of its start, or is short enough to be read both ways.
const HEAD_BYTES: usize = 4 << 20;
const ASK: &str = "nothing shows which database it is from: give --dialect mysql, postgres, oracle or sqlserver";

/// Fills `tables` with what they want, so the file's other tables may have any size.
pub fn read_dump(input: impl Read, dialect: Option<Dialect>, tables: Tables) -> Result<Tables> {
    let mut rest = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input);
    let mut head = Vec::with_capacity(HEAD_BYTES);
    rest.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head)?;
    ensure!(!head.is_empty(), "it is empty, as when the export has failed");
    ensure!(!head.starts_with(b"PGDMP"), "this is an archive of pg_dump: pipe `pg_restore -f -` into `--dump -`");
    ensure!(
        !head[..head.len().min(100)].contains(&0),
        "this is not SQL; if it is compressed, unpack it into `--dump -`"
    );
    if let Some(dialect) = dialect.or_else(|| shown_by(&head)) {
        return Script::read(BufReader::with_capacity(1 << 16, head.chain(rest)), dialect, tables);
    }
    ensure!(head.len() < HEAD_BYTES, ASK);
    let read = |dialect| Script::read(&head[..], dialect, tables.clone());
    match (read(Dialect::Mysql), read(Dialect::Postgres)) {
        (Ok(one), Ok(other)) if one != other => bail!("its backslashes can be read in two ways, and {ASK}"),
        (Ok(tables), _) | (_, Ok(tables)) => Ok(tables),
        (Err(cause), _) => Err(cause),
    }
}

/// Goes only by what stands outside strings, since a job's script may hold anything.
fn shown_by(head: &[u8]) -> Option<Dialect> {
    let (mut splitter, mut is_no_mysql) = (Splitter::new(head, Dialect::Postgres), false);
    while let Ok(Some(piece)) = splitter.next(|_| false) {
        let shown = match &piece {
            Piece::Comment(start) => Dialect::of_comment(start),
            Piece::Statement(it) => Dialect::of_statement(it.certain_outline()),
        };
        if shown.is_some() {
            return shown;
        } else if let Piece::Statement(it) = piece {
            is_no_mysql |= Dialect::rules_out_mysql(it.certain_outline());
            if it.uncertain_from.is_some() {
                break;
            }
        }
    }
    is_no_mysql.then_some(Dialect::Postgres)
}
