//! Finds an id that comes again with other values, however far apart the two lines are.
//!
//! Ids are dealt into buckets on disk by their hash, so that only one bucket is ever in memory.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::io::{self, BufWriter, Read, Seek, Write};

use serde::Serialize;
use tempfile::SpooledTempFile;

const BUCKETS: usize = 64;
/// A bucket stays in memory up to this size, so a small file needs no disk.
const BYTES_IN_MEMORY: usize = 32 * 1024;

pub struct Repeats {
    /// Each has lines of `id`, a tab, the hash of its row, a tab and its line number.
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

    pub fn add(&mut self, id: &str, row: &impl Serialize, line: u64) -> io::Result<()> {
        self.json.clear();
        serde_json::to_writer(&mut self.json, row)?;
        writeln!(self.buckets[hash(id) as usize % BUCKETS], "{id}\t{:x}\t{line}", hash(&self.json))
    }

    pub fn for_each(self, mut found: impl FnMut(Repeat) -> io::Result<()>) -> io::Result<()> {
        for bucket in self.buckets {
            let (mut file, mut text) = (bucket.into_inner()?, String::new());
            file.rewind()?;
            file.read_to_string(&mut text)?;
            let mut seen = HashMap::new();
            for entry in text.lines() {
                let mut parts = entry.split('\t');
                let [id, row, line] = std::array::from_fn(|_| parts.next().unwrap_or_default());
                let (first_row, first_line) = *seen.entry(id).or_insert((row, line));
                if row != first_row {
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
