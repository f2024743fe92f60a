//! Gifts as they are shown afterwards.

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use postgres_types::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Reward, queue};
use crate::clock::Clock;
use crate::db::{Rows, Session, Sql, sql};
use crate::free_time::TimeLeft;
use crate::ids::{BatchId, CampaignId, GiftId, LotId, UserKey};
use crate::page::{Page, Paging};
use crate::time::{MICROS_PER_SECOND, Time};
use crate::user::{self, User};
use crate::values::UserId;
use crate::{Db, Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Source {
    Campaign,
    Support,
    Coupon,
    Offer,
}

impl Source {
    pub(super) fn of(
        campaign: Option<CampaignId>,
        batch: Option<BatchId>,
        is_an_offer: bool,
    ) -> Self {
        match (campaign, batch) {
            (Some(_), _) => Self::Campaign,
            _ if is_an_offer => Self::Offer,
            (_, Some(_)) => Self::Coupon,
            _ => Self::Support,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Gift {
    pub id: GiftId,
    pub user_id: UserId,
    pub source: Source,
    pub campaign_id: Option<CampaignId>,
    /// The coupon that it was redeemed for, or the offer that was claimed.
    pub batch_id: Option<BatchId>,
    pub serial: Option<i32>,
    /// What the offer was claimed for.
    pub reference: Option<String>,
    /// The serial of the code that was given, in the reward's batch.
    pub code_serial: Option<i32>,
    /// The name of the campaign or the batch, for staff.
    pub name: Option<String>,
    /// Its title, which the user sees.
    pub title: Option<String>,
    pub reward: Reward,
    /// The free time that the reward came to.
    pub seconds: i64,
    /// The lot that its points went into.
    pub lot_id: Option<LotId>,
    pub given_at: DateTime<Utc>,
    /// The end of the user's access before the gift, and after it.
    pub before: Option<DateTime<Utc>>,
    pub after: Option<DateTime<Utc>>,
    pub actor: Option<String>,
    pub reason: Option<String>,
    pub revoked: Option<Revocation>,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Revocation {
    pub at: DateTime<Utc>,
    pub actor: String,
    pub reason: String,
    /// What was still unused, and so was taken back.
    pub removed_seconds: i64,
    pub removed_points: i64,
    /// What was unused but could not be taken back, because a charge had been moved for it.
    #[serde(default)]
    pub deferred_seconds: i64,
}

/// A gift as its user sees it: no staff names and no reasons.
#[derive(Debug, Serialize, ToSchema)]
pub struct OwnGift {
    pub id: GiftId,
    pub source: Source,
    /// The title of its campaign or batch, if that has one.
    pub name: Option<String>,
    pub reward: Reward,
    pub given_at: DateTime<Utc>,
    /// Free time from this gift that is running or waiting.
    pub seconds_left: i64,
    /// When that time started or will start, and when it ends, if nothing changes. Null once it is used
    /// up, and while cover that has no end holds it back.
    pub starts_at: Option<DateTime<Utc>>,
    pub ends_at: Option<DateTime<Utc>>,
    pub revoked: bool,
    #[serde(flatten)]
    #[schema(inline)]
    pub code: GivenCode,
}

#[serde_with::skip_serializing_none]
#[derive(Debug, Default, FromRow, Serialize, ToSchema)]
pub struct GivenCode {
    /// For a reward of a code: the code, which only this user can redeem.
    pub code: Option<String>,
    /// What that code gives.
    #[schema(value_type = Option<Reward>)]
    pub code_reward: Option<serde_json::Value>,
    pub code_valid_until: Option<DateTime<Utc>>,
    /// False once it has been used, has been stopped or has expired.
    pub code_is_usable: Option<bool>,
}

#[derive(FromRow)]
struct Record {
    user_key: UserKey,
    number: i32,
    user_id: UserId,
    campaign_id: Option<CampaignId>,
    batch_id: Option<BatchId>,
    serial: Option<i32>,
    reference: Option<String>,
    code_serial: Option<i32>,
    is_an_offer: bool,
    name: Option<String>,
    title: Option<String>,
    reward: Json<Reward>,
    length_micros: i64,
    given_at: Time,
    access_before: Option<Time>,
    access_after: Option<Time>,
    actor: Option<String>,
    reason: Option<String>,
    revoked_at: Option<Time>,
    revoked_by: Option<String>,
    revoke_reason: Option<String>,
    removed_micros: Option<i64>,
    removed_points: Option<i64>,
    deferred_micros: Option<i64>,
    lot_number: Option<LotId>,
}

impl From<Record> for Gift {
    fn from(record: Record) -> Self {
        Self {
            id: GiftId { user: record.user_key, number: record.number },
            user_id: record.user_id,
            source: Source::of(record.campaign_id, record.batch_id, record.is_an_offer),
            campaign_id: record.campaign_id,
            batch_id: record.batch_id,
            serial: record.serial,
            reference: record.reference,
            code_serial: record.code_serial,
            name: record.name,
            title: record.title,
            reward: record.reward.0,
            seconds: record.length_micros / MICROS_PER_SECOND,
            lot_id: record.lot_number,
            given_at: record.given_at,
            before: record.access_before,
            after: record.access_after,
            actor: record.actor,
            reason: record.reason,
            revoked: record.revoked_at.map(|at| Revocation {
                at,
                actor: record.revoked_by.unwrap_or_default(),
                reason: record.revoke_reason.unwrap_or_default(),
                removed_seconds: record.removed_micros.unwrap_or(0) / MICROS_PER_SECOND,
                removed_points: record.removed_points.unwrap_or(0),
                deferred_seconds: record.deferred_micros.unwrap_or(0) / MICROS_PER_SECOND,
            }),
        }
    }
}

impl Gift {
    /// A user's gifts with these numbers.
    pub(crate) fn numbered(user: UserKey, numbers: Vec<i32>) -> Sql {
        let text = concat!(
            include_str!("record.sql"),
            "WHERE gifts.user_key = $1 AND gifts.number = ANY($2)"
        );
        sql!(text, user, numbers)
    }

    pub(crate) fn of_code(batch: BatchId, serial: i32, at_most: i64) -> Sql {
        let text =
            concat!(include_str!("record.sql"), "WHERE batch_id = $1 AND serial = $2 LIMIT $3");
        sql!(text, batch, serial, at_most)
    }

    pub(crate) fn all(rows: &Rows) -> Result<Vec<Self>> {
        Ok(rows.all::<Record>()?.into_iter().map(Self::from).collect())
    }
}

pub(super) async fn read(session: &mut Session, id: GiftId) -> Result<Gift> {
    let rows = session.query(Gift::numbered(id.user, vec![id.number])).await?;
    Gift::all(&rows)?.pop().ok_or(Error::NotFound("gift"))
}

pub async fn get(db: &Db, id: GiftId) -> Result<Gift> {
    read(&mut db.session(), id).await
}

/// A user's own gifts, newest first.
pub async fn own(db: &Db, user: &UserId, paging: &Paging) -> Result<Page<OwnGift>> {
    let gifts = with_time_left(db, user, paging).await?;
    let mut codes = given_codes(db, &gifts.data).await?.into_iter();
    Ok(gifts.map(|(gift, left)| OwnGift {
        code: gift.code_serial.and_then(|_| codes.next()).unwrap_or_default(),
        id: gift.id,
        source: gift.source,
        name: gift.title,
        reward: gift.reward,
        given_at: gift.given_at,
        seconds_left: left.seconds,
        starts_at: left.starts_at,
        ends_at: left.ends_at,
        revoked: gift.revoked.is_some(),
    }))
}

/// The codes among these gifts, in their order.
async fn given_codes(db: &Db, gifts: &[(Gift, TimeLeft)]) -> Result<Vec<GivenCode>> {
    let (batches, serials): (Vec<_>, Vec<_>) =
        gifts.iter().filter_map(|(gift, _)| gift.reward.batch().zip(gift.code_serial)).unzip();
    if batches.is_empty() {
        return Ok(Vec::new());
    }
    db.query(sql!(include_str!("given_codes.sql"), batches, serials)).await?.all()
}

/// A user's gifts, newest first, each with its free time that is running or waiting.
pub async fn with_time_left(
    db: &Db,
    user: &UserId,
    paging: &Paging,
) -> Result<Page<(Gift, TimeLeft)>> {
    let gifts = sql!(
        concat!(
            include_str!("record.sql"),
            "WHERE gifts.user_key = (SELECT key FROM perks.users WHERE id = perks.current_id($1)) AND gifts.number < $2
             ORDER BY gifts.number DESC LIMIT $3",
        ),
        user.clone(),
        paging.after()?.unwrap_or(i32::MAX),
        paging.fetch(),
    );
    let mut tx = db.begin_snapshot();
    let [gifts, account] = tx.pipeline([gifts, user::read(user)]).await?;
    let mut unused = Vec::new();
    if let Some(User { key, access, .. }) = account.optional()? {
        let queue = queue::of_users(&mut tx, vec![key]).await?.remove(&key).unwrap_or_default();
        unused = access.unused(&queue, account.one::<Clock>()?.now);
    }
    Ok(paging.page(Gift::all(&gifts)?, |gift| gift.id.number).map(|gift| {
        let left = unused.iter().find(|(number, _)| *number == gift.id.number);
        (gift, left.map_or_default(|&(_, left)| left))
    }))
}
