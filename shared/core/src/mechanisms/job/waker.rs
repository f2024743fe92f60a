//! Waking whoever delivers events, with few messages however many writes there are.
//!
//! A message is delayed, so it also serves the writes that follow it closely. A busy checkout therefore
//! seldom waits for the queue, and an idle one sends nothing.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use async_trait::async_trait;

use super::{Dispatch, Hint, Worker};
use crate::db::RelayWaker;

/// A write may hold locks while it waits for the queue.
const PATIENCE: Duration = Duration::from_secs(2);

pub(super) struct QueueWaker {
    dispatch: Arc<dyn Dispatch>,
    /// By the wall clock, which runs on while a function is frozen.
    last_sent_at: Mutex<SystemTime>,
    is_failing: AtomicBool,
}

impl QueueWaker {
    pub fn new(dispatch: Arc<dyn Dispatch>) -> Self {
        Self {
            dispatch,
            last_sent_at: Mutex::new(SystemTime::UNIX_EPOCH),
            is_failing: false.into(),
        }
    }

    /// Whether this caller should send a message. It need not if the last message went out less than 3/5 of the delay
    /// ago (3 of 5 seconds), because that one is still waiting in the queue and will cover this write too.
    fn take_turn(&self, delay: Duration) -> bool {
        let mut last_sent_at = self.last_sent_at.lock().unwrap_or_else(PoisonError::into_inner);
        let is_served = last_sent_at.elapsed().is_ok_and(|since| since < delay * 3 / 5);
        if !is_served {
            *last_sent_at = SystemTime::now();
        }
        !is_served
    }
}

#[async_trait]
impl RelayWaker for QueueWaker {
    async fn wake(&self) {
        let delay = self.dispatch.event_delay();
        if !self.take_turn(delay) {
            return;
        }
        // A failure is tried once more, but not in an outage, when writes would only wait longer.
        for _ in 0..2 {
            let send = self.dispatch.send(Worker::EventRelay, &[Hint::NewEvents], delay);
            let is_sent = matches!(tokio::time::timeout(PATIENCE, send).await, Ok(Ok(())));
            let was_failing = self.is_failing.swap(!is_sent, Relaxed);
            if is_sent {
                return;
            } else if was_failing {
                break;
            }
        }
        tracing::warn!("events are left to a later write or the daily run");
    }
}
