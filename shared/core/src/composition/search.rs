//! One search for whatever staff have in front of them: a user, an order, a payment, a code or a campaign.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::access::payments::UsersPayment;
use crate::access::users::{self, UserSummary};
use crate::campaign::{self, Campaign, CampaignFilter};
use crate::coupon::batch::{self, Batch, BatchFilter};
use crate::coupon::codes::{self, CodeVisibility, CouponDetail};
use crate::coupon::offer::Offer;
use crate::coupon::{Code, Refusal};
use crate::db::sql;
use crate::page::Paging;
use crate::values::{Name, UserId};
use crate::{Call, Db, Error, Result, admin_log};

/// Of each kind.
pub const MOST_FOUND: i64 = 20;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchIn {
    pub q: Name,
}

/// Up to 20 of each kind.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Found {
    /// By any part of their id or label, in any case and any Unicode form. Those that start with it come first.
    pub users: Vec<UserSummary>,
    /// The users who have an order with exactly this id.
    pub order_of: Vec<UserId>,
    pub payment: Option<UsersPayment>,
    pub code: Option<CouponDetail>,
    /// True if no code was looked for, because this key has looked for too many that do not exist.
    pub codes_skipped: bool,
    /// By any part of their name or title.
    pub campaigns: Vec<Campaign>,
    pub batches: Vec<Batch>,
    pub offers: Vec<Offer>,
}

impl Found {
    pub fn count(&self) -> usize {
        let single = usize::from(self.payment.is_some()) + usize::from(self.code.is_some());
        single
            + self.users.len()
            + self.order_of.len()
            + self.campaigns.len()
            + self.batches.len()
            + self.offers.len()
    }
}

pub async fn search(
    db: &Db,
    call: &Call,
    visibility: CodeVisibility,
    input: SearchIn,
) -> Result<Found> {
    let text: Name = input.q.trim().parse().map_err(|problem| Error::invalid("q", problem))?;
    admin_log::record_reading(db, &call.actor, "users.read", "").await?;
    let (paging, q) = (Paging::new(None, MOST_FOUND), Some(text.clone()));
    let payment = sql!(
        "SELECT *, (SELECT id FROM perks.users WHERE key = user_key) AS user_id FROM perks.payments WHERE id = $1",
        text.clone()
    );
    let offers = sql!(
        "SELECT * FROM perks.offers WHERE strpos(perks.searchable(offer_key || ' ' || title), perks.searchable($1)) > 0 ORDER BY id DESC LIMIT $2",
        text.clone(),
        MOST_FOUND,
    );
    let [orders, payment, offers] = db
        .begin_in_ranges()
        .pipeline([sql!(include_str!("order_of.sql"), text.clone(), MOST_FOUND), payment, offers])
        .await?;
    let mut found = Found {
        users: find_users(db, &text, &paging).await?,
        order_of: orders.values()?,
        payment: payment.optional()?,
        code: None,
        codes_skipped: false,
        campaigns: campaign::list(db, CampaignFilter { q: q.clone(), status: None }, &paging)
            .await?
            .data,
        batches: batch::list(db, BatchFilter { q, ..BatchFilter::default() }, &paging).await?.data,
        offers: offers.all()?,
    };
    // An e-mail address that finds nobody should not use up the key's guesses at codes.
    if let Some(code) = text.parse::<Code>().ok().filter(|_| !text.contains('@')) {
        match codes::try_code(db, call, visibility, &code, found.count() == 0).await {
            Ok(code) => found.code = Some(code),
            Err(error) if error.is(Refusal::CouponNotFound) => {}
            Err(Error::Refused { .. }) => found.codes_skipped = true,
            Err(fault) => return Err(fault),
        }
    }
    Ok(found)
}

async fn find_users(db: &Db, text: &Name, paging: &Paging) -> Result<Vec<UserSummary>> {
    let mut found = users::search(db, Some(text), paging).await?.data;
    if (found.len() as i64) < MOST_FOUND {
        let rest = sql!(
            include_str!("users_by_any_part.sql"),
            text.clone(),
            Vec::from_iter(found.iter().map(|user| user.user_id.clone())),
            MOST_FOUND - found.len() as i64,
        );
        // The index needs three characters. Fewer match so many users that reading from the start is quicker.
        let mut tx = if text.len() < 3 { db.begin_scan() } else { db.begin_in_ranges() };
        found.extend(tx.query(rest).await?.all::<UserSummary>()?);
    }
    Ok(found)
}
