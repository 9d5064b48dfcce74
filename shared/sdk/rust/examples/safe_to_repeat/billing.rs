use std::path::Path;
use std::sync::Arc;

use jetjob_sdk::{Context, Executor, Failure};
use rusqlite::{Connection, TransactionBehavior};

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS done (key TEXT PRIMARY KEY);
    CREATE TABLE IF NOT EXISTS charges (cents INTEGER);
    CREATE TABLE IF NOT EXISTS rates (job TEXT PRIMARY KEY, rate TEXT, token INTEGER);";

pub fn register(executor: Executor, database: &Path) -> rusqlite::Result<Executor> {
    Connection::open(database)?.execute_batch(SCHEMA)?;
    let database: Arc<Path> = database.into();
    let blocking = |work: fn(&Context, &mut Connection) -> Result<String, Failure>| {
        let database = database.clone();
        move |ctx: Context| {
            let database = database.clone();
            async move { tokio::task::spawn_blocking(move || work(&ctx, &mut Connection::open(database)?)).await? }
        }
    };
    Ok(executor.handler("charge", blocking(charge)).handler("set-rate", blocking(set_rate)))
}

/// Charges once for each tick, however often it is attempted.
fn charge(ctx: &Context, db: &mut Connection) -> Result<String, Failure> {
    let cents: i64 = ctx.params().parse().map_err(|_| Failure::give_up("params must be a number of cents"))?;
    let tx = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    if tx.execute("INSERT OR IGNORE INTO done (key) VALUES (?)", [ctx.idempotency_key()])? == 0 {
        return Ok("already charged".into());
    }
    tx.execute("INSERT INTO charges (cents) VALUES (?)", [cents])?;
    tx.commit()?;
    Ok(format!("charged {cents} cents"))
}

/// Never overwrites what a later start has written.
fn set_rate(ctx: &Context, db: &mut Connection) -> Result<String, Failure> {
    let written = db.execute(
        "INSERT INTO rates (job, rate, token) VALUES (?1, ?2, ?3)
         ON CONFLICT (job) DO UPDATE SET rate = ?2, token = ?3 WHERE token <= ?3",
        (ctx.job().as_str(), ctx.params(), i64::try_from(ctx.fencing_token())?),
    )?;
    if written == 0 {
        return Err(Failure::give_up("a later attempt has set the rate"));
    }
    Ok("rate set".into())
}
