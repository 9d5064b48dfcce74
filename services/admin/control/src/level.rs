//! The cluster's level: the newest storage format that all of its admins read.

use std::sync::Arc;
use std::time::Duration;

use jetjob_format::STORAGE;
use jetjob_jetstream::{Level, StoreError};
use jetjob_protocol::Timestamp;
use jetjob_protocol::wire::OFFLINE_AFTER_MS;
use tokio::time::sleep;
use tracing::{debug, info, warn};

use crate::operations::Control;
use crate::upgrade::migrate;

const LOOK_EVERY: Duration = Duration::from_millis(100);
/// With more time between two of this admin's beats, NATS was away, and others' silence means nothing.
const UNBROKEN_MS: i64 = 2500;

/// Raises the level once no older admin is left, and then migrates what was stored before.
pub async fn raise_level(control: Arc<Control>) {
    // The first and the last of an unbroken series of this admin's beats.
    let mut heard: Option<(Timestamp, Timestamp)> = None;
    loop {
        sleep(LOOK_EVERY).await;
        let peers = control.scheduler.heartbeats.peers();
        let Some(last) = peers.get(&control.scheduler.admin.id).map(|own| own.stored_at) else { continue };
        let first = heard.filter(|(_, before)| last - *before < UNBROKEN_MS).map_or(last, |(first, _)| first);
        heard = Some((first, last));
        let mut older = peers.values().filter(|peer| peer.beat.format < STORAGE);
        let may_rise = older.all(|peer| last - peer.stored_at.max(first) >= OFFLINE_AFTER_MS);
        match step(&control, may_rise).await {
            Ok(true) => return std::future::pending().await,
            Ok(false) => {}
            Err(cause) => debug!("raising the level: {cause}"),
        }
    }
}

/// Returns whether nothing is left to do.
async fn step(control: &Control, may_rise: bool) -> Result<bool, StoreError> {
    let (revision, level) = control.store.read_level().await?;
    if level.format < STORAGE && may_rise {
        control.store.write_level(Level { format: STORAGE, ..level }, revision).await?;
        info!("every admin reads storage format {STORAGE}, which is now the cluster's level");
    } else if level.migrated < level.format && control.scheduler.claims.is_caretaker() {
        if let Err(cause) = migrate(control, level.migrated).await {
            warn!("stored data is not yet migrated to format {}, and this will be tried again: {cause}", level.format);
            sleep(100 * LOOK_EVERY).await;
            return Ok(false);
        }
        control.store.write_level(Level { migrated: level.format, ..level }, revision).await?;
        info!("stored data is migrated to format {}", level.format);
    }
    Ok(level.migrated == STORAGE)
}
