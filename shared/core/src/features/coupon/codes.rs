//! Listing and looking up codes.

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::batch::{self, Batch};
use super::recall::Recall;
use super::rules::LOOKUP_MISSES;
use super::{Code, Refusal};
use crate::clock::Clock;
use crate::db::{Session, sql};
use crate::gift::Gift;
use crate::ids::BatchId;
use crate::page::{Page, Paging};
use crate::role::{Permission, Role};
use crate::{Call, Db, Result, admin_log};

/// Shown with a code; the rest of a shared code's are in its users' histories.
const REDEMPTIONS_SHOWN: i64 = 100;

/// Whether the reader may see codes that have not been used up.
#[derive(Clone, Copy, PartialEq)]
pub enum CodeVisibility {
    UsedOnly,
    All,
}

impl From<Role> for CodeVisibility {
    fn from(role: Role) -> Self {
        if role.may(Permission::Write) { Self::All } else { Self::UsedOnly }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "UPPERCASE")]
#[strum(serialize_all = "UPPERCASE")]
pub enum CodeStatus {
    /// It can be redeemed; a shared code stays so until it reaches its cap.
    #[serde(alias = "ACTIVE")]
    Unused,
    #[serde(alias = "REDEEMED")]
    Used,
    #[serde(alias = "INACTIVE")]
    Disabled,
    /// Used, and its benefit taken back.
    Revoked,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Coupon {
    pub batch_id: BatchId,
    pub serial: i32,
    /// Null for a viewer, until it is used up.
    pub code: Option<Code>,
    pub status: CodeStatus,
    pub redeemed: i32,
    pub max_redemptions: i32,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct CouponDetail {
    #[serde(flatten)]
    pub coupon: Coupon,
    pub batch: Batch,
    /// Who used a single-use code, and when.
    pub user_id: Option<String>,
    pub redeemed_at: Option<DateTime<Utc>>,
    /// Up to 100.
    pub redemptions: Vec<Gift>,
    /// The recalls that cover it, oldest first.
    pub recalls: Vec<Recall>,
}

#[derive(FromRow)]
pub(super) struct State {
    pub batch_id: BatchId,
    pub serial: i32,
    code: String,
    spelling: String,
    redeemed: i32,
    max_redemptions: i32,
    exhausted: bool,
    disabled: bool,
    revoked: bool,
}

impl State {
    fn shown(self, visibility: CodeVisibility) -> Coupon {
        let status = match self {
            Self { revoked: true, redeemed: 1.., .. } => CodeStatus::Revoked,
            Self { exhausted: true, .. } => CodeStatus::Used,
            Self { disabled: true, .. } => CodeStatus::Disabled,
            _ => CodeStatus::Unused,
        };
        let Self { batch_id, serial, redeemed, max_redemptions, .. } = self;
        let code = self
            .code
            .try_into()
            .ok()
            .filter(|_| self.exhausted || visibility == CodeVisibility::All);
        Coupon { batch_id, serial, code, status, redeemed, max_redemptions }
    }
}

/// By serial. Seeing unused codes is an export, and is logged as one.
pub async fn list(
    db: &Db,
    call: &Call,
    visibility: CodeVisibility,
    id: BatchId,
    paging: &Paging,
) -> Result<Page<Coupon>> {
    batch::get(db, id).await?;
    if visibility == CodeVisibility::All {
        admin_log::record_reading(db, &call.actor, "codes.read", id).await?;
    }
    let codes = sql!(
        "SELECT * FROM perks.coupon_states WHERE batch_id = $1 AND serial > $2 ORDER BY serial LIMIT $3",
        id,
        paging.after()?.unwrap_or(0_i32),
        paging.fetch(),
    );
    let page = paging.page(db.begin().query(codes).await?.all()?, |state: &State| state.serial);
    Ok(page.map(|state| state.shown(visibility)))
}

/// Every look-up is logged, and a key's misses are limited, so that staff cannot guess at codes.
pub async fn look_up(
    db: &Db,
    call: &Call,
    visibility: CodeVisibility,
    code: &Code,
) -> Result<CouponDetail> {
    try_code(db, call, visibility, code, true).await
}

/// Looks up a code. A miss counts against the key's limit only if `is_a_guess`. Search passes false when the same text
/// matched something else, such as a user's id.
pub(crate) async fn try_code(
    db: &Db,
    call: &Call,
    visibility: CodeVisibility,
    code: &Code,
    is_a_guess: bool,
) -> Result<CouponDetail> {
    let mut tx = db.begin();
    let earlier = sql!(
        "SELECT lookup_misses FROM perks.api_keys WHERE name = $1 FOR NO KEY UPDATE",
        call.actor.clone(),
    );
    let [earlier, clock] = tx.pipeline([earlier, Clock::read()]).await?;
    let with_this_miss = LOOKUP_MISSES.count(earlier.value()?, clock.one::<Clock>()?.now)?;
    let found = describe(&mut tx, visibility, code).await;
    let (batch, detail) = match &found {
        Ok(CouponDetail { coupon, .. }) => {
            (coupon.batch_id.to_string(), json!({ "found": true, "serial": coupon.serial }))
        }
        Err(error) if is_a_guess && error.is(Refusal::CouponNotFound) => {
            tx.defer(sql!(
                "UPDATE perks.api_keys SET lookup_misses = $2 WHERE name = $1",
                call.actor.clone(),
                with_this_miss,
            ));
            (String::new(), json!({ "found": false }))
        }
        Err(_) => return found,
    };
    tx.defer(admin_log::entry(call, "code.lookup", batch, &detail));
    tx.commit().await.and(found)
}

pub(super) async fn find(tx: &mut Session, code: &Code) -> Result<State> {
    let alike = tx
        .query(sql!("SELECT * FROM perks.typed_coupons WHERE typed_as = $1", code.folded()))
        .await?;
    Ok(code.pick(alike.all()?, |state: &State| &state.spelling).ok_or(Refusal::CouponNotFound)?)
}

pub(super) async fn describe(
    tx: &mut Session,
    visibility: CodeVisibility,
    code: &Code,
) -> Result<CouponDetail> {
    let coupon = find(tx, code).await?.shown(visibility);
    let [batch, gifts, recalls] = tx
        .pipeline([
            Batch::read(coupon.batch_id),
            Gift::of_code(coupon.batch_id, coupon.serial, REDEMPTIONS_SHOWN),
            sql!(
                "SELECT * FROM perks.recalls
                 WHERE batch_id = $1 AND $2 BETWEEN first_serial AND last_serial ORDER BY id",
                coupon.batch_id,
                coupon.serial,
            ),
        ])
        .await?;
    let (batch, redemptions): (Batch, _) = (batch.one()?, Gift::all(&gifts)?);
    let only = redemptions.first().filter(|_| !batch.shared);
    let (user_id, redeemed_at) = only.map(|gift| (gift.user_id.to_string(), gift.given_at)).unzip();
    Ok(CouponDetail { coupon, batch, user_id, redeemed_at, redemptions, recalls: recalls.all()? })
}
