//! Matching Stripe's refunds, which name a charge, with its payments, which are invoices.

use crate::Result;
use crate::access::payments::{self, PaymentIn, PaymentStatus};
use crate::db::{LockSpace, Session, sql};
use crate::time::{Moment, Time};
use crate::values::Reference;

/// Adds to what is known of a charge: its invoice, or its refund with that webhook's id. Returns
/// whether a payment was marked as refunded.
pub(super) async fn note_charge(
    tx: &mut Session,
    id: &Reference,
    invoice: Option<&Reference>,
    refund: Option<(Time, &str)>,
) -> Result<bool> {
    let known = sql!(
        "INSERT INTO perks.stripe_charges AS known VALUES ($1, $2, $3, $4)
         ON CONFLICT (id) DO UPDATE SET invoice_id = coalesce($2, known.invoice_id),
             refunded_at = coalesce($3, known.refunded_at), refund_event_id = coalesce($4, known.refund_event_id)
         RETURNING CASE WHEN refunded_at IS NOT NULL THEN invoice_id END",
        id.clone(),
        invoice.cloned(),
        refund.map(|(at, _)| at),
        refund.map(|(_, event)| event.to_owned()),
    );
    match tx.query(known).await?.value::<Option<Reference>>()? {
        Some(invoice) => settle(tx, &invoice).await,
        None => Ok(false),
    }
}

/// Marks an invoice's payment as refunded, if both it and its refund have arrived.
pub(super) async fn settle(tx: &mut Session, invoice: &Reference) -> Result<bool> {
    // Without this lock, the payment's webhook and the refund's could run at once, and neither would see the other's
    // uncommitted row.
    tx.defer(LockSpace::ProviderObject.exclusive_by_name(invoice));
    let refunded = sql!(
        "SELECT (SELECT id FROM perks.users WHERE key = user_key), paid_at, greatest(refunded_at, as_of), refund_event_id
         FROM perks.payments, LATERAL (
             SELECT * FROM perks.stripe_charges WHERE invoice_id = payments.id AND refunded_at IS NOT NULL LIMIT 1
         ) AS refund
         WHERE payments.id = $1",
        invoice.clone(),
    );
    let Some(row) = tx.query(refunded).await?.0.pop() else { return Ok(false) };
    let refund = PaymentIn {
        user_id: row.try_get(0)?,
        paid_at: Moment::Instant(row.try_get(1)?),
        amount: None,
        currency: None,
        status: PaymentStatus::Refunded,
        as_of: Some(Moment::Instant(row.try_get(2)?)),
    };
    payments::report(tx, invoice, &refund).await?;
    tx.defer(sql!(
        "UPDATE perks.provider_events SET problem = NULL, body = NULL WHERE id = $1 AND connector = 'stripe'",
        row.try_get::<_, String>(3)?,
    ));
    Ok(true)
}
