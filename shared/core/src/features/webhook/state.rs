//! An endpoint's cursor and failures, and what the courier's report does to them.

use super::delivery::{Attempt, DeliveryReport, Ticket};
use super::endpoint::{Attempts, EndpointStatus};
use super::retries;
use crate::db::{Sql, sql};
use crate::ids::EndpointId;
use crate::time::Time;
use postgres_from_row::FromRow;
use postgres_types::Json;

const ATTEMPTS_KEPT: usize = 20;

/// A row of `perks.endpoints`, and the time at which it was read.
#[derive(FromRow)]
pub(super) struct EndpointState {
    pub id: EndpointId,
    pub url: String,
    pub types: Option<Vec<String>>,
    pub batch_size: i64,
    pub status: EndpointStatus,
    pub secret: String,
    pub old_secret: Option<String>,
    pub old_secret_until: Option<Time>,
    pub delivered_through: i64,
    pub batch_through: Option<i64>,
    pub generation: i64,
    pub is_test_owed: bool,
    pub delivery: i64,
    pub busy_until: Time,
    pub next_try_at: Time,
    pub look_at: Time,
    pub failures: i32,
    pub failing_since: Option<Time>,
    #[from_row(from = "Attempts")]
    pub attempts: Vec<Attempt>,
    pub now: Time,
}

impl EndpointState {
    /// Returns whether the report is about the delivery in hand.
    pub fn take_in(&mut self, report: &DeliveryReport) -> bool {
        let (ticket, succeeded) = (report.ticket, report.is_success());
        if ticket.delivery != self.delivery || self.busy_until == Time::UNIX_EPOCH {
            return false;
        }
        self.busy_until = Time::UNIX_EPOCH;
        let DeliveryReport { status, answer, milliseconds, .. } = report.clone();
        let (at, is_test) = (self.now, ticket.through.is_none());
        self.attempts.insert(
            0,
            Attempt { at, succeeded, is_test, events: ticket.events, status, answer, milliseconds },
        );
        self.attempts.truncate(ATTEMPTS_KEPT);
        match ticket.through.filter(|_| ticket.generation == self.generation) {
            Some(through) if succeeded => {
                (self.delivered_through, self.batch_through) = (through, None);
                (self.failures, self.failing_since) = (0, None);
            }
            Some(_) => self.fail(report),
            None => {}
        }
        true
    }

    /// A delivery that was never reported on counts as a failure, so that it too backs off and raises the alarm.
    pub fn fail_if_timed_out(&mut self) -> bool {
        let answer = "the courier did not report".into();
        let ticket = self.ticket(self.batch_through, 0);
        self.busy_until <= self.now
            && self.take_in(&DeliveryReport {
                ticket,
                status: None,
                answer,
                retry_after_seconds: None,
                milliseconds: 0,
            })
    }

    fn fail(&mut self, report: &DeliveryReport) {
        self.failures += 1;
        self.next_try_at = self.now + retries::wait(self.failures, report.retry_after_seconds);
        let failing_for = self.now - *self.failing_since.get_or_insert(self.now);
        if report.status == Some(410) {
            self.status = EndpointStatus::Gone;
        } else if failing_for >= retries::GIVE_UP_AFTER {
            self.status = EndpointStatus::GivenUp;
        }
        if failing_for >= retries::ALARM_AFTER || self.status == EndpointStatus::Gone {
            tracing::warn!(metric = "WebhooksFailing", endpoint = %self.id, status = %self.status, "an endpoint keeps failing");
        }
    }

    pub fn ticket(&self, through: Option<i64>, events: usize) -> Ticket {
        Ticket {
            endpoint: self.id,
            delivery: self.delivery,
            generation: self.generation,
            through,
            events,
        }
    }

    /// Returns a row unless the endpoint has changed since it was read.
    pub fn store(&self, version: String) -> Sql {
        sql!(
            "UPDATE perks.endpoints
             SET status = $3, delivered_through = $4, batch_through = $5, is_test_owed = $6, delivery = $7, busy_until = $8,
                 next_try_at = $9, look_at = $10, failures = $11, failing_since = $12, attempts = $13
             WHERE id = $1 AND xmin::text = $2 RETURNING true",
            self.id,
            version,
            self.status,
            self.delivered_through,
            self.batch_through,
            self.is_test_owed,
            self.delivery,
            self.busy_until,
            self.next_try_at,
            self.look_at,
            self.failures,
            self.failing_since,
            Json(self.attempts.clone()),
        )
    }
}
