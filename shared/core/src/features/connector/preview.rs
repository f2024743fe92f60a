//! How many charges would move if the connectors were turned on.

use crate::clock::{self, Clock};
use crate::db::sql;
use crate::free_time::{Charge, LEAD};
use crate::subscription::ChargeCounts;
use crate::{Db, Result};
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

#[derive(Debug, Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PreviewQuery {
    /// As if that setting had this value.
    pub defer_app_store: Option<bool>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DeferralPreview {
    #[serde(flatten)]
    pub charges: ChargeCounts,
    /// The charges that are so near that the next daily run would move them.
    pub at_once: i64,
}

/// What the connectors would do with the free time that is queued now, if `defer_charges` were on.
pub async fn preview(db: &Db, query: &PreviewQuery) -> Result<DeferralPreview> {
    #[derive(FromRow)]
    struct Group {
        #[from_row(flatten)]
        charge: Charge,
        users: i64,
        near: i64,
    }

    let Clock { now, mut settings } = clock::read(db).await?;
    settings.defer_charges = true;
    settings.defer_app_store = query.defer_app_store.unwrap_or(settings.defer_app_store);
    let groups = sql!(
        "SELECT charged_by, charge_obstacle, is_covered_for_longer, charge_at <= $1 AS is_due,
             count(*) AS users, count(*) FILTER (WHERE charge_at <= $2) AS near
         FROM perks.access_ends
         WHERE charged_by > 'provider' AND free_micros > 0 AND ends_at > greatest(charge_at, paid_end, $1)
         GROUP BY 1, 2, 3, 4",
        now,
        now + LEAD,
    );
    let groups: Vec<Group> = db.scan(groups).await?.all()?;
    let charge_counts = |count: fn(&Group) -> i64| {
        ChargeCounts::of(groups.iter().map(|group| (group.charge, count(group))), &settings)
    };
    Ok(DeferralPreview {
        charges: charge_counts(|group| group.users),
        at_once: charge_counts(|group| group.near).charges_to_move,
    })
}
