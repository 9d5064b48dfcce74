//! Opens the files in which an admin keeps its copies of what NATS holds, and sets aside one that is of no use.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use rusqlite::{Connection, ErrorCode, OptionalExtension};
use serde::Serialize;
use serde::de::DeserializeOwned;
use uuid::Uuid;

const SETTINGS: &str = "
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    PRAGMA wal_autocheckpoint = 8192;
    PRAGMA journal_size_limit = 67108864;
    PRAGMA temp_store = MEMORY;";

const CACHE_KIB: i64 = 8 << 10;
const LARGE_CACHE_KIB: i64 = 128 << 10;

pub struct Schema {
    /// As the log calls the file.
    pub name: &'static str,
    /// Of the tables, and of the encoding of what is in them.
    pub version: i64,
    /// They include `meta`.
    pub tables: &'static str,
}

/// The connection is inside a transaction, as it is after each commit.
pub fn open(path: &Path, cluster: Uuid, schema: &Schema) -> anyhow::Result<Connection> {
    match open_as_it_is(path, cluster, schema) {
        Err(cause) if is_in_use(&cause) => {
            bail!("another admin is using {}: give each its own --data-dir", path.display())
        }
        Err(cause) if is_damage(&cause) => {
            set_aside(path, schema, &cause)?;
            open_as_it_is(path, cluster, schema)
        }
        other => other,
    }
    .with_context(|| format!("cannot open the {} {}", schema.name, path.display()))
}

fn open_as_it_is(path: &Path, cluster: Uuid, &Schema { version, tables, .. }: &Schema) -> anyhow::Result<Connection> {
    let sql = Connection::open(path)?;
    sql.busy_timeout(std::time::Duration::from_secs(1))?;
    sql.set_prepared_statement_cache_capacity(96);
    sql.execute_batch(SETTINGS)?;
    set_cache(&sql, false)?;
    sql.execute_batch("BEGIN IMMEDIATE")?;
    match sql.pragma_query_value(None, "user_version", |row| row.get(0))? {
        0 => {
            sql.execute_batch(tables)?;
            sql.pragma_update(None, "user_version", version)?;
            write_meta(&sql, "cluster", &cluster)?;
            sql.execute_batch("COMMIT; BEGIN")?;
        }
        same if same == version => ensure!(read_meta::<Uuid>(&sql, "cluster")? == cluster, "it is of another cluster"),
        other => bail!("it has schema {other}, and this version uses schema {version}"),
    }
    Ok(sql)
}

pub fn set_cache(sql: &Connection, is_large: bool) -> anyhow::Result<()> {
    Ok(sql.pragma_update(None, "cache_size", -if is_large { LARGE_CACHE_KIB } else { CACHE_KIB })?)
}

fn code(cause: &anyhow::Error) -> Option<ErrorCode> {
    cause.downcast_ref::<rusqlite::Error>()?.sqlite_error_code()
}

fn is_in_use(cause: &anyhow::Error) -> bool {
    code(cause) == Some(ErrorCode::DatabaseBusy)
}

/// Whether the file's contents are to blame, as opposed to the disk or the system.
pub fn is_damage(cause: &anyhow::Error) -> bool {
    use ErrorCode::{CannotOpen, DatabaseBusy, DiskFull, OutOfMemory, ReadOnly, SystemIoFailure};
    !matches!(code(cause), Some(CannotOpen | DatabaseBusy | DiskFull | OutOfMemory | ReadOnly | SystemIoFailure))
}

/// Replaces the file that was last set aside, so that they do not pile up.
pub fn set_aside(path: &Path, Schema { name, .. }: &Schema, cause: &anyhow::Error) -> anyhow::Result<()> {
    let aside = with_suffix(path, ".old");
    tracing::warn!("building the {name} anew, and setting the old one aside as {}: {cause:#}", aside.display());
    let _ = std::fs::remove_file(with_suffix(&aside, "-wal"));
    for suffix in ["-wal", ""] {
        match std::fs::rename(with_suffix(path, suffix), with_suffix(&aside, suffix)) {
            Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => {
                return Err(cause).with_context(|| format!("cannot set {} aside", path.display()));
            }
            _ => {}
        }
    }
    Ok(())
}

/// What the tables take. The file grows only once it has no free page.
pub fn used_bytes(sql: &Connection) -> anyhow::Result<u64> {
    let number = |pragma| sql.pragma_query_value(None, pragma, |row| row.get::<_, i64>(0));
    Ok(((number("page_count")? - number("freelist_count")?) * number("page_size")?) as u64)
}

pub fn remove(path: &Path) {
    for suffix in ["-wal", ""] {
        let _ = std::fs::remove_file(with_suffix(path, suffix));
    }
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    PathBuf::from(name)
}

pub fn read_meta<T: DeserializeOwned + Default>(sql: &Connection, name: &str) -> anyhow::Result<T> {
    let value: Option<Vec<u8>> =
        sql.query_row("SELECT value FROM meta WHERE name = ?", [name], |row| row.get(0)).optional()?;
    Ok(value.map(|value| serde_json::from_slice(&value)).transpose()?.unwrap_or_default())
}

pub fn write_meta(sql: &Connection, name: &str, value: &impl Serialize) -> anyhow::Result<()> {
    sql.prepare_cached("REPLACE INTO meta VALUES (?, ?)")?.execute((name, serde_json::to_vec(value)?))?;
    Ok(())
}
