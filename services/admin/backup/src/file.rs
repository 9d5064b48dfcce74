//! The backup file: a line such as `jetjob backup 2`, with the cluster's level, then frames of a kind byte, a
//! big-endian 32-bit length and that many bytes. A part is a frame of JSON and the data frames after it. The last frame is the SHA-256
//! of all before it.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::Context;
use async_nats::jetstream::stream::Config;
use jetjob_engine::journal::SnapshotRef;
use jetjob_format::STORAGE;
use jetjob_protocol::{ClusterInfo, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use crate::outcome::Failure;

const MAGIC: &str = "jetjob backup ";
const FRAME_BYTES: usize = 128 << 10;
const PART: u8 = b'P';
const DATA: u8 = b'D';
const END: u8 = b'E';

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    /// Comes first.
    Cluster { cluster: ClusterInfo, taken_at: Timestamp, nats_version: String },
    /// A stream to create empty.
    Empty { config: Config },
    /// Its data is a partition's state.
    Snapshot { partition: u16, snapshot: SnapshotRef },
    /// Its data is JetStream's own snapshot of a stream, which keeps sequences and times.
    Stream { config: Config, state: Value },
    /// Its data is the value of a key in the meta bucket.
    Setting { key: String },
}

/// Nothing is at the path until [`finish`](Self::finish).
pub struct Writer {
    file: BufWriter<NamedTempFile>,
    path: PathBuf,
    digest: Sha256,
    pub bytes: u64,
}

impl Writer {
    pub fn create(path: &Path, level: u32) -> anyhow::Result<Self> {
        let create = || {
            let path = std::path::absolute(path)?;
            // Replacing a directory would fail only at the end, and replacing a device would succeed.
            if path.metadata().is_ok_and(|found| !found.is_file()) {
                return Err(io::Error::other("it is not a regular file"));
            }
            let file = NamedTempFile::with_prefix_in(".jetjob-backup-", path.parent().unwrap_or(&path))?;
            let mut writer = Self { file: BufWriter::new(file), path, digest: Sha256::new(), bytes: 0 };
            writer.write(format!("{MAGIC}{level}\n").as_bytes())?;
            Ok(writer)
        };
        Ok(create().map_err(|cause| Failure::BadFile(format!("cannot write {}: {cause}", path.display())))?)
    }

    pub fn part(&mut self, part: &Part) -> anyhow::Result<()> {
        self.frame(PART, &serde_json::to_vec(part)?)
    }

    pub fn data(&mut self, bytes: &[u8]) -> anyhow::Result<()> {
        bytes.chunks(FRAME_BYTES).try_for_each(|chunk| self.frame(DATA, chunk))
    }

    /// Returns the file's size.
    pub fn finish(mut self) -> anyhow::Result<u64> {
        self.frame(END, &self.digest.clone().finalize())?;
        let persist = || {
            let file = self.file.into_inner()?;
            file.as_file().sync_all()?;
            file.persist(&self.path)?;
            File::open(self.path.parent().unwrap_or(&self.path))?.sync_all()
        };
        persist().with_context(|| format!("cannot write {}", self.path.display()))?;
        Ok(self.bytes)
    }

    fn frame(&mut self, kind: u8, bytes: &[u8]) -> anyhow::Result<()> {
        anyhow::ensure!(bytes.len() <= FRAME_BYTES, "a stream's description is too long for a backup");
        let pieces = [&[kind][..], &(bytes.len() as u32).to_be_bytes(), bytes];
        let written = pieces.into_iter().try_for_each(|piece| self.write(piece));
        written.with_context(|| format!("cannot write {}", self.path.display()))
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.digest.update(bytes);
        self.bytes += bytes.len() as u64;
        self.file.write_all(bytes)
    }
}

pub struct Reader {
    file: BufReader<File>,
    path: PathBuf,
    digest: Sha256,
    pub bytes: u64,
    pub size: u64,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self, Failure> {
        let opened = File::open(path).and_then(|file| Ok((file.metadata()?.len(), file)));
        let (size, file) = opened.map_err(|cause| unreadable(path, cause))?;
        let mut reader = Self { file: BufReader::new(file), path: path.into(), digest: Sha256::new(), bytes: 0, size };
        reader.rewind()?;
        Ok(reader)
    }

    /// Goes to the first part.
    pub fn rewind(&mut self) -> Result<(), Failure> {
        let mut line = Vec::new();
        let read = self.file.rewind().and_then(|()| self.file.by_ref().take(32).read_until(b'\n', &mut line));
        self.bytes = read.map_err(|cause| unreadable(&self.path, cause))? as u64;
        self.digest = Sha256::new_with_prefix(&line);
        let version = str::from_utf8(&line).ok().and_then(|line| line.strip_prefix(MAGIC)?.trim_end().parse().ok());
        match version {
            Some(1..=STORAGE) => Ok(()),
            Some(newer) if newer > STORAGE => Err(self.bad(&format!(
                "is a backup of version {newer}, and this jetjob reads up to version {STORAGE}: upgrade it"
            ))),
            _ => Err(self.bad("is not a jetjob backup")),
        }
    }

    /// The next part, past any unread data. `None` once the checksum has proved the whole file.
    pub fn part(&mut self) -> Result<Option<Part>, Failure> {
        while self.data()?.is_some() {}
        let digest = self.digest.clone().finalize();
        match self.frame()? {
            (PART, bytes) => serde_json::from_slice(&bytes).map(Some).map_err(|_| self.damaged()),
            (END, bytes) if bytes == digest[..] && self.bytes == self.size => Ok(None),
            _ => Err(self.damaged()),
        }
    }

    /// The next piece of the current part's data.
    pub fn data(&mut self) -> Result<Option<Vec<u8>>, Failure> {
        let next = self.file.fill_buf().map_err(|cause| unreadable(&self.path, cause))?;
        if next.first() == Some(&DATA) { Ok(Some(self.frame()?.1)) } else { Ok(None) }
    }

    pub fn all_data(&mut self) -> Result<Vec<u8>, Failure> {
        let mut all = Vec::new();
        while let Some(piece) = self.data()? {
            all.extend(piece);
        }
        Ok(all)
    }

    pub fn damaged(&self) -> Failure {
        self.bad("is damaged")
    }

    fn bad(&self, why: &str) -> Failure {
        Failure::BadFile(format!("{} {why}", self.path.display()))
    }

    fn frame(&mut self) -> Result<(u8, Vec<u8>), Failure> {
        let head = self.read(5)?;
        let length = u32::from_be_bytes([head[1], head[2], head[3], head[4]]) as usize;
        if length > FRAME_BYTES { Err(self.damaged()) } else { Ok((head[0], self.read(length)?)) }
    }

    fn read(&mut self, length: usize) -> Result<Vec<u8>, Failure> {
        let mut bytes = vec![0; length];
        self.file.read_exact(&mut bytes).map_err(|cause| match cause.kind() {
            ErrorKind::UnexpectedEof => self.bad("is cut short or damaged"),
            _ => unreadable(&self.path, cause),
        })?;
        self.digest.update(&bytes);
        self.bytes += length as u64;
        Ok(bytes)
    }
}

fn unreadable(path: &Path, cause: io::Error) -> Failure {
    Failure::BadFile(format!("cannot read {}: {cause}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(path: &Path) -> Result<Vec<Vec<u8>>, Failure> {
        let (mut reader, mut values) = (Reader::open(path)?, Vec::new());
        while reader.part()?.is_some() {
            values.push(reader.all_data()?);
        }
        Ok(values)
    }

    fn write(path: &Path, values: &[Vec<u8>]) -> Writer {
        let mut writer = Writer::create(path, STORAGE).unwrap();
        for value in values {
            writer.part(&Part::Setting { key: "key".into() }).unwrap();
            writer.data(value).unwrap();
        }
        writer
    }

    #[test]
    fn a_file_is_replaced_only_by_a_finished_one() {
        let directory = tempfile::tempdir().unwrap();
        let (path, values) = (directory.path().join("backup"), [vec![7; 3 * FRAME_BYTES + 1], vec![]]);
        write(&path, &values).finish().unwrap();
        drop(write(&path, &[vec![1]]));
        assert_eq!(read(&path).unwrap(), values);
        assert_eq!(directory.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn every_cut_change_or_addition_is_noticed() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("backup");
        write(&path, &[b"one".into(), b"two".into()]).finish().unwrap();
        let whole = std::fs::read(&path).unwrap();
        for index in 0..whole.len() {
            let mut changed = whole.clone();
            changed[index] ^= 1;
            for bytes in [&whole[..index], &changed, &[&whole, &whole[index..]].concat()] {
                std::fs::write(&path, bytes).unwrap();
                assert!(read(&path).is_err(), "at {index}");
            }
        }
    }
}
