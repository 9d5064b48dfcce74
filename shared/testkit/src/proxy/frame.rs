//! Cuts the NATS protocol into operations.

use std::io::{self, ErrorKind};
use std::ops::Range;

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};

const LONGEST_LINE: u64 = 1 << 20;
/// The most that a server can be set to accept.
const LARGEST_PAYLOAD: usize = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    ToServer,
    ToClient,
}

/// One operation, with its payload if it has one.
pub(super) struct Frame {
    pub bytes: Vec<u8>,
    /// For PUB, HPUB, MSG and HMSG.
    pub address: Option<Address>,
}

pub(super) struct Address {
    pub subject: String,
    pub reply: Option<String>,
    /// Where the headers are in the frame's bytes. The payload follows them.
    pub headers: Range<usize>,
}

impl Frame {
    pub fn payload(&self) -> &[u8] {
        self.address.as_ref().map_or(&[], |address| &self.bytes[address.headers.end..self.bytes.len() - "\r\n".len()])
    }

    pub fn set_payload(&mut self, payload: &[u8]) {
        let Some(Address { headers, .. }) = &mut self.address else { return };
        let line = String::from_utf8_lossy(&self.bytes[..headers.start]);
        let without_size = line.trim_end().trim_end_matches(|c: char| c.is_ascii_digit());
        let line = format!("{without_size}{}\r\n", headers.len() + payload.len());
        self.bytes = [line.as_bytes(), &self.bytes[headers.clone()], payload, b"\r\n"].concat();
        *headers = line.len()..line.len() + headers.len();
    }
}

/// Fails at the end of the input too.
pub(super) async fn read(input: &mut (impl AsyncBufRead + Unpin), announced: &[String]) -> io::Result<Frame> {
    let mut line = String::new();
    input.take(LONGEST_LINE).read_line(&mut line).await?;
    if !line.ends_with('\n') {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    let words: Vec<_> = line.split_ascii_whitespace().collect();
    // Where the reply subject stands if there is one, and how many lengths follow it.
    let (reply_at, lengths) = match words.first().map(|word| word.to_ascii_uppercase()).as_deref() {
        Some("PUB") => (2, 1),
        Some("HPUB") => (2, 2),
        Some("MSG") => (3, 1),
        Some("HMSG") => (3, 2),
        Some("INFO") => return with_servers(&line.trim_start()["INFO".len()..], announced),
        _ => return Ok(Frame { bytes: line.into_bytes(), address: None }),
    };
    let size = words.last().and_then(|size| size.parse().ok());
    let size: usize = size
        .filter(|&size| size <= LARGEST_PAYLOAD && words.len() >= reply_at + lengths)
        .ok_or(ErrorKind::InvalidData)?;
    let reply = (words.len() > reply_at + lengths).then(|| words[reply_at].to_owned());
    let header_size = if lengths == 2 { words[words.len() - 2].parse().ok() } else { Some(0) };
    let header_size: usize = header_size.filter(|&header_size| header_size <= size).ok_or(ErrorKind::InvalidData)?;
    let payload_at = line.len();
    let address = Some(Address { subject: words[1].to_owned(), reply, headers: payload_at..payload_at + header_size });

    let mut bytes = line.into_bytes();
    bytes.resize(payload_at + size + "\r\n".len(), 0);
    input.read_exact(&mut bytes[payload_at..]).await?;
    Ok(Frame { bytes, address })
}

/// A client that learned of the server's own addresses would reconnect round the proxy.
fn with_servers(info: &str, announced: &[String]) -> io::Result<Frame> {
    let mut info: serde_json::Map<_, _> = serde_json::from_str(info)?;
    info.retain(|key, _| !key.ends_with("connect_urls"));
    if !announced.is_empty() {
        info.insert("connect_urls".into(), announced.into());
    }
    Ok(Frame { bytes: format!("INFO {}\r\n", serde_json::Value::Object(info)).into_bytes(), address: None })
}
