//! `perks search`.

use anyhow::Result;
use perks_core::search::{Found, SearchIn};
use perks_core::values::Name;

use crate::client::Client;
use crate::output::{Output, table};

#[derive(clap::Args)]
pub struct Args {
    /// Any part of a user's id or label or of a name; or the whole of an order's id, a payment's id or a code
    text: Name,
    #[command(flatten)]
    output: Output,
}

pub async fn run(Args { text, output }: Args) -> Result<()> {
    let found: Found =
        Client::from_env()?.post(&["admin", "search"], &SearchIn { q: text.clone() }).await?;
    if found.codes_skipped {
        eprintln!(
            "Codes were not searched, because this key has looked for too many that do not exist."
        );
    }
    output.print(&found, |found| {
        let row = |kind: &str, id: &dyn ToString, about: &str| {
            [kind.into(), id.to_string(), about.into()]
        };
        let rows = (found
            .users
            .iter()
            .map(|user| row("user", &user.user_id, user.label.as_deref().unwrap_or_default())))
        .chain(found.order_of.iter().map(|user| row("order", &text, &format!("of {user}"))))
        .chain(found.payment.iter().map(|payment| {
            row("payment", &payment.id, &format!("{} by {}", payment.status, payment.user_id))
        }))
        .chain(found.code.iter().map(|code| {
            row("code", &text, &format!("{} in {}", code.coupon.status, code.batch.name))
        }))
        .chain(found.campaigns.iter().map(|campaign| row("campaign", &campaign.id, &campaign.name)))
        .chain(found.batches.iter().map(|batch| row("batch", &batch.id, &batch.name)))
        .chain(found.offers.iter().map(|offer| row("offer", &offer.key, &offer.title)));
        table(["kind", "id", "about"], rows)
    })
}
