//! Moving a Stripe charge, by putting the subscription on a trial until then.

use perks_core::connector::messages::{Answer, DeferralRequest};
use perks_core::connector::stripe::Subscription;
use reqwest::header::CONTENT_TYPE;

use crate::charges::ChargeState;
use crate::paced_client::PacedClient;

pub(crate) async fn read(
    api: &PacedClient<'_>,
    deferral: &DeferralRequest,
) -> Result<ChargeState, Answer> {
    let subscription: Subscription = api.get(&["subscriptions", &deferral.subscription_id]).await?;
    let (_, period_end) = subscription.period().map_err(Answer::Unknown)?;
    Ok(match subscription.trial_end() {
        Some(end) if end == deferral.to || deferral.is_repeat && end > deferral.to => {
            ChargeState::Moved
        }
        _ if !subscription.is_deferrable() => ChargeState::Changed(None),
        _ if period_end != deferral.from => ChargeState::Changed(Some(period_end)),
        _ => ChargeState::Ready { transaction: None },
    })
}

pub(crate) async fn move_charge(
    api: &PacedClient<'_>,
    deferral: &DeferralRequest,
) -> Result<(), Answer> {
    let form = format!("trial_end={}&proration_behavior=none", deferral.to.timestamp());
    let as_a_form = |request: reqwest::RequestBuilder| {
        request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form.clone())
    };
    api.post(&["subscriptions", &deferral.subscription_id], as_a_form).await
}
