//! Handing deferrals to the courier, a round at a time, and taking in its answers.
//!
//! Each answer sends the next round. If none comes, a delayed message does, and failing that the daily run.

use std::time::Duration;

use chrono::{TimeDelta, Utc};
use postgres_from_row::FromRow;
use strum::VariantArray;

use super::messages::{Answer, DeferralRequest, Round, RoundReport};
use crate::access::Connector;
use crate::access::log::CancelCause;
use crate::clock::Clock;
use crate::db::{Session, column, retrying, sql};
use crate::free_time::LAST_CALL;
use crate::ids::{DeferralId, UserKey};
use crate::job::{Hint, Worker};
use crate::subscription::{DeferralStatus, Subscriber, store};
use crate::time::Time;
use crate::{Jobs, Result};

/// Half a minute's work at the slower provider's rate.
const REQUESTS_PER_ROUND: i64 = 100;
/// A round with no report after this long counts as lost. It is also the wait between quick tries of a deferral, which
/// gives the provider time to show that an earlier call worked.
const ROUND_TIME: TimeDelta = TimeDelta::minutes(10);
/// After so many tries, a round's time apart, a deferral is stuck and is left to the daily run.
pub(super) const QUICK_TRIES: i32 = 3;
/// SQS delays a message by at most 15 minutes.
const LONGEST_DELAY: TimeDelta = TimeDelta::minutes(14);

#[derive(FromRow)]
struct RoundState {
    round: i64,
    busy_until: Time,
    look_at: Time,
}

pub(crate) async fn send_deferrals(jobs: &Jobs) -> Result<()> {
    let mut outcome = Ok(());
    for &connector in Connector::VARIANTS {
        outcome = outcome.and(send_round(jobs, connector).await);
    }
    outcome
}

async fn send_round(jobs: &Jobs, connector: Connector) -> Result<()> {
    let mut tx = jobs.db.begin();
    let [state, clock, next_try] = tx
        .pipeline([
            sql!("SELECT * FROM perks.courier_rounds WHERE connector = $1 FOR NO KEY UPDATE", connector),
            Clock::read(),
            sql!("SELECT min(next_try_at) FROM perks.deferrals WHERE connector = $1 AND next_try_at IS NOT NULL", connector),
        ])
        .await?;
    let (mut state, clock): (RoundState, Clock) = (state.one()?, clock.one()?);
    let next_try = next_try.value::<Option<Time>>()?.filter(|&at| at <= clock.now + LONGEST_DELAY);
    let Some(next_try) = next_try else { return Ok(()) };

    let mut deferrals = Vec::new();
    if next_try.max(state.busy_until) <= clock.now {
        deferrals = claim(&mut tx, connector, &clock).await?;
    }
    if !deferrals.is_empty() {
        (state.round, state.busy_until) = (state.round + 1, clock.now + ROUND_TIME);
    }
    let look_at = next_try
        .max(state.busy_until)
        .clamp(clock.now + TimeDelta::seconds(1), clock.now + LONGEST_DELAY);
    if state.look_at <= clock.now || look_at < state.look_at {
        state.look_at = look_at;
        // A second late, since SQS drops the fraction and the message must not come early.
        let delay = (look_at - clock.now).to_std().unwrap_or_default() + Duration::from_secs(1);
        jobs.dispatch.send(Worker::ExpirySweep, &[Hint::SendDeferrals], delay).await?;
    }
    tx.defer(sql!(
        "UPDATE perks.courier_rounds SET round = $2, busy_until = $3, look_at = $4 WHERE connector = $1",
        connector,
        state.round,
        state.busy_until,
        state.look_at,
    ));
    tx.commit().await?;
    if deferrals.is_empty() {
        return Ok(());
    }
    let round =
        Round { connector, round: state.round, expires_at: Utc::now() + ROUND_TIME / 2, deferrals };
    jobs.dispatch.send_to_courier(&connector.to_string(), serde_json::to_string(&round)?).await
}

async fn claim(
    tx: &mut Session,
    connector: Connector,
    clock: &Clock,
) -> Result<Vec<(DeferralId, DeferralRequest)>> {
    #[derive(FromRow)]
    struct Claimed {
        user_key: UserKey,
        number: i32,
        #[from_row(flatten)]
        deferral: DeferralRequest,
    }

    let (soon, tomorrow) = (clock.now + ROUND_TIME, clock.now + TimeDelta::hours(12));
    let claimed = sql!(
        include_str!("claim.sql"),
        connector,
        clock.now,
        REQUESTS_PER_ROUND,
        QUICK_TRIES,
        soon,
        tomorrow,
        clock.now + LAST_CALL
    );
    let deferrals = tx.query(claimed).await?.all()?.into_iter().map(
        |Claimed { user_key, number, mut deferral }| {
            deferral.may_change &= deferral.biller.disabled_reason(&clock.settings).is_none();
            (DeferralId { user: user_key, number }, deferral)
        },
    );
    Ok(deferrals.collect())
}

/// Safe to repeat, and to take after a later report.
pub async fn take_report(jobs: &Jobs, report: &RoundReport) -> Result<()> {
    let troubled = retrying(|| store_report(jobs, report)).await?;
    if troubled > 0 {
        tracing::warn!(metric = "BillingTrouble", count = troubled, connector = %report.connector, "deferrals were refused or are stuck");
    }
    send_round(jobs, report.connector).await
}

/// Returns how many of the deferrals now need attention.
async fn store_report(
    jobs: &Jobs,
    RoundReport { connector, round, retry_after_seconds, answers }: &RoundReport,
) -> Result<usize> {
    let mut tx = jobs.db.begin();
    let users =
        sql!("SELECT id FROM perks.users WHERE key = ANY($1)", column(answers, |(id, _)| id.user));
    let users = tx.query(users).await?.values()?;
    let mut subscribers = store::lock(&mut tx, users, &connector.to_string()).await?;
    for (id, answer) in answers {
        for subscriber in
            subscribers.iter_mut().filter(|subscriber| subscriber.account.user.key == id.user)
        {
            take_answer(subscriber, *id, answer)?;
        }
    }
    store::all(&mut tx, &subscribers);

    let problem = |answer: &Answer| {
        if let Answer::Unknown(problem) = answer { Some(problem.clone()) } else { None }
    };
    let next_tries = sql!(
        include_str!("next_tries.sql"),
        column(answers, |(id, _)| id.user),
        column(answers, |(id, _)| id.number),
        column(answers, |(_, answer)| *answer != Answer::NotTried),
        column(answers, |(_, answer)| matches!(answer, Answer::Moved | Answer::NotMoved)),
        column(answers, |(_, answer)| problem(answer)),
    );
    let tries: Vec<i32> = tx.query(next_tries).await?.values()?;
    tx.defer(sql!(
        "UPDATE perks.courier_rounds SET busy_until = perks.now() + $3 * interval '1 second' WHERE connector = $1 AND round = $2",
        *connector,
        *round,
        f64::from(*retry_after_seconds),
    ));
    tx.commit().await?;
    let refused = answers.iter().filter(|(_, answer)| matches!(answer, Answer::Refused(_))).count();
    Ok(refused + tries.iter().filter(|&&tries| tries >= QUICK_TRIES).count())
}

fn take_answer(subscriber: &mut Subscriber, id: DeferralId, answer: &Answer) -> Result<()> {
    // The user may have been erased since an earlier copy of this report.
    let Ok(position) = subscriber.position_of(id) else { return Ok(()) };
    let deferral = subscriber.deferrals[position].clone();
    match (deferral.status, answer) {
        (DeferralStatus::Pending, Answer::Moved) => subscriber.confirm(position),
        (DeferralStatus::Cancelled, Answer::Moved) => subscriber.confirm_after_all(position),
        (DeferralStatus::Pending, Answer::NotMoved) => {
            subscriber.cancel(position, CancelCause::Withdrawn, deferral.detail);
        }
        (DeferralStatus::Pending, Answer::Refused(why)) => {
            subscriber.cancel(position, CancelCause::Refused, Some(why.clone()));
        }
        (DeferralStatus::Pending, Answer::Changed(period_end)) => {
            subscriber.cancel(position, CancelCause::Changed, None);
            // An import may have known only the day, or a webhook was lost.
            if let Some(period_end) = *period_end {
                subscriber.correct(&deferral.subscription_id, period_end);
                if subscriber.access().renewal.charge_at != Some(deferral.starts_at) {
                    subscriber.defer_if_ready()?;
                }
            }
        }
        _ => {}
    }
    Ok(())
}
