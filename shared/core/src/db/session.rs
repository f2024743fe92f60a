//! Statements travel in flights: several are sent together and cost one round trip.
//!
//! `BEGIN` rides with the first flight and deferred writes ride with `COMMIT`, so the usual
//! transaction is two flights: lock and read, then write and commit.

use std::time::Instant;

use deadpool_postgres::Object;
use futures_util::FutureExt;
use serde::Serialize;

use super::pipeline::pipeline;
use super::planning::{BEGIN_SCAN, REPLAN, SLOW_FLIGHT};
use super::{Db, Rows, Sql};
use crate::call::Idempotency;
use crate::{Error, Result};

pub(crate) struct Session {
    db: Db,
    client: Option<Object>,
    deferred: Vec<Sql>,
    idempotency: Option<Idempotency>,
    in_transaction: bool,
    started: bool,
    in_flight: bool,
    was_slow: bool,
}

impl Session {
    pub(super) fn new(
        db: &Db,
        begin: Option<&'static str>,
        idempotency: Option<Idempotency>,
    ) -> Self {
        let mut deferred = Vec::from_iter(begin.map(Sql::script));
        deferred.extend(idempotency.iter().flat_map(|key| [key.lock(), key.look_up()]));
        let in_transaction = begin.is_some();
        Self {
            db: db.clone(),
            client: None,
            deferred,
            idempotency,
            in_transaction,
            started: false,
            in_flight: false,
            was_slow: false,
        }
    }

    /// For a caller's write that also has to go through whole tables.
    pub fn scanning(mut self) -> Self {
        self.deferred[0] = Sql::script(BEGIN_SCAN);
        self
    }

    /// For work on many rows, which a stale plan could keep busy for hours.
    pub fn in_bulk(mut self) -> Self {
        self.defer(Sql::script(REPLAN));
        self
    }

    /// Holds a statement back for the next flight. If it fails, so does that flight.
    pub fn defer(&mut self, statement: impl Into<Option<Sql>>) {
        self.deferred.extend(statement.into());
    }

    pub async fn query(&mut self, statement: Sql) -> Result<Rows> {
        let [rows] = self.flight([statement]).await?;
        Ok(rows)
    }

    /// Runs whatever was deferred and then these statements, in order, each with its own snapshot.
    pub async fn flight<const N: usize>(&mut self, statements: [Sql; N]) -> Result<[Rows; N]> {
        let mut all = std::mem::take(&mut self.deferred);
        all.extend(statements);
        let first_flight = !std::mem::replace(&mut self.started, true);
        if !first_flight && self.client.is_none() {
            return Err(Error::Unavailable("the connection was lost".into()));
        }

        let mut replies = self.send(&all).await?;
        if first_flight && self.client.is_none() {
            // The connection died while it was idle, and its neighbours will have too.
            self.db.pool.retain(|_, _| false);
            replies = self.send(&all).await?;
        }
        if first_flight
            && let Some(idempotency) = &mut self.idempotency
            && let Some(Ok(earlier)) = replies.get(2)
        {
            idempotency.check(earlier.all()?)?;
        }

        let mut rows = replies.into_iter().collect::<Result<Vec<_>>>()?;
        let mut own = rows.drain(rows.len() - N..);
        Ok(std::array::from_fn(|_| own.next().unwrap_or_default()))
    }

    pub async fn commit(mut self) -> Result<()> {
        self.start().await?;
        self.query(Sql::script("COMMIT")).await?;
        self.in_transaction = false;
        Ok(())
    }

    /// Commits a caller's write together with the reply that a repeat of it will get.
    pub async fn finish<T: Serialize>(mut self, reply: T) -> Result<T> {
        self.start().await?;
        if let Some(idempotency) = self.idempotency {
            self.defer(idempotency.record(serde_json::to_string(&reply)?));
        }
        self.commit().await?;
        Ok(reply)
    }

    /// A first flight may be sent twice, so it must never hold the commit.
    async fn start(&mut self) -> Result<()> {
        if self.started { Ok(()) } else { self.flight([]).await.map(drop) }
    }

    async fn send(&mut self, statements: &[Sql]) -> Result<Vec<Result<Rows>>> {
        let client = match self.client.take() {
            Some(client) => client,
            None => self.db.connection().await?,
        };
        let client = self.client.insert(client);
        self.in_flight = true;
        let sent_at = Instant::now();
        let replies = pipeline(client, statements).await;
        self.was_slow |= sent_at.elapsed() > SLOW_FLIGHT;
        self.in_flight = false;
        match replies {
            // Other statements of the flight may still be queueing for that same lock.
            Err(error @ Error::Contended(_)) => {
                self.discard_connection();
                Err(error)
            }
            replies => {
                let replies = replies.unwrap_or_else(|error| vec![Err(error)]);
                if matches!(replies.last(), Some(Err(Error::Unavailable(_)))) {
                    self.discard_connection();
                }
                Ok(replies)
            }
        }
    }

    fn discard_connection(&mut self) {
        drop(self.client.take().map(Object::take));
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.in_flight {
            // It may be waiting for a lock, and the next caller must not queue behind that.
            self.discard_connection();
        }
        let Some(client) = &self.client else { return };
        // One poll puts it on the wire ahead of whatever the next caller sends.
        if self.in_transaction {
            client.batch_execute("ROLLBACK").now_or_never();
        }
        if self.was_slow {
            client.batch_execute(REPLAN).now_or_never();
        }
    }
}
