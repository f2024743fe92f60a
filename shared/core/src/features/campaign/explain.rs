//! "Why did this user not get it?"

use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::audience::{self, Due};
use super::{Base, Campaign, Grant, WhyNot, grants, record, repeat};
use crate::clock::Clock;
use crate::db::{Session, sql};
use crate::ids::CampaignId;
use crate::values::UserId;
use crate::{Db, Result};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(untagged)]
pub enum Explanation {
    Target {
        /// True.
        target: bool,
        /// Of a repeating campaign: the run that this is about.
        #[serde(skip_serializing_if = "Option::is_none")]
        run_id: Option<CampaignId>,
        #[serde(flatten)]
        #[schema(inline)]
        grant: Grant,
    },
    NotATarget {
        /// False.
        target: bool,
        #[serde(skip_serializing_if = "Option::is_none")]
        run_id: Option<CampaignId>,
        user_id: UserId,
        reason: WhyNot,
        detail: String,
    },
}

/// For a repeating campaign it is about the latest run that reached the user, or else the latest run.
pub async fn explain(db: &Db, id: CampaignId, user: &UserId) -> Result<Explanation> {
    let mut tx = db.begin();
    let same_person = sql!(
        "SELECT perks.current_id($1) UNION ALL
        SELECT merged_id FROM perks.merges WHERE current_key = (SELECT key FROM perks.users WHERE id = perks.current_id($1))",
        user.clone(),
    );
    let ids: Vec<UserId> = tx.query(same_person).await?.values()?;
    let run_id = tx
        .query(sql!(include_str!("latest_run.sql"), id, ids.clone()))
        .await?
        .value::<Option<CampaignId>>()?;
    let campaign = record::read(&mut tx, run_id.unwrap_or(id)).await?;
    for id in [user].into_iter().chain(ids.iter().filter(|id| *id != user)) {
        if let Some(grant) = grants::of_user(&mut tx, &campaign, id).await? {
            return Ok(Explanation::Target { target: true, run_id, grant });
        }
    }
    drop(tx);
    let matches =
        if campaign.produced_at.is_some() { WhyNot::MatchedTooLate } else { WhyNot::NotFrozen };
    let reason = mismatch(&mut db.begin_scan(), &campaign, &ids).await?.unwrap_or(matches);
    Ok(Explanation::NotATarget {
        target: false,
        run_id,
        user_id: user.clone(),
        reason,
        detail: reason.to_string(),
    })
}

/// Why the user is not in the audience now, or `None` if they are in it. `ids` holds the user's current id, followed by
/// the ids that were merged into it.
async fn mismatch(tx: &mut Session, campaign: &Campaign, ids: &[UserId]) -> Result<Option<WhyNot>> {
    let due = Due {
        at: campaign.scheduled_at,
        zone: tx.query(Clock::read()).await?.one::<Clock>()?.zone(),
    };
    if let Some(reason) = outside_the_base(tx, &campaign.audience.base, ids, due).await? {
        return Ok(Some(reason));
    }
    let key = sql!("SELECT key FROM perks.users WHERE id = $1", ids[0].clone());
    let fresh = repeat::not_reached_by(repeat::nearby_runs(tx, campaign.id).await?, key);
    let was_reached = !tx
        .query(fresh.inside("SELECT key FROM perks.users WHERE id = $1 EXCEPT ({})"))
        .await?
        .is_empty();

    let mut user = sql!("SELECT * FROM perks.access_ends WHERE id = $1", ids[0].clone());
    let (reasons, conditions): (Vec<_>, Vec<_>) =
        campaign.audience.filters.conditions(tx, &mut user, due.day()).into_iter().unzip();
    let verdicts = user.inside(&format!(
        "SELECT ARRAY[{}]::boolean[] FROM (SELECT $1::text AS unknown_id) AS named LEFT JOIN ({{}}) AS users ON true",
        conditions.join(", ")
    ));
    let verdicts: Vec<Option<bool>> = tx.query(verdicts).await?.value()?;
    let unmet = reasons.into_iter().zip(verdicts).find(|(_, holds)| *holds != Some(true));
    Ok(unmet.map(|(reason, _)| reason).or(was_reached.then_some(WhyNot::ReachedRecently)))
}

#[derive(FromRow)]
struct Payments {
    payments: i64,
    paid: i64,
    total: i64,
}

async fn outside_the_base(
    tx: &mut Session,
    base: &Base,
    ids: &[UserId],
    due: Due,
) -> Result<Option<WhyNot>> {
    match base {
        Base::Everyone => {
            let closed = tx
                .query(sql!("SELECT closed FROM perks.users WHERE id = $1", ids[0].clone()))
                .await?
                .optional_value()?;
            Ok(closed.map_or(Some(WhyNot::UnknownUser), |closed: bool| {
                closed.then_some(WhyNot::IsClosed)
            }))
        }
        Base::Paid { window, min_total, currency } => {
            let (from, until) = window.bounds(due);
            let payments = sql!(
                "SELECT count(paid_at) AS payments, count(*) FILTER (WHERE status = 'PAID') AS paid,
                    coalesce(sum(amount) FILTER (WHERE status = 'PAID' AND ($4::text IS NULL OR currency = $4)), 0)::bigint AS total
                FROM perks.users
                LEFT JOIN perks.payments ON user_key = key AND paid_at >= $2 AND paid_at < $3
                WHERE users.id = $1 GROUP BY key",
                ids[0].clone(),
                from,
                until,
                currency.clone(),
            );
            Ok(match tx.query(payments).await?.optional()? {
                None => Some(WhyNot::UnknownUser),
                Some(Payments { payments: 0, .. }) => Some(WhyNot::NoPaymentInWindow),
                Some(Payments { paid: 0, .. }) => Some(WhyNot::NoPaidPayment),
                Some(Payments { total, .. }) => {
                    min_total.is_some_and(|min| total < min.get()).then_some(WhyNot::BelowMinTotal)
                }
            })
        }
        Base::List(id) => {
            let member = sql!(
                "SELECT FROM perks.list_members WHERE list_id = $1 AND user_id = ANY($2)",
                *id,
                ids.to_vec()
            );
            Ok(tx.query(member).await?.is_empty().then_some(WhyNot::NotOnList))
        }
        Base::View(view) if audience::is_readable(tx, view).await? => {
            let mut members = audience::view_ids(view);
            let ids = members.bind(ids.to_vec());
            let member =
                members.inside(&format!("SELECT FROM ({{}}) AS ids WHERE user_id = ANY({ids})"));
            Ok(tx.query(member).await?.is_empty().then_some(WhyNot::NotInView))
        }
        Base::View(_) => Ok(Some(WhyNot::NotInView)),
    }
}
