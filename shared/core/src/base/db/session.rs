//! A session pipelines its statements: several are sent together and cost one round trip.
//!
//! `BEGIN` goes with the first statement and deferred writes go with `COMMIT`, so the usual transaction
//! is two round trips: lock and read, then write and commit.

use deadpool_postgres::Object;
use futures_util::FutureExt;

use super::pipeline::pipeline;
use super::{Db, Rows, Sql};
use crate::{Error, Result};

pub(crate) struct Session {
    db: Db,
    client: Option<Object>,
    /// What begins its transaction. Without one, each statement commits by itself.
    begin: Option<&'static str>,
    deferred: Vec<Sql>,
    in_transaction: bool,
    has_started: bool,
    must_wake_relay: bool,
    is_awaiting_replies: bool,
}

impl Session {
    pub(super) fn new(db: &Db, begin: Option<&'static str>) -> Self {
        Self {
            db: db.clone(),
            client: None,
            begin,
            deferred: Vec::from_iter(begin.map(Sql::script)),
            in_transaction: begin.is_some(),
            has_started: false,
            must_wake_relay: false,
            is_awaiting_replies: false,
        }
    }

    /// Holds a statement back for the next round trip. If it fails, so does that round trip.
    pub fn defer(&mut self, statement: impl Into<Option<Sql>>) {
        self.deferred.extend(statement.into());
    }

    pub async fn query(&mut self, statement: Sql) -> Result<Rows> {
        let [rows] = self.pipeline([statement]).await?;
        Ok(rows)
    }

    /// Runs whatever was deferred and then these statements, in order, each with its own snapshot.
    pub async fn pipeline<const N: usize>(&mut self, statements: [Sql; N]) -> Result<[Rows; N]> {
        let mut all = std::mem::take(&mut self.deferred);
        all.extend(statements);
        self.must_wake_relay |= all.iter().any(|statement| statement.wakes_relay);
        let is_first = !std::mem::replace(&mut self.has_started, true);
        if !is_first && self.client.is_none() {
            return Err(Error::Unavailable("the connection was lost".into()));
        }
        let mut replies = self.send(&all).await?;
        if is_first && self.client.is_none() && matches!(replies, Err(Error::Unavailable(_))) {
            // The connection died while idle, so the pool's other idle connections probably did too. Drop them all.
            self.db.pool.retain(|_, _| false);
            replies = self.send(&all).await?;
        }
        let mut own = replies?.into_iter().skip(all.len() - N);
        Ok(std::array::from_fn(|_| own.next().unwrap_or_default()))
    }

    /// Sends what was deferred, commits, and gives the connection back.
    pub async fn commit(&mut self) -> Result<()> {
        if !self.has_started {
            // A first round trip may be sent twice, so it must never hold the commit.
            self.pipeline([]).await?;
        }
        let must_wake_relay =
            self.must_wake_relay || self.deferred.iter().any(|statement| statement.wakes_relay);
        let waker = self.db.waker.clone().filter(|_| must_wake_relay);
        // Wake the event relay twice: before the commit, in case this process dies right after it, and afterwards, in
        // case the commit took longer than the first message's delay.
        if let Some(waker) = &waker {
            waker.wake().await;
        }
        self.defer(self.in_transaction.then(|| Sql::script("COMMIT")));
        if !self.deferred.is_empty() {
            self.pipeline([]).await?;
        }
        (self.in_transaction, self.client) = (false, None);
        if let Some(waker) = waker {
            waker.wake().await;
        }
        Ok(())
    }

    /// For work that is too long for one transaction.
    pub async fn commit_and_begin_again(&mut self) -> Result<()> {
        self.commit().await?;
        *self = Self::new(&self.db, self.begin);
        Ok(())
    }

    /// The outer error is that no connection could be had.
    async fn send(&mut self, statements: &[Sql]) -> Result<Result<Vec<Rows>>> {
        let client = match self.client.take() {
            Some(client) => client,
            None => self.db.connection().await?,
        };
        let client = self.client.insert(client);
        self.is_awaiting_replies = true;
        let replies = pipeline(client, statements).await;
        self.is_awaiting_replies = false;
        // After one statement could not be prepared, the others may still be queueing for its lock.
        let is_queueing = matches!(replies, Err(Error::Contended(_)));
        let replies = replies.flatten();
        if is_queueing || matches!(replies, Err(Error::Unavailable(_))) {
            self.discard_connection();
        }
        Ok(replies)
    }

    fn discard_connection(&mut self) {
        drop(self.client.take().map(Object::take));
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        if self.is_awaiting_replies {
            // It may be waiting for a lock, and the next caller must not queue behind that.
            self.discard_connection();
        }
        if let Some(client) = self.client.as_ref().filter(|_| self.in_transaction) {
            // `drop` cannot await. Polling once queues the ROLLBACK ahead of whatever the connection's next user sends.
            client.batch_execute("ROLLBACK").now_or_never();
        }
    }
}
