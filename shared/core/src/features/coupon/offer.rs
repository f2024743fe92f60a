//! Offers: a reward that staff define and the backend claims.
//!
//! An offer is stored as a batch with one shared code that nobody can type. That code's cap is as many
//! rewards as the budget holds, so claims are limited, recalled and audited as redemptions are.

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use postgres_types::Json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::approval::{self, BatchStatus};
use super::batch::{self, BatchEdit, Cap};
use super::{Refusal, issue};
use crate::approval::{Approval, ApprovalIn};
use crate::call::Outcome;
use crate::clock::Clock;
use crate::db::{Session, retrying, sql};
use crate::gift::Reward;
use crate::ids::BatchId;
use crate::page::{Page, Paging};
use crate::time::Moment;
use crate::values::{Budget, Name, OfferKey};
use crate::{Call, Db, Error, Result, admin_log, message};

#[derive(Clone, Debug, FromRow, Serialize, Deserialize, ToSchema)]
pub struct Offer {
    pub id: BatchId,
    #[from_row(rename = "offer_key")]
    pub key: OfferKey,
    /// The name that those who get it see.
    pub title: Name,
    #[from_row(from = "Json<Reward>")]
    pub reward: Reward,
    pub per_user_limit: i64,
    /// The most that it gives in all, in the reward's unit.
    pub budget: Option<i64>,
    pub claims: i32,
    pub valid_from: Option<DateTime<Utc>>,
    /// The first instant at which it can no longer be claimed.
    pub valid_until: Option<DateTime<Utc>>,
    /// It was revoked, and can never be claimed again.
    pub stopped: bool,
    #[from_row(rename = "approved_uses", from = "Option<i32>")]
    #[serde(default)]
    pub status: BatchStatus,
    #[from_row(flatten)]
    #[serde(default)]
    pub approval: Approval,
    pub created_at: DateTime<Utc>,
    pub created_by: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OfferIn {
    pub key: OfferKey,
    /// The name that those who get it see.
    pub title: Name,
    pub reward: Reward,
    /// How often one user may get it; 1 unless given.
    pub per_user_limit: Option<Cap>,
    /// The most that it gives in all, in the reward's unit.
    pub budget: Option<Budget>,
    pub valid_from: Option<Moment>,
    /// A bare date includes that day.
    pub valid_until: Option<Moment>,
}

/// An absent field is unchanged, and null clears a limit.
#[serde_with::apply(Option<Option> => #[serde(default, with = "serde_with::rust::double_option")])]
#[serde_with::skip_serializing_none]
#[derive(Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OfferEdit {
    pub title: Option<Name>,
    /// It cannot go below what has been given.
    #[schema(value_type = Option<Budget>)]
    pub budget: Option<Option<Budget>>,
    #[schema(value_type = Option<Moment>)]
    pub valid_from: Option<Option<Moment>>,
    #[schema(value_type = Option<Moment>)]
    pub valid_until: Option<Option<Moment>>,
}

pub async fn create(db: &Db, call: &Call, input: &OfferIn) -> Result<Outcome<Offer>> {
    input.reward.check_is_no_code()?;
    let create = async |tx: &mut Session| {
        let taken = sql!("SELECT FROM perks.batches WHERE offer_key = $1", input.key.clone());
        let [taken, clock] = tx.pipeline([taken, Clock::read()]).await?;
        if !taken.is_empty() {
            return Err(Refusal::OfferKeyTaken.into());
        }
        let (from, until) = issue::window(input.valid_from, input.valid_until, &clock.one()?)?;
        let insert = sql!(
            include_str!("insert_offer.sql"),
            input.key.clone(),
            input.title.clone(),
            Json(input.reward),
            from,
            until,
            input.per_user_limit.map_or(1, Cap::get),
            call.actor.clone(),
        );
        let id = tx.query(insert).await?.value()?;
        set_budget(tx, id, input.budget).await?;
        approval::review(tx, call, id, 0).await?;
        tx.defer(admin_log::entry(call, "offer.create", id, input));
        read(tx, id).await
    };
    retrying(|| call.once(db.begin(), create)).await
}

pub async fn edit(db: &Db, call: &Call, id: BatchId, edit: OfferEdit) -> Result<Outcome<Offer>> {
    call.once(db.begin(), async |tx| {
        read(tx, id).await?;
        let (stored, clock) = batch::lock(tx, id).await?;
        let terms = BatchEdit {
            title: edit.title.clone().map(Some),
            valid_from: edit.valid_from,
            valid_until: edit.valid_until,
            ..BatchEdit::default()
        };
        batch::change_terms(tx, call, &stored, &terms, &clock)?;
        if let Some(budget) = edit.budget {
            set_budget(tx, id, budget).await?;
            approval::review(tx, call, id, stored.uses()).await?;
        }
        tx.defer(admin_log::entry(call, "offer.edit", id, &edit));
        read(tx, id).await
    })
    .await
}

pub async fn approve(
    db: &Db,
    call: &Call,
    id: BatchId,
    input: ApprovalIn,
) -> Result<Outcome<Offer>> {
    call.once(db.begin(), async |tx| {
        read(tx, id).await?;
        approval::record_approval(tx, call, id, input).await?;
        read(tx, id).await
    })
    .await
}

/// No claim may be under way.
async fn set_budget(tx: &mut Session, id: BatchId, budget: Option<Budget>) -> Result<()> {
    let (offer, budget) = (read(tx, id).await?, budget.map(Budget::get));
    let most_claims = budget
        .map_or(i32::MAX, |budget| (budget / offer.reward.size()).try_into().unwrap_or(i32::MAX));
    if most_claims < offer.claims.max(1) {
        let least = offer.reward.times(offer.claims.max(1).into());
        return Err(Error::invalid(
            "budget",
            message!("budget_too_small", "must be at least {least}", least),
        ));
    }
    tx.defer(sql!("UPDATE perks.batches SET budget = $2 WHERE id = $1", id, budget));
    tx.defer(sql!(
        "UPDATE perks.coupons SET max_redemptions = $2 WHERE batch_id = $1 AND serial = 1",
        id,
        most_claims
    ));
    Ok(())
}

async fn read(session: &mut Session, id: BatchId) -> Result<Offer> {
    let offer = session.query(sql!("SELECT * FROM perks.offers WHERE id = $1", id)).await?;
    offer.optional()?.ok_or(Error::NotFound("offer"))
}

pub async fn get(db: &Db, id: BatchId) -> Result<Offer> {
    read(&mut db.session(), id).await
}

/// Newest first.
pub async fn list(db: &Db, paging: &Paging) -> Result<Page<Offer>> {
    paging.newest_first(db, "offers", |offer: &Offer| offer.id.0).await
}
