//! Prints runs as they happen.

use futures_util::StreamExt;
use jetjob_api::Event;
use jetjob_messages::Code;
use tokio::io::AsyncWriteExt;

use crate::output;

pub const SUBJECT: &str = "jetjob.event.>";

pub async fn print(mut messages: async_nats::Subscriber) -> anyhow::Result<()> {
    // Not the blocking stdout: a reader that stalls must not keep dev from stopping.
    let mut stdout = tokio::io::stdout();
    while let Some(message) = messages.next().await {
        let events: Vec<Event> = serde_json::from_slice(&message.payload).unwrap_or_default();
        let text: String = events.iter().filter_map(line).collect();
        stdout.write_all(text.as_bytes()).await.and(stdout.flush().await).map_err(output::write_error)?;
    }
    anyhow::bail!("the connection to NATS has closed")
}

/// Every run is on offer for a moment, which is not worth a line.
fn line(event: &Event) -> Option<String> {
    let detail = match &event.reason {
        Some(reason) if reason.code == Code::Offered => return None,
        Some(reason) => output::short(&reason.message),
        None => String::new(),
    };
    let (at, status) = (output::whole_seconds(event.at), event.status.to_string());
    let line = format!("{at}  {}  {:<20}  {status:<9}  {detail}", event.id, event.job);
    Some(output::neutral(line.trim_end()) + "\n")
}
