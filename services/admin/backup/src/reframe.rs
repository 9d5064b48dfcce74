//! Cuts a stream's snapshot, which NATS compresses with S2, into small uncompressed frames.
//!
//! NATS gives a restore up when it has taken no data for 5 s, and takes none while it stores a frame's
//! messages. With `sync_interval: always` it syncs each, and its own frames of 1 MiB hold thousands.

use anyhow::{Context, ensure};

const PIECE_BYTES: usize = 8 << 10;
const LONGEST_BLOCK: usize = 4 << 20;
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
        let data = if frame[0] == COMPRESSED { decompress(body) } else { Some(body.into()) };
        let data = data.context("NATS wrote a frame that cannot be decompressed")?;
        ensure!(checksum(&data) == sum, "NATS wrote a frame with a wrong checksum");
        let plain = |piece: &[u8]| [&[PLAIN], &(piece.len() + 4).to_le_bytes()[..3], &checksum(piece), piece].concat();
        Ok(Some(data.chunks(PIECE_BYTES).map(plain).collect()))
    }
}

fn little_endian(bytes: &[u8]) -> usize {
    bytes.iter().rev().fold(0, |number, byte| number << 8 | usize::from(*byte))
}

/// CRC-32C, masked as in Snappy.
fn checksum(bytes: &[u8]) -> [u8; 4] {
    crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
}

/// An S2 block: Snappy's, plus copies that repeat the last offset.
fn decompress(block: &[u8]) -> Option<Vec<u8>> {
    // It begins with its length as a varint, which the checksum makes needless.
    let mut input = &block[block.iter().position(|byte| *byte < 0x80)? + 1..];
    let number = |input: &mut &[u8], bytes: usize| input.split_off(..bytes).map(little_endian);
    let (mut output, mut offset) = (Vec::new(), 0);
    while let Some(tag) = number(&mut input, 1) {
        let mut length = tag >> 2;
        match tag & 3 {
            0 => {
                let length = if length < 60 { length } else { number(&mut input, length - 59)? };
                output.extend_from_slice(input.split_off(..=length)?);
                continue;
            }
            1 => {
                let near = (tag & 0xe0) << 3 | number(&mut input, 1)?;
                offset = if near == 0 { offset } else { near };
                length = 4 + match (near, length & 7) {
                    (0, 5) => number(&mut input, 1)? + 4,
                    (0, 6) => number(&mut input, 2)? + (1 << 8),
                    (0, 7) => number(&mut input, 3)? + (1 << 16),
                    (_, length) => length,
                };
            }
            kind => (offset, length) = (number(&mut input, if kind == 2 { 2 } else { 4 })?, length + 1),
        }
        let from = output.len().checked_sub(offset).filter(|_| offset > 0 && output.len() + length <= LONGEST_BLOCK)?;
        // A copy may overlap its own output.
        while length > 0 {
            let step = length.min(output.len() - from);
            output.extend_from_within(from..from + step);
            length -= step;
        }
    }
    Some(output)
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
