//! A request to whichever admin takes it, with a reply of any size.
//!
//! The one that takes it says so at once with an empty message. The reply follows in pieces, and then another empty one.

use std::time::Duration;

use async_nats::{StatusCode, Subscriber};
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::time::timeout;

use crate::connection::Store;
use crate::error::StoreError;

/// A frozen admin still listens, so after this long the request is sent again, most likely to another.
const TAKEN_WITHIN: Duration = Duration::from_millis(250);
const TRIES: usize = 12;

impl Store {
    /// Nothing bounds the wait once an admin has taken it.
    pub async fn request_long(&self, subject: String, request: Bytes) -> Result<Vec<u8>, StoreError> {
        let (mut pieces, mut reply) = (self.hand_over(subject, request).await?, Vec::new());
        while let Some(piece) = pieces.next().await.filter(|piece| !piece.payload.is_empty()) {
            reply.extend_from_slice(&piece.payload);
        }
        // This fails if a piece was lost.
        minlz::decode(&reply).map_err(|_| StoreError::NoAnswer)
    }

    async fn hand_over(&self, subject: String, request: Bytes) -> Result<Subscriber, StoreError> {
        self.check_size(&subject, &request)?;
        for _ in 0..TRIES {
            self.check().await?;
            let inbox = self.new_inbox();
            let mut replies = self.subscribe(inbox.clone()).await?;
            let sent = self.client().publish_with_reply(subject.clone(), inbox, request.clone());
            sent.await.map_err(StoreError::other)?;
            match timeout(TAKEN_WITHIN.max(self.allowance()), replies.next()).await.ok().flatten() {
                Some(first) if first.status == Some(StatusCode::NO_RESPONDERS) => break,
                Some(_) => return Ok(replies),
                None => {}
            }
        }
        Err(StoreError::NoResponders)
    }

    pub async fn reply_long(&self, to: &str, reply: impl Future<Output = Bytes>) -> Result<(), StoreError> {
        self.publish(to, Bytes::new()).await?;
        let packed = Bytes::from(minlz::encode(&reply.await));
        for piece in packed.chunks(self.piece_bytes()) {
            self.publish(to, packed.slice_ref(piece)).await?;
        }
        self.publish(to, Bytes::new()).await
    }
}
