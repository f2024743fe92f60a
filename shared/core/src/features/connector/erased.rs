//! A provider goes on reporting the subscriptions and payments of a user who has been erased.

use super::facts::{Fact, Owner};
use crate::Result;
use crate::db::{Session, sql};

/// Whether the webhook is about an erased user, and so must be ignored: it names one of their subscriptions or
/// payments, and none of the users that it names exists. A payment made after the erasure means that the customer has
/// come back, so that webhook is not ignored.
pub(super) async fn is_about_an_erased_user(tx: &mut Session, facts: &[Fact]) -> Result<bool> {
    let (mut references, mut users, mut paid_at) = (Vec::new(), Vec::new(), None);
    for fact in facts {
        match fact {
            Fact::Subscription {
                owner: Owner::Named(user) | Owner::Fallback(user),
                report,
                ..
            } => {
                references.push(report.id.clone());
                users.push(user.clone());
            }
            Fact::Payment { id, payment, subscription, .. } => {
                references.extend([id].into_iter().chain(subscription).cloned());
                users.push(payment.user_id.clone());
                paid_at = paid_at.max(Some(payment.paid_at.start(chrono_tz::UTC)));
            }
            Fact::Charge { id, invoice, .. } => {
                references.extend([id].into_iter().chain(invoice).cloned());
            }
            Fact::Transfer(_) => {}
        }
    }
    tx.query(sql!(include_str!("erased.sql"), references, users, paid_at)).await?.value()
}
