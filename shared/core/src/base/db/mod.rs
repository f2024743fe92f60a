//! The connection pool, and sessions that pipeline their statements.

mod changes;
mod connect;
mod locks;
mod pipeline;
mod planning;
pub(crate) mod record;
mod session;
mod statement;

use std::sync::Arc;
use std::time::Duration;

use deadpool_postgres::{Manager, ManagerConfig, Object, Pool, Runtime};

pub(crate) use self::changes::Changes;
use self::connect::Connector;
pub use self::connect::{Login, Password};
pub(crate) use self::locks::LockSpace;
pub use self::planning::BEGIN_KEYED;
pub(crate) use self::planning::{ALLOW_NESTED_LOOPS, ALLOW_SCANS, BACK_TO_KEYED, NO_NESTED_LOOPS};
use self::planning::{BEGIN_SCAN, BEGIN_SNAPSHOT};
pub(crate) use self::record::{Records, from_record};
pub(crate) use self::session::Session;
pub(crate) use self::statement::{Rows, Sql, column, for_rows, sql, without_arrays};
use crate::error::with_causes;
use crate::{Error, Result};

/// A waking database answers in 15 to 30 s; a caller is told to come back rather than kept waiting.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(8);
const POOL_WAIT: Duration = Duration::from_secs(10);
/// A call that has already taken this long has probably hit the lock timeout, so it is not retried.
pub(crate) const RETRY_WITHIN: Duration = Duration::from_secs(5);
const CONTENDED_TRIES: u32 = 12;

#[derive(Clone)]
pub struct Db {
    pool: Pool,
    /// How long it goes on trying to connect.
    patience: Duration,
    waker: Option<Arc<dyn RelayWaker>>,
}

/// Wakes the event relay around each commit that stores an event, if any webhook endpoint exists.
#[async_trait::async_trait]
pub(crate) trait RelayWaker: Send + Sync {
    async fn wake(&self);
}

impl Db {
    /// Connects on first use, so a function can start and answer `/health` with the database asleep.
    pub fn new(login: Login, max_connections: usize) -> Result<Self> {
        let config = login.config.clone();
        let connector = Connector(Arc::new(login));
        let pool =
            Pool::builder(Manager::from_connect(config, connector, ManagerConfig::default()))
                .max_size(max_connections)
                .runtime(Runtime::Tokio1)
                .create_timeout(Some(CONNECT_TIMEOUT))
                .wait_timeout(Some(POOL_WAIT))
                .build()
                .map_err(|error| Error::Internal(error.to_string()))?;
        Ok(Self { pool, patience: Duration::ZERO, waker: None })
    }

    pub fn from_url(url: &str, max_connections: usize) -> Result<Self> {
        Self::new(Login::from_url(url)?, max_connections)
    }

    /// For work that nobody is waiting on, which should outwait a database that is waking.
    pub fn with_patience(self, patience: Duration) -> Self {
        Self { patience, ..self }
    }

    pub(crate) fn with_waker(self, waker: impl RelayWaker + 'static) -> Self {
        Self { waker: Some(Arc::new(waker)), ..self }
    }

    async fn connection(&self) -> Result<Object> {
        let give_up_at = tokio::time::Instant::now() + self.patience;
        loop {
            match self.pool.get().await {
                Err(_) if tokio::time::Instant::now() < give_up_at => {
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
                outcome => return outcome.map_err(|error| Error::Unavailable(with_causes(&error))),
            }
        }
    }

    /// A session with no transaction: each statement commits by itself. The first round trip is sent again if the
    /// pooled connection turns out to be dead, so its statements must be safe to repeat.
    pub(crate) fn session(&self) -> Session {
        Session::new(self, None)
    }

    /// One statement, in one round trip.
    pub(crate) async fn query(&self, statement: Sql) -> Result<Rows> {
        self.session().query(statement).await
    }

    /// One read that goes through whole tables.
    pub(crate) async fn scan(&self, statement: Sql) -> Result<Rows> {
        self.begin_scan().query(statement).await
    }

    pub(crate) fn begin(&self) -> Session {
        Session::new(self, Some(BEGIN_KEYED))
    }

    pub(crate) fn begin_scan(&self) -> Session {
        Session::new(self, Some(BEGIN_SCAN))
    }

    /// For reading whole tables a range of keys at a time.
    pub(crate) fn begin_in_ranges(&self) -> Session {
        let mut tx = self.begin_scan();
        tx.defer(Sql::script("SET LOCAL enable_seqscan = off"));
        tx
    }

    pub(crate) fn begin_snapshot(&self) -> Session {
        Session::new(self, Some(BEGIN_SNAPSHOT))
    }

    /// Several reads of whole tables that see one moment.
    pub(crate) fn begin_snapshot_scan(&self) -> Session {
        let mut tx = self.begin_snapshot();
        tx.defer(Sql::script(ALLOW_SCANS));
        tx
    }
}

/// Runs a transaction again when it loses a race, unless it has already waited long for a lock.
pub(crate) async fn retrying<T, F: Future<Output = Result<T>>>(run: impl Fn() -> F) -> Result<T> {
    let give_up_at = tokio::time::Instant::now() + RETRY_WITHIN;
    for tries in 1..CONTENDED_TRIES {
        match run().await {
            Err(Error::Contended(_)) if tokio::time::Instant::now() < give_up_at => {
                let pause_ms = rand::random_range(0..5 * u64::from(tries));
                tokio::time::sleep(Duration::from_millis(pause_ms)).await;
            }
            outcome => return outcome,
        }
    }
    run().await
}
