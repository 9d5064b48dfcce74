//! Catches a handler's panic with its trace, which exists only before the stack unwinds.

use std::any::Any;
use std::backtrace::Backtrace;
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use futures_util::FutureExt;

tokio::task_local! {
    /// The latest panic of the handler that is being polled: what and where, and its trace.
    static LATEST: Cell<Option<(String, Backtrace)>>;
}

pub(crate) struct Panic {
    pub message: String,
    /// Absent if the application has replaced the hook, or the panic was passed on from another thread.
    pub trace: Option<String>,
}

/// Adds to the process's panic hook, which goes on doing what it did.
pub(crate) fn keep_traces() {
    static HOOKED: Once = Once::new();
    HOOKED.call_once(|| {
        let earlier = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            _ = LATEST.try_with(|latest| latest.set(Some((info.to_string(), Backtrace::force_capture()))));
            earlier(info);
        }));
    });
}

pub(crate) async fn catch<T>(work: impl Future<Output = T>) -> Result<T, Panic> {
    let caught = async {
        AssertUnwindSafe(work).catch_unwind().await.map_err(|panic| Panic {
            message: text(&*panic).into(),
            trace: LATEST.with(Cell::take).map(|(summary, trace)| format!("{summary}\n{trace}")),
        })
    };
    LATEST.scope(Cell::new(None), caught).await
}

fn text(panic: &(dyn Any + Send)) -> &str {
    let owned = panic.downcast_ref::<String>().map(String::as_str);
    owned.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("no message")
}
