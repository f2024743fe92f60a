//! The consumer: the work and the record that it was done commit together, so there is no lease.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use super::{Hint, Job, Jobs, State};
use crate::clock::Clock;
use crate::db::LockSpace;
use crate::db::{Session, column, sql};
use crate::ids::{JobId, UserKey};
use crate::limits;
use crate::{Error, Result};

/// Pauses before retrying the users who were locked. A checkout holds a lock for only a millisecond or two, so waiting
/// here is cheaper than queueing another message.
const QUICK_RETURNS: [Duration; 2] = [Duration::from_millis(5), Duration::from_millis(50)];
/// A lock conflict within this time is taken to be about one user, since the bridge fails at once on a row that old
/// code has locked, so the chunk is halved to find that user. A longer wait means a lock that blocks all users, and
/// halving would not help.
const BRIEF_WAIT: Duration = Duration::from_secs(3);
/// Lambda stops a chain of 16 invocations as a loop. After these rounds the watchdog takes over.
const ROUNDS: u8 = 8;

/// A user for whom the work was not done.
pub(crate) struct Exception {
    user: UserKey,
    failed: bool,
    message: String,
}

impl Exception {
    /// To be tried again.
    pub fn failed(user: UserKey, message: impl Into<String>) -> Self {
        Self { user, failed: true, message: message.into() }
    }

    /// Passed over for good.
    pub fn skipped(user: UserKey, message: impl Into<String>) -> Self {
        Self { user, failed: false, message: message.into() }
    }
}

/// A chunk that this transaction holds.
struct LockedChunk {
    tx: Session,
    job: Job,
    number: i32,
    todo: Vec<UserKey>,
}

enum Pass {
    /// The job is not running, or the chunk is finished or in another worker's hands.
    NothingToDo,
    Worked {
        job: Job,
        left: usize,
    },
    /// One or more of these users made the whole pass fail: their rows were refused, or are held.
    Failed {
        job: Job,
        left: usize,
        users: Vec<UserKey>,
        error: Error,
    },
}

impl Jobs {
    pub(super) async fn work_chunk(&self, id: JobId, number: i32, round: u8) -> Result<()> {
        if let Err(error) = self.let_a_small_job_go_first(id).await {
            tracing::warn!(%error, "a smaller job is left to its own messages");
        }
        let mut pauses = QUICK_RETURNS.into_iter();
        loop {
            let (job, left) = match self.settle_available(id, number).await {
                Ok(Some(outcome)) => outcome,
                Ok(None) => return Ok(()),
                Err(error) if error.is_transient() => return Err(error),
                Err(error) => return self.pause_for(id, &error).await,
            };
            if left == 0 {
                return self.try_complete(&job).await;
            } else if let Some(pause) = pauses.next() {
                tokio::time::sleep(pause).await;
            } else if round < ROUNDS {
                let hint = [Hint::Chunk { job: id, number, round: round + 1 }];
                let delay = Duration::from_secs((1 << round).min(30));
                return self.dispatch.send(self.spec(&job)?.consumer, &hint, delay).await;
            } else {
                return Ok(());
            }
        }
    }

    /// A queue hands out messages in about the order sent, so a small job would wait behind the whole
    /// of a large one. Each chunk of the large one therefore works a chunk of the small one first.
    async fn let_a_small_job_go_first(&self, large: JobId) -> Result<()> {
        let queues = self.registry.kinds.iter().map(|kind| kind.spec().consumer.to_string());
        let smaller = sql!(
            include_str!("smaller_job.sql"),
            large,
            limits::CHUNK_USERS as i64,
            self.names_of_kinds(|_| true),
            queues.collect::<Vec<_>>(),
        );
        let Some(chunk) = self.db.query(smaller).await?.0.pop() else { return Ok(()) };
        match self.settle_available(chunk.try_get("id")?, chunk.try_get("number")?).await? {
            Some((job, 0)) => self.try_complete(&job).await,
            _ => Ok(()),
        }
    }

    /// Settles every user who is not locked, halving a group that fails until its culprit stands alone.
    /// Returns the job and how many users are left.
    async fn settle_available(&self, id: JobId, number: i32) -> Result<Option<(Job, usize)>> {
        let mut groups: Vec<Option<Vec<UserKey>>> = vec![None];
        let mut outcome = None;
        while let Some(group) = groups.pop() {
            let mut pass = self.pass(id, number, group.as_deref()).await?;
            if let Pass::Failed { users, error: Error::BadData(message), .. } = &pass
                && let [user] = users[..]
            {
                pass = self.fail_alone(id, number, Exception::failed(user, message)).await?;
            }
            match pass {
                Pass::NothingToDo => break,
                Pass::Worked { job, left } => outcome = Some((job, left)),
                // A single user whose rows are locked elsewhere stays in the chunk's `todo`, to be tried again later.
                Pass::Failed { job, left, users, .. } if users.len() == 1 => {
                    outcome = Some((job, left));
                }
                Pass::Failed { users, .. } => {
                    groups.extend(
                        users.chunks(users.len().div_ceil(2)).map(|half| Some(half.to_vec())),
                    );
                }
            }
        }
        Ok(outcome)
    }

    async fn pass(&self, id: JobId, number: i32, only: Option<&[UserKey]>) -> Result<Pass> {
        let Some(mut locked) = self.lock_chunk(id, number).await? else {
            return Ok(Pass::NothingToDo);
        };
        let mut wanted = locked.todo.clone();
        wanted.retain(|key| only.is_none_or(|only| only.contains(key)));
        let kind = self.kind(&locked.job)?;
        let [users, clock, payload] = locked
            .tx
            .pipeline([kind.lock_available(wanted), Clock::read(), kind.payload(id)])
            .await?;
        let keys = users.values()?;
        let (job, left, started) = (locked.job.clone(), locked.todo.len(), Instant::now());
        let worked = match kind.work(&mut locked.tx, &clock.one()?, payload, users).await {
            Ok(exceptions) => locked.commit(&keys, exceptions).await,
            Err(error) => Err(error),
        };
        match worked {
            Err(error @ Error::Contended(_)) if started.elapsed() > BRIEF_WAIT => Err(error),
            Err(error @ (Error::BadData(_) | Error::Contended(_))) if !keys.is_empty() => {
                Ok(Pass::Failed { job, left, users: keys, error })
            }
            other => other,
        }
    }

    async fn fail_alone(&self, id: JobId, number: i32, failure: Exception) -> Result<Pass> {
        match self.lock_chunk(id, number).await? {
            Some(locked) if locked.todo.contains(&failure.user) => {
                locked.commit(&[failure.user], vec![failure]).await
            }
            _ => Ok(Pass::NothingToDo),
        }
    }

    async fn lock_chunk(&self, id: JobId, number: i32) -> Result<Option<LockedChunk>> {
        let mut tx = self.db.begin();
        // The state is read in the statement after the lock, or it would be the state before a pause.
        tx.defer(LockSpace::Job.shared(id.0));
        let chunk = sql!(
            "SELECT todo FROM perks.chunks WHERE job_id = $1 AND number = $2 AND todo_count > 0
             FOR NO KEY UPDATE SKIP LOCKED",
            id,
            number,
        );
        let [job, chunk] = tx.pipeline([Job::read(id), chunk]).await?;
        let job = job.optional()?.filter(|job: &Job| job.state == State::Running && !job.paused);
        Ok(job.zip(chunk.optional_value()?).map(|(job, todo)| LockedChunk {
            tx,
            job,
            number,
            todo,
        }))
    }
}

impl LockedChunk {
    async fn commit(mut self, settled: &[UserKey], exceptions: Vec<Exception>) -> Result<Pass> {
        let settled: HashSet<_> = settled.iter().collect();
        let set_aside: HashSet<_> = exceptions.iter().map(|exception| exception.user).collect();
        let (mut done, todo): (Vec<_>, Vec<_>) =
            self.todo.iter().partition(|key| settled.contains(key));
        done.retain(|key: &UserKey| !set_aside.contains(key));
        let left = todo.len();

        self.tx.defer(sql!(
            "UPDATE perks.chunks
             SET todo = $3, done = done || $4::bigint[],
                 worked_at = CASE WHEN $5 THEN perks.now() ELSE worked_at END
             WHERE job_id = $1 AND number = $2",
            self.job.id,
            self.number,
            todo as Vec<UserKey>,
            done,
            !settled.is_empty(),
        ));
        if !exceptions.is_empty() {
            self.tx.defer(sql!(
                include_str!("set_aside.sql"),
                self.job.id,
                column(&exceptions, |exception| exception.user),
                column(&exceptions, |exception| exception.failed),
                column(&exceptions, |exception| exception.message.clone()),
            ));
        }
        self.tx.commit().await?;

        let failed = exceptions.iter().filter(|exception| exception.failed).count();
        if failed > 0 {
            tracing::warn!(metric = "GrantsFailed", count = failed, "users failed");
        }
        Ok(Pass::Worked { job: self.job, left })
    }
}
