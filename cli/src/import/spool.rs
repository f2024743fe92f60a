//! Checked rows waiting on disk, as request bodies.

use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::ops::Add;

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use perks_core::limits;
use perks_core::values::Imported;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use crate::client::Client;
use crate::progress;

/// Lanes are sent side by side. Rows with one id share a lane, so they keep the order of the file.
const LANES: usize = 2;
const PIECE_BYTES: usize = limits::BODY_BYTES / 2;

pub struct Spool {
    lanes: Vec<Lane>,
    rows: u64,
    digest: Sha256,
}

/// A file with a request body on each line, and the body being filled.
struct Lane {
    file: File,
    piece: Vec<u8>,
    piece_rows: usize,
}

impl Spool {
    pub fn new() -> io::Result<Self> {
        let lane = |_| Ok(Lane { file: tempfile::tempfile()?, piece: Vec::new(), piece_rows: 0 });
        Ok(Self {
            lanes: (0..LANES).map(lane).collect::<io::Result<_>>()?,
            rows: 0,
            digest: Sha256::new(),
        })
    }

    pub fn push(&mut self, id: &str, row: &impl Serialize) -> io::Result<()> {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(id);
        let lane = &mut self.lanes[hash as usize % LANES];
        let start = lane.piece.len();
        lane.piece.extend(if start == 0 { &b"{\"rows\":["[..] } else { b"," });
        serde_json::to_writer(&mut lane.piece, row)?;
        self.digest.update(&lane.piece[start..]);
        self.rows += 1;
        lane.piece_rows += 1;
        if lane.piece_rows == limits::PIECE_ROWS || lane.piece.len() > PIECE_BYTES {
            lane.close_piece()?;
        }
        Ok(())
    }

    /// Stands for these rows under this name.
    pub fn fingerprint(&self, name: &str) -> String {
        hex::encode(self.digest.clone().chain_update(name).finalize())
    }

    pub async fn send(self, client: &Client, path: &[&str]) -> Result<Imported> {
        self.send_and_read(client, path, |_, imported| Ok(imported)).await
    }

    /// `read` is given each request's body and its reply.
    pub async fn send_and_read<T: DeserializeOwned>(
        self,
        client: &Client,
        path: &[&str],
        read: impl Fn(&[u8], T) -> Result<Imported>,
    ) -> Result<Imported> {
        let bar = progress::bar("Loading", self.rows);
        let send_lane = async |lane: Lane| {
            let mut total = Imported::default();
            for piece in lane.into_pieces()? {
                let piece = piece?;
                let reply = client.post_json(path, piece.clone()).await?;
                let imported = bar.suspend(|| read(&piece, reply))?;
                bar.inc((imported.changed + imported.unchanged) as u64);
                total = total + imported;
            }
            anyhow::Ok(total)
        };
        let totals = try_join_all(self.lanes.into_iter().map(send_lane)).await;
        let totals = totals
            .context("the import stopped; what was loaded is kept, and running it again is safe")?;
        Ok(totals.into_iter().fold(Imported::default(), Add::add))
    }
}

impl Lane {
    fn close_piece(&mut self) -> io::Result<()> {
        if self.piece_rows > 0 {
            self.piece.extend(b"]}\n");
            self.file.write_all(&self.piece)?;
            self.piece.clear();
            self.piece_rows = 0;
        }
        Ok(())
    }

    fn into_pieces(mut self) -> io::Result<impl Iterator<Item = io::Result<Vec<u8>>>> {
        self.close_piece()?;
        self.file.rewind()?;
        Ok(BufReader::new(self.file).split(b'\n'))
    }
}
