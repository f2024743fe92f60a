//! Taking in a provider's webhook: verified, acted on once, and kept for staff if it cannot be.

use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use super::facts::{Fact, Owner, ParsedWebhook};
use super::{erased, refunds, revenuecat, stripe, transfers};
use crate::access::{Connector, payments};
use crate::db::{LockSpace, Session, Sql, retrying, sql};
use crate::subscription::{self, Subscriber, SubscriptionReport, store};
use crate::time::Time;
use crate::values::{Reference, UserId};
use crate::{Db, Error, Jobs, Result, user, words};

/// Many times the size of a real webhook.
const KEPT_BYTES: usize = 256 * 1024;

/// A provider whose secret is not set has every webhook refused.
#[derive(Clone, Default)]
pub struct Secrets {
    pub stripe: Option<String>,
    /// The whole `Authorization` header.
    pub revenuecat: Option<String>,
}

impl Secrets {
    pub fn verify(&self, connector: Connector, header: &str, body: &[u8]) -> bool {
        match (connector, &self.stripe, &self.revenuecat) {
            (Connector::Stripe, Some(secret), _) => {
                stripe::is_signed(secret, header, body, chrono::Utc::now())
            }
            // By their hashes, so that the time taken says nothing of the secret.
            (Connector::RevenueCat, _, Some(secret)) => {
                Sha256::digest(secret) == Sha256::digest(header)
            }
            _ => false,
        }
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Received {
    #[schema(inline)]
    pub outcome: WebhookOutcome,
}

#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum WebhookOutcome {
    Applied,
    Repeat,
    /// It says nothing that Perks needs.
    Ignored,
    /// It could not be understood, and is kept for staff to see.
    Kept,
}

/// Handles a webhook whose signature has been verified. Invalid or refused content is kept for staff and counts as
/// success, because an error makes the provider send the webhook again.
pub async fn receive(
    jobs: &Jobs,
    secrets: &Secrets,
    connector: Connector,
    body: &[u8],
) -> Result<Received> {
    let (id, parsed) = parse(secrets, connector, body);
    let webhook = Webhook { connector, id, body };
    let outcome = match parsed {
        Ok(facts) if facts.is_empty() => WebhookOutcome::Ignored,
        Ok(facts) => match retrying(|| webhook.apply(jobs, &facts)).await {
            Err(error @ (Error::Invalid { .. } | Error::Refused { .. } | Error::BadData(_))) => {
                webhook.keep(&jobs.db, &error.to_string()).await?
            }
            outcome => outcome?,
        },
        Err(problem) => webhook.keep(&jobs.db, &problem).await?,
    };
    Ok(Received { outcome })
}

/// Why Perks cannot understand a webhook, if it cannot. This is what the fuzzer calls.
pub fn problem_with(connector: Connector, body: &[u8]) -> Option<String> {
    parse(&Secrets::default(), connector, body).1.err()
}

/// Also returns the id by which a repeat is recognised: the provider's own, or else the hash of the body.
fn parse(secrets: &Secrets, connector: Connector, body: &[u8]) -> (String, ParsedWebhook) {
    let json = serde_json::from_slice::<Value>(body);
    let event = json
        .as_ref()
        .map(|json| if connector == Connector::Stripe { json } else { &json["event"] });
    let id = event.ok().and_then(|event| event["id"].as_str()?.parse::<Reference>().ok());
    let id = id.map_or_else(|| hex::encode(Sha256::digest(body)), |id| id.to_string());
    let parsed = match (event, connector) {
        (Err(error), _) => Err(format!("it is not JSON: {error}")),
        (Ok(event), Connector::Stripe) => stripe::read(event),
        // Stripe reports these itself, and they would count twice.
        (Ok(event), _) if event["store"] == "STRIPE" && secrets.stripe.is_some() => Ok(Vec::new()),
        (Ok(event), Connector::RevenueCat) => revenuecat::read(event),
    };
    (id, parsed)
}

struct Webhook<'a> {
    connector: Connector,
    id: String,
    body: &'a [u8],
}

impl Webhook<'_> {
    async fn apply(&self, jobs: &Jobs, facts: &[Fact]) -> Result<WebhookOutcome> {
        let mut tx = jobs.db.begin();
        tx.defer(user::hold_identities());
        if erased::is_about_an_erased_user(&mut tx, facts).await? {
            return Ok(WebhookOutcome::Ignored);
        }
        // One that was kept is tried again, since staff may have mended the cause and resent it.
        let claim = sql!(
            "INSERT INTO perks.provider_events (id, connector) VALUES ($1, $2)
             ON CONFLICT (id, connector) DO UPDATE SET problem = NULL, body = NULL
             WHERE provider_events.problem IS NOT NULL RETURNING true",
            self.id.clone(),
            self.connector,
        );
        if tx.query(claim).await?.is_empty() {
            return Ok(WebhookOutcome::Repeat);
        }
        let mut has_deferred = false;
        for fact in facts {
            has_deferred |= self.store(&mut tx, fact).await?;
        }
        tx.commit().await?;
        if has_deferred {
            subscription::wake_the_courier(jobs).await;
        }
        Ok(WebhookOutcome::Applied)
    }

    /// Returns whether it left a charge to be moved at once.
    async fn store(&self, tx: &mut Session, fact: &Fact) -> Result<bool> {
        let mut subscribers = Vec::new();
        match fact {
            Fact::Subscription { owner, report, at } => {
                subscribers = self.report(tx, owner, report, *at).await?;
            }
            Fact::Transfer(transfer) => {
                subscribers = transfers::apply(tx, transfer).await?;
            }
            Fact::Payment { id, payment, subscription, is_named } => {
                let mut payment = payment.clone();
                if let Some(subscription) = subscription.as_ref().filter(|_| !is_named) {
                    payment.user_id = holder(tx, subscription)
                        .await?
                        .map_or(payment.user_id, |(holder, _)| holder);
                }
                payments::report(tx, id, &payment).await?;
                if self.connector == Connector::Stripe {
                    refunds::settle(tx, id).await?;
                }
            }
            Fact::Charge { id, invoice, refunded_at } => {
                let refund = refunded_at.map(|at| (at, &*self.id));
                if !refunds::note_charge(tx, id, invoice.as_ref(), refund).await?
                    && refund.is_some()
                {
                    tx.defer(
                        self.record_problem("Perks does not know the payment that this refunds"),
                    );
                }
            }
        }
        let mut has_deferred = false;
        for subscriber in &mut subscribers {
            has_deferred |= subscriber.defer_if_ready()?;
        }
        store::all(tx, &subscribers);
        Ok(has_deferred)
    }

    /// A subscription moves to another user only on a report that is newer than what is stored, or
    /// from an anonymous id.
    async fn report(
        &self,
        tx: &mut Session,
        owner: &Owner,
        report: &SubscriptionReport,
        at: Time,
    ) -> Result<Vec<Subscriber>> {
        let (Owner::Named(named) | Owner::Fallback(named)) = owner;
        let customer = match self.connector {
            Connector::RevenueCat => transfers::follow(tx, named, report.biller, at).await?,
            Connector::Stripe => named.clone(),
        };
        let named = user::current_id(tx, &customer).await?;
        let is_named = matches!(owner, Owner::Named(_));
        tx.defer(LockSpace::ProviderObject.exclusive_by_name(&report.id));
        let (user, moves) = match holder(tx, &report.id).await? {
            Some((holder, as_of))
                if holder != named
                    && is_named
                    && (as_of <= Some(at) || revenuecat::is_anonymous(&holder)) =>
            {
                (named.clone(), vec![(holder, report.id.clone())])
            }
            Some((holder, _)) => (holder, Vec::new()),
            None => (named.clone(), Vec::new()),
        };
        let mut report = report.clone();
        if self.connector == Connector::RevenueCat && user == named {
            report.provider.customer_id = Some(customer.clone());
        }
        let mut subscribers =
            transfers::move_to(tx, &user, &customer, &moves, &self.connector.to_string()).await?;
        for subscriber in subscribers.iter_mut().filter(|subscriber| subscriber.account.id == user)
        {
            subscriber.report(&report)?;
        }
        Ok(subscribers)
    }

    async fn keep(&self, db: &Db, problem: &str) -> Result<WebhookOutcome> {
        db.query(self.record_problem(problem)).await?;
        tracing::warn!(metric = "BillingTrouble", connector = %self.connector, "a webhook could not be understood");
        Ok(WebhookOutcome::Kept)
    }

    fn record_problem(&self, problem: &str) -> Sql {
        sql!(
            "INSERT INTO perks.provider_events (id, connector, problem, body) VALUES ($1, $2, $3, $4)
             ON CONFLICT (id, connector) DO UPDATE SET problem = $3, body = $4, dismissed = false",
            self.id.clone(),
            self.connector,
            words::excerpt(problem),
            self.body[..self.body.len().min(KEPT_BYTES)].to_vec(),
        )
    }
}

/// The user who has a provider's subscription, and the time of its last report.
async fn holder(
    tx: &mut Session,
    subscription: &Reference,
) -> Result<Option<(UserId, Option<Time>)>> {
    Ok(store::holders(tx, vec![subscription.clone()]).await?.remove(subscription))
}
