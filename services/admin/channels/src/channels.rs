use jetjob_api::AppSettings;
use jetjob_jetstream::subjects::{ALERTS_BUCKET, META_BUCKET};
use jetjob_jetstream::{Collection, Store};

use crate::delivery::{Delivery, Tested};
use crate::keys::Keys;
use crate::stored::{Holders, StoredChannel};

pub struct Channels {
    pub stored: Collection<StoredChannel>,
    /// Of each app.
    pub settings: Collection<AppSettings>,
    pub deliveries: Collection<Delivery>,
    pub(crate) tests: Collection<Tested>,
    pub(crate) store: Store,
    pub(crate) keys: Keys,
    pub(crate) holders: Collection<Holders>,
}

impl Channels {
    pub fn new(store: &Store, keys: Keys) -> Self {
        Self {
            stored: Collection::new(store, META_BUCKET, "channel"),
            settings: Collection::new(store, META_BUCKET, "settings"),
            deliveries: Collection::new(store, ALERTS_BUCKET, "delivery"),
            tests: Collection::new(store, ALERTS_BUCKET, "test"),
            holders: Collection::new(store, META_BUCKET, "keys"),
            store: store.clone(),
            keys,
        }
    }
}
