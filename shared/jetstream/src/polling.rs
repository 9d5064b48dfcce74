//! Reads a stream message by message, which takes no consumer.

use futures_util::future::try_join_all;

use crate::connection::Store;
use crate::error::StoreError;
use crate::message::StoredMessage;

/// The messages on some subjects between two sequences, in order.
pub struct Scan<'a> {
    store: &'a Store,
    stream: &'a str,
    /// Fixed beforehand, so that no subject's later message overtakes one that another subject has just got.
    through: u64,
    /// Each filter with its next message.
    heads: Vec<(&'a str, StoredMessage)>,
}

impl<'a> Scan<'a> {
    /// With no `filters`, it reads every subject.
    pub async fn of(
        store: &'a Store,
        stream: &'a str,
        filters: &'a [String],
        (after, through): (u64, u64),
    ) -> Result<Self, StoreError> {
        let filters = Vec::from_iter(filters.iter().map(String::as_str).chain(filters.is_empty().then_some(">")));
        let firsts = try_join_all(filters.iter().map(|filter| store.next(stream, filter, after + 1))).await?;
        let heads = filters.into_iter().zip(firsts).filter_map(|(filter, first)| Some((filter, first?))).collect();
        Ok(Self { store, stream, through, heads })
    }

    pub async fn next(&mut self) -> Result<Option<StoredMessage>, StoreError> {
        self.heads.sort_by_key(|(_, message)| std::cmp::Reverse(message.sequence));
        let Some((filter, message)) = self.heads.pop_if(|(_, message)| message.sequence <= self.through) else {
            return Ok(None);
        };
        let following = self.store.next(self.stream, filter, message.sequence + 1).await?;
        self.heads.extend(following.map(|following| (filter, following)));
        Ok(Some(message))
    }
}
