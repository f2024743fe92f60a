//! Timers: a job and the next time are stored together, so each time makes exactly one job.

use super::{Jobs, State, TimerKind, control};
use crate::Result;
use crate::ids::JobId;

impl Jobs {
    pub(super) async fn ring(&self, kind: &dyn TimerKind, id: JobId) -> Result<()> {
        let mut tx = self.db.begin();
        let timer = control::lock(&mut tx, id).await?;
        if timer.state != State::Waiting || timer.paused || timer.due_at > timer.now {
            return Ok(());
        }
        let (made, next) = kind.ring(&mut tx, &timer).await?;
        control::set_timer(&mut tx, &timer, next);
        self.schedule_next_look(&made).await?;
        tx.commit().await?;
        self.start_if_due_soon(&made).await
    }
}
