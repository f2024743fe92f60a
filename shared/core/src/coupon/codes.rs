//! Listing and looking up codes.

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::batch::{self, Batch};
use super::recall::Recall;
use super::{Code, Refusal};
use crate::db::{Session, sql};
use crate::gift::Gift;
use crate::ids::BatchId;
use crate::keys::{Permission, Role};
use crate::page::{Page, Paging};
use crate::{Call, Db, Result};

/// Shown with a code; the rest of a shared code's are in its users' histories.
const REDEMPTIONS_SHOWN: i64 = 100;

/// Whether the reader may see codes that have not been used up.
#[derive(Clone, Copy, PartialEq)]
pub enum Sight {
    UsedOnly,
    All,
}

impl From<Role> for Sight {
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
    fn shown(self, sight: Sight) -> Coupon {
        let status = match self {
            Self { revoked: true, redeemed: 1.., .. } => CodeStatus::Revoked,
            Self { exhausted: true, .. } => CodeStatus::Used,
            Self { disabled: true, .. } => CodeStatus::Disabled,
            _ => CodeStatus::Unused,
        };
        let Self { batch_id, serial, redeemed, max_redemptions, .. } = self;
        let code = self.code.try_into().ok().filter(|_| self.exhausted || sight == Sight::All);
        Coupon { batch_id, serial, code, status, redeemed, max_redemptions }
    }
}

/// By serial. Seeing unused codes is an export, and is logged as one.
pub async fn list(
    db: &Db,
    call: &Call,
    sight: Sight,
    id: BatchId,
    paging: &Paging,
) -> Result<Page<Coupon>> {
    batch::get(db, id).await?;
    let mut tx = db.begin();
    let codes = sql!(
        "SELECT * FROM perks.coupon_states WHERE batch_id = $1 AND serial > $2 ORDER BY serial LIMIT $3",
        id,
        paging.after()?.unwrap_or(0_i32),
        paging.fetch(),
    );
    let page = paging.page(tx.query(codes).await?.all()?, |state: &State| state.serial);
    if sight == Sight::All {
        // One entry for a reading, however many pages it has.
        tx.defer(sql!(
            "INSERT INTO perks.admin_log (actor, action, subject, detail)
             SELECT $1, 'codes.read', $2, '{}' WHERE NOT EXISTS (
                 SELECT FROM (SELECT * FROM perks.admin_log ORDER BY id DESC LIMIT 10) AS latest
                 WHERE (actor, action, subject) = ($1::text, 'codes.read', $2::text)
                   AND at > perks.now() - interval '1 minute'
             )",
            call.actor.clone(),
            id.to_string(),
        ));
    }
    tx.commit().await?;
    Ok(page.map(|state| state.shown(sight)))
}

pub async fn look_up(db: &Db, sight: Sight, code: &Code) -> Result<CouponDetail> {
    describe(&mut db.begin(), sight, code).await
}

pub(super) async fn find(tx: &mut Session, code: &Code) -> Result<State> {
    let alike = tx
        .query(sql!("SELECT * FROM perks.coupon_states WHERE folded = $1", code.folded()))
        .await?;
    Ok(code.pick(alike.all()?, |state: &State| &state.spelling).ok_or(Refusal::CouponNotFound)?)
}

pub(super) async fn describe(tx: &mut Session, sight: Sight, code: &Code) -> Result<CouponDetail> {
    let coupon = find(tx, code).await?.shown(sight);
    let [batch, gifts, recalls] = tx
        .flight([
            sql!("SELECT * FROM perks.batches WHERE id = $1", coupon.batch_id),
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
