//! Budgets. Before its first grant a campaign or a run reserves the most that it can give, or pauses.

use super::Refusal;
use crate::db::{LockSpace, Session, sql};
use crate::ids::CampaignId;
use crate::values::Budget;
use crate::{Error, Result, approval, message, words};

/// How much of the campaign's budget has been given or reserved. Takes the budget lock, so no other run can reserve
/// until this transaction ends.
async fn committed(tx: &mut Session, whole: CampaignId) -> Result<i64> {
    tx.defer(LockSpace::Budget.exclusive(whole.0));
    tx.query(sql!(include_str!("committed.sql"), whole)).await?.value()
}

/// Reserves the most that campaign `id` can give, or refuses if that is over the budget or the approved amount. `whole`
/// owns the budget: the repeating campaign if `id` is one of its runs, otherwise `id` itself.
pub(super) async fn reserve(tx: &mut Session, id: CampaignId, whole: CampaignId) -> Result<()> {
    let committed = committed(tx, whole).await?;
    let Some(run) = tx.query(sql!(include_str!("needed.sql"), id, whole)).await?.0.pop() else {
        return Ok(());
    };
    let (needed, given): (i64, i64) = (run.try_get("needed")?, run.try_get("given")?);
    let too_small = |bound: Option<i64>| bound.filter(|bound| needed > bound - committed);
    if let Some(budget) = too_small(run.try_get("budget")?) {
        let (needed, left) = (words::number(needed), words::number(budget - committed));
        return Err(Refusal::OverBudget { needed, left }.into());
    } else if too_small(run.try_get("unapproved_most")?).is_some() {
        return Err(approval::Refusal::AwaitingApproval.into());
    }
    tx.defer(sql!("INSERT INTO perks.budget_reservations VALUES ($1, $2)", id, given + needed));
    Ok(())
}

/// The campaign's open jobs must be locked.
pub(super) async fn change(tx: &mut Session, id: CampaignId, budget: Option<Budget>) -> Result<()> {
    let (committed, budget) = (committed(tx, id).await?, budget.map(Budget::get));
    if budget.is_some_and(|budget| budget < committed) {
        let least = words::number(committed);
        return Err(Error::invalid(
            "budget",
            message!("budget_too_small", "must be at least {least}", least),
        ));
    }
    tx.defer(sql!("UPDATE perks.campaigns SET budget = $2 WHERE id = $1", id, budget));
    Ok(())
}
