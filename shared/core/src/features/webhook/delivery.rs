//! What the courier is asked to post, and what it answers. It is signed already, so the courier sees no secret.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use crate::ids::EndpointId;
use crate::time::Time;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Delivery {
    pub ticket: Ticket,
    pub url: String,
    /// By the real clock. One that arrives later is not posted, since its events may have been sent again.
    pub expires_at: Time,
    /// The three of the Standard Webhooks specification.
    pub headers: Vec<(String, String)>,
    pub body: Box<RawValue>,
}

/// Says which delivery a report is about.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Ticket {
    pub endpoint: EndpointId,
    pub(super) delivery: i64,
    pub(super) generation: i64,
    /// The number that the endpoint's cursor moves to if the delivery succeeds. `None` for a test delivery.
    pub(super) through: Option<i64>,
    pub(super) events: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeliveryReport {
    pub ticket: Ticket,
    /// None if no answer came.
    pub status: Option<u16>,
    /// The start of the answer, or why there was none.
    pub answer: String,
    pub retry_after_seconds: Option<u32>,
    pub milliseconds: u32,
}

impl DeliveryReport {
    pub(super) fn is_success(&self) -> bool {
        self.status.is_some_and(|status| (200..300).contains(&status))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Attempt {
    pub at: DateTime<Utc>,
    pub succeeded: bool,
    pub is_test: bool,
    pub events: usize,
    /// Null if no answer came.
    pub status: Option<u16>,
    /// The start of the answer, or why there was none.
    pub answer: String,
    pub milliseconds: u32,
}
