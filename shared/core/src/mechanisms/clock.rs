//! The one clock, which is the database's.

use chrono_tz::Tz;
use postgres_from_row::FromRow;

use crate::db::{Sql, sql};
use crate::settings::Settings;
use crate::time::Time;
use crate::{Db, Result};

/// The database's time and the settings in force. A write reads it once, after winning its locks.
#[derive(Clone, Copy, Debug, FromRow)]
pub struct Clock {
    pub now: Time,
    #[from_row(flatten)]
    pub settings: Settings,
}

impl Clock {
    pub(crate) fn read() -> Sql {
        sql!("SELECT * FROM perks.clock")
    }

    /// At this instant, in UTC, with every connector on and no other setting made.
    #[cfg(test)]
    pub fn at(now: Time) -> Self {
        use crate::settings::{Phase, Rounding};

        let (default_max_targets, default_expiry_days, activated_at, legacy_expires_at) =
            Default::default();
        let (time_zone, phase) = (Tz::UTC, Phase::None);
        let settings = Settings {
            time_zone,
            default_max_targets,
            default_expiry_days,
            round_expiry_to: Rounding::None,
            renewal_grace_hours: 24,
            defer_charges: true,
            defer_app_store: true,
            has_stripe_key: true,
            has_revenuecat_key: true,
            has_endpoints: false,
            phase,
            activated_at,
            legacy_expires_at,
        };
        Self { now, settings }
    }

    pub fn zone(&self) -> Tz {
        self.settings.time_zone
    }
}

pub async fn read(db: &Db) -> Result<Clock> {
    db.query(Clock::read()).await?.one()
}
