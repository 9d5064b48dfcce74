//! What a handler returns.

use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use crate::core::{Ending, millis};
use crate::panics::{self, Panic};
use crate::{Context, LogSource};

/// Why a handler did not succeed. Anything that can be displayed converts to it, so `?` works.
#[derive(Debug)]
pub struct Failure(Ending);

impl Failure {
    /// A failure that is retried if the job has retries left.
    pub fn new(message: impl Into<String>) -> Self {
        Self(Ending::Failed(message.into()))
    }

    /// A failure that no retry would cure.
    pub fn give_up(message: impl Into<String>) -> Self {
        Self(Ending::GaveUp(message.into()))
    }

    /// Asks to be tried again after a while. That spends no retry.
    pub fn later(after: Duration, message: impl Into<String>) -> Self {
        Self(Ending::Later { after_ms: millis(after), message: message.into() })
    }

    pub fn message(&self) -> &str {
        match &self.0 {
            Ending::Failed(message) | Ending::GaveUp(message) | Ending::Later { message, .. } => message,
            Ending::Succeeded(_) | Ending::Dropped => "",
        }
    }

    /// Whether it was made by [`give_up`](Self::give_up).
    pub fn gives_up(&self) -> bool {
        matches!(self.0, Ending::GaveUp(_))
    }

    /// The delay, if it was made by [`later`](Self::later).
    pub fn retry_after(&self) -> Option<Duration> {
        let Ending::Later { after_ms, .. } = self.0 else { return None };
        Some(Duration::from_millis(after_ms as u64))
    }
}

impl<E: Display> From<E> for Failure {
    fn from(error: E) -> Self {
        // The alternate form is how `anyhow` and its like show their causes.
        Self::new(format!("{error:#}"))
    }
}

/// What a handler returns on success: `()`, or a `String` that becomes the attempt's message.
pub trait ResultMessage {
    fn into_message(self) -> String;
}

impl ResultMessage for () {
    fn into_message(self) -> String {
        String::new()
    }
}

impl ResultMessage for String {
    fn into_message(self) -> String {
        self
    }
}

pub(crate) type Handler = Arc<dyn Fn(Context) -> BoxFuture<'static, Ending> + Send + Sync>;

pub(crate) fn erase<F, Fut, T>(handler: F) -> Handler
where
    F: Fn(Context) -> Fut + Send + Sync + 'static,
    Fut: Future<Output = Result<T, Failure>> + Send + 'static,
    T: ResultMessage,
{
    Arc::new(move |context| {
        Box::pin(handler(context).map(|result| match result {
            Ok(value) => Ending::Succeeded(value.into_message()),
            Err(Failure(ending)) => ending,
        }))
    })
}

pub(crate) async fn call(handler: Handler, context: Context) -> Ending {
    let caught = panics::catch(async { handler(context.clone()).await }).await;
    caught.unwrap_or_else(|Panic { message, trace }| {
        let message = format!("the handler panicked: {message}");
        context.log_from(LogSource::Stderr, trace.as_ref().unwrap_or(&message));
        Ending::Failed(message)
    })
}
