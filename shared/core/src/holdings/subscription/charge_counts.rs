//! What free time would do to many users' charges.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::free_time::{Charge, Wait};
use crate::settings::Settings;

#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct ChargeCounts {
    /// Subscribers whose next charge the free time would move.
    pub charges_to_move: i64,
    /// Subscribers whose free time would have to wait.
    pub gifts_waiting: i64,
    /// The same by reason, the commonest first.
    pub waiting: Vec<Waiting>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Waiting {
    pub reason: Wait,
    pub users: i64,
}

impl ChargeCounts {
    /// Of users who are counted by their kind of charge. Those with no charge are left out.
    pub(crate) fn of(counts: impl Iterator<Item = (Charge, i64)>, settings: &Settings) -> Self {
        let renewing = counts.filter(|(charge, _)| charge.charged_by.is_some());
        let by_reason = renewing.map(|(charge, users)| (charge.wait(settings), users));
        let mut by_reason =
            by_reason.into_grouping_map().fold(0, |sum: i64, _, users| sum.saturating_add(users));
        let charges_to_move = by_reason.remove(&None).unwrap_or(0);
        let waiting = by_reason
            .into_iter()
            .filter_map(|(reason, users)| Some(Waiting { reason: reason?, users }));
        let waiting = Vec::from_iter(
            waiting.sorted_by_key(|waiting| (waiting.users, waiting.reason as u8)).rev(),
        );
        let gifts_waiting =
            waiting.iter().map(|waiting| waiting.users).fold(0, i64::saturating_add);
        Self { charges_to_move, gifts_waiting, waiting }
    }
}
