//! Takes in the bodies of requests, in bounded time and memory.

use std::sync::Arc;
use std::time::Duration;

use axum::Extension;
use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::Response;
use futures_util::StreamExt;
use jetjob_admin_control::{Caller, Failure, Result};
use jetjob_protocol::limits::REQUEST_BYTES;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use crate::rejection::Answer;

/// Of the large bodies that are being read or worked on.
const ROOM_BYTES: usize = 2 * REQUEST_BYTES;
/// The limit on connections is enough for these.
const SMALL_BYTES: usize = 64 << 10;

pub struct Intake {
    patience: Duration,
    room: Semaphore,
}

pub fn too_large(detail: String) -> Failure {
    Failure::new(StatusCode::PAYLOAD_TOO_LARGE, "too_large", detail)
}

/// Has large requests take turns. A stranger gets none to hold on to: open routes read only small bodies.
pub async fn take_turn(Extension(intake): Extension<Arc<Intake>>, request: Request, next: Next) -> Answer<Response> {
    let bytes = most_bytes(request.body(), REQUEST_BYTES);
    let is_queued = bytes > SMALL_BYTES && request.extensions().get::<Arc<Caller>>().is_some();
    let turn = timeout(intake.patience, intake.room.acquire_many(if is_queued { bytes as u32 } else { 0 })).await;
    let _turn = turn.map_err(|_| Failure::unavailable("this admin is busy with other large requests; try again"))?;
    Ok(next.run(request).await)
}

fn most_bytes(body: &Body, limit: usize) -> usize {
    body.size_hint().upper().map_or(limit, |length| length.min(limit as u64) as usize)
}

impl Intake {
    pub fn new(patience: Duration) -> Self {
        Self { patience, room: Semaphore::new(ROOM_BYTES) }
    }

    pub(super) async fn read(&self, body: Body, limit: usize) -> Result<Vec<u8>> {
        let reading = async {
            // A client that is still sending would see only a broken connection, so a body that is not
            // far over the limit is read, and dropped, before it is refused.
            let is_far_over = |length: u64| length > 2 * limit as u64;
            let (promised, mut length) = (body.size_hint().lower(), 0);
            let (mut bytes, mut chunks) = (Vec::with_capacity(most_bytes(&body, limit)), body.into_data_stream());
            while !is_far_over(promised.max(length))
                && let Some(chunk) = chunks.next().await
            {
                let chunk = chunk.map_err(|cause| Failure::new(StatusCode::BAD_REQUEST, "bad_body", cause))?;
                length += chunk.len() as u64;
                if promised.max(length) <= limit as u64 {
                    bytes.extend_from_slice(&chunk);
                }
            }
            if promised.max(length) <= limit as u64 {
                return Ok(bytes);
            }
            let limit = if limit < 1 << 20 { format!("{} KiB", limit >> 10) } else { format!("{} MiB", limit >> 20) };
            Err(too_large(format!("a request has at most {limit}")))
        };
        timeout(self.patience, reading).await.unwrap_or_else(|_| {
            let detail = format!("the body did not arrive within {:?}", self.patience);
            Err(Failure::new(StatusCode::REQUEST_TIMEOUT, "bad_body", detail))
        })
    }
}
