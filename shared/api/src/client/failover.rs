//! Chooses the admin that gets a request, and goes on to the next where that is safe.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use reqwest::Request;

use super::admin::{Admin, CONNECT_TIMEOUT, Silence};
use super::error::{Cause, Error};
use super::reply::Reply;

/// They are sent as a POST, and change nothing.
const READ_ONLY_POSTS: [&str; 2] = ["api/v1/plan", "api/v1/preview"];

pub struct Admins {
    /// Never empty. Requests are written for the first.
    pub all: Vec<Admin>,
    /// The one that answered last.
    current: AtomicUsize,
}

impl Admins {
    pub fn new(all: Vec<Admin>) -> Self {
        Self { all, current: AtomicUsize::new(0) }
    }

    /// Also gives the admins that were passed over, if another than the last one answers.
    pub async fn exchange(&self, request: Request, timeout: Duration) -> Result<(Reply, Vec<Cause>), Error> {
        let route = request.url().as_str().strip_prefix(self.all[0].root.as_str());
        let route = route.expect("the request was made by this client");
        let only_reads = request.method().is_safe() || READ_ONLY_POSTS.contains(&route);
        let may_repeat = only_reads || request.headers().contains_key("idempotency-key");
        let (first, count) = (self.current.load(Ordering::Relaxed), self.all.len());

        // A change that a frozen or cut-off admin has taken cannot go to another, so each is asked first.
        let mut turns: VecDeque<_> = (first..first + count).map(|index| (index % count, count > 1)).collect();
        let (mut causes, mut is_in_doubt) = (BTreeMap::new(), false);
        while let Some((index, must_be_ready)) = turns.pop_front() {
            let admin = &self.all[index];
            let mut fail = |cause| causes.insert(index, Cause { address: admin.address(), cause });
            if must_be_ready {
                match admin.ask_if_ready(timeout.min(CONNECT_TIMEOUT)).await {
                    Ok(reply) if reply.status.is_success() => {}
                    Ok(reply) => {
                        // It can still list runs and say what is wrong, so it has a turn if none is ready.
                        turns.push_back((index, false));
                        fail(format!("not ready: {}", reply.complaint()));
                        continue;
                    }
                    Err(Silence { cause, .. }) => {
                        fail(cause);
                        continue;
                    }
                }
            }
            let mut copy = request.try_clone().expect("a body is never a stream");
            *copy.url_mut() = admin.url(route);
            let (cause, was_sent) = match admin.execute(copy).await {
                Ok(reply) if count > 1 && reply.is_unavailable() => (reply.complaint(), true),
                Ok(reply) => {
                    self.current.store(index, Ordering::Relaxed);
                    causes.retain(|other, _| *other != index && index != first);
                    return Ok((reply, causes.into_values().collect()));
                }
                Err(Silence { cause, was_sent }) => (cause, was_sent),
            };
            fail(cause);
            is_in_doubt |= was_sent && !only_reads;
            if was_sent && !may_repeat {
                break;
            }
        }
        Err(Error::Unanswered { causes: causes.into_values().collect(), is_in_doubt })
    }
}
