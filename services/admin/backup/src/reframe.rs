//! Cuts a stream's snapshot, which NATS compresses with S2, into small uncompressed frames.
//!
//! NATS gives a restore up when it has taken no data for 5 s, and takes none while it stores a frame's
//! messages. With `sync_interval: always` it syncs each, and its own frames of 1 MiB hold thousands.

use anyhow::{Context, ensure};

const PIECE_BYTES: usize = 8 << 10;
const COMPRESSED: u8 = 0;
const PLAIN: u8 = 1;

#[derive(Default)]
pub struct Reframer {
    /// The beginning of a frame.
    pub rest: Vec<u8>,
}

impl Reframer {
    /// Returns the small frames for each frame that is now whole, one such frame at a time.
    pub fn next(&mut self) -> anyhow::Result<Option<Vec<Vec<u8>>>> {
        let length = self.rest.get(1..4).map(|length| 4 + little_endian(length));
        let Some(length) = length.filter(|length| *length <= self.rest.len()) else { return Ok(None) };
        let frame: Vec<u8> = self.rest.drain(..length).collect();
        if frame[0] > PLAIN {
            return Ok(Some(vec![frame]));
        }
        let (sum, body) = frame[4..].split_at_checked(4).context("NATS wrote a frame with no checksum")?;
        let data = if frame[0] == COMPRESSED { minlz::decode(body).ok() } else { Some(body.into()) };
        let data = data.context("NATS wrote a frame that cannot be decompressed")?;
        ensure!(checksum(&data) == sum, "NATS wrote a frame with a wrong checksum");
        let plain = |piece: &[u8]| [&[PLAIN], &(piece.len() + 4).to_le_bytes()[..3], &checksum(piece), piece].concat();
        Ok(Some(data.chunks(PIECE_BYTES).map(plain).collect()))
    }
}

fn little_endian(bytes: &[u8]) -> usize {
    bytes.iter().rev().fold(0, |number, byte| number << 8 | usize::from(*byte))
}

fn checksum(bytes: &[u8]) -> [u8; 4] {
    minlz::crc::crc(bytes).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_compressed_frame_becomes_small_plain_ones() {
        let data = b"abc".repeat(30_000);
        // Three literal bytes, a copy of 6 from 3 back, and a repeat for the rest.
        let repeat = (data.len() - 9 - 4 - (1 << 16)).to_le_bytes();
        let block = [&[0x90, 0xbf, 0x05, 2 << 2][..], b"abc", &[2 << 2 | 1, 3, 7 << 2 | 1, 0], &repeat[..3]].concat();
        let frame = [&[COMPRESSED, block.len() as u8 + 4, 0, 0][..], &checksum(&data), &block].concat();

        let mut reframer = Reframer { rest: frame[..10].into() };
        assert!(reframer.next().unwrap().is_none());
        reframer.rest.extend(&frame[10..]);
        let pieces = reframer.next().unwrap().unwrap();
        assert!(pieces.iter().all(|piece| piece.len() <= PIECE_BYTES + 8));
        assert_eq!(pieces.iter().flat_map(|piece| &piece[8..]).copied().collect::<Vec<_>>(), data);

        let mut changed = frame;
        changed[12] = b'x';
        assert!(Reframer { rest: changed }.next().is_err());
    }
}
