//! Finds an id that comes again with other values, however far apart the two lines are.
//!
//! Ids are dealt into buckets on disk by their hash, so that only one bucket is ever in memory.

use std::borrow::Cow;
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io::{self, BufWriter, Read, Seek, Write};

use serde::Serialize;
use tempfile::SpooledTempFile;

const BUCKETS: usize = 64;
/// A bucket stays in memory up to this size, so a small file needs no disk.
const BYTES_IN_MEMORY: usize = 32 * 1024;

/// How to decide between two rows with the same id, regardless of their order in the file.
#[derive(Clone, Copy, strum::FromRepr)]
pub enum Precedence {
    None,
    ByTime,
    /// A refund with no time stands over a payment with none.
    AsARefund,
}

impl Precedence {
    /// A row with this precedence conflicts with a differing row that has the same id and one of these precedences.
    fn rivals(self) -> &'static [Self] {
        match self {
            Self::None => &[Self::None, Self::ByTime],
            Self::ByTime => &[Self::None, Self::AsARefund],
            Self::AsARefund => &[Self::ByTime],
        }
    }
}

pub struct Repeats {
    /// Each has lines of an id, its precedence, the hash of its row and its line number, between tabs.
    buckets: Vec<BufWriter<SpooledTempFile>>,
    json: Vec<u8>,
}

pub struct Repeat<'a> {
    pub id: &'a str,
    pub first_line: &'a str,
    pub line: u64,
}

fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(value)
}

impl Repeats {
    pub fn new() -> Self {
        let bucket = |_| BufWriter::new(SpooledTempFile::new(BYTES_IN_MEMORY));
        Self { buckets: (0..BUCKETS).map(bucket).collect(), json: Vec::new() }
    }

    pub fn add(
        &mut self,
        (id, precedence): (Cow<str>, Precedence),
        row: &impl Serialize,
        line: u64,
    ) -> io::Result<()> {
        self.json.clear();
        serde_json::to_writer(&mut self.json, row)?;
        writeln!(
            self.buckets[hash(&id) as usize % BUCKETS],
            "{id}\t{}\t{:x}\t{line}",
            precedence as u8,
            hash(&self.json)
        )
    }

    pub fn for_each(self, mut found: impl FnMut(Repeat) -> io::Result<()>) -> io::Result<()> {
        for bucket in self.buckets {
            let (mut file, mut text) = (bucket.into_inner()?, String::new());
            file.rewind()?;
            file.read_to_string(&mut text)?;
            let mut seen = HashMap::new();
            for entry in text.lines() {
                let mut parts = entry.split('\t');
                let [id, precedence, row, line] =
                    std::array::from_fn(|_| parts.next().unwrap_or_default());
                let precedence = precedence
                    .parse()
                    .ok()
                    .and_then(Precedence::from_repr)
                    .unwrap_or(Precedence::None);
                let firsts: &mut [Option<(&str, &str)>; 3] = seen.entry(id).or_default();
                firsts[precedence as usize].get_or_insert((row, line));
                let mut rivals =
                    precedence.rivals().iter().filter_map(|&rival| firsts[rival as usize]);
                if let Some((_, first_line)) = rivals.find(|&(other, _)| other != row) {
                    found(Repeat {
                        id,
                        first_line,
                        line: line.parse().map_err(io::Error::other)?,
                    })?;
                }
            }
        }
        Ok(())
    }
}
