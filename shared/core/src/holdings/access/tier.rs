//! Reading a user's tier, from their row alone.

use crate::db::sql;
use crate::free_time::{Access, AccessStatus};
use crate::values::UserId;
use crate::{Db, Result};

/// A user that Perks has never seen is `free`.
pub async fn tier(db: &Db, user: &UserId) -> Result<AccessStatus> {
    let read = sql!(
        "SELECT perks.now(), paid_until, organization, free_from, free_micros, coupon_spans
         FROM perks.accounts WHERE id = $1",
        user.clone(),
    );
    let rows = db.query(read).await?;
    let Some(access) = rows.optional::<Access>()? else { return Ok(AccessStatus::default()) };
    Ok(access.status(rows.value()?))
}
