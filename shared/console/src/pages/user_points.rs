//! One user's balance, lots and ledger, and where a lot's points went.

use axum::response::Response;
use maud::{Markup, html};
use perks_core::access::users;
use perks_core::ids::LotId;
use perks_core::page::Paging;
use perks_core::points::adjustment::{self, AdjustmentIn};
use perks_core::points::{LedgerEntry, reads, trace};
use perks_core::values::{Reason, UserId};
use perks_core::{Result, words};

use super::user::frame;
use crate::fields::link;
use crate::forms::{Tone, hidden};
use crate::parts::number_cell;
use crate::visit::{Visit, done};

const LOTS_SHOWN: i64 = 50;
const MOVES_SHOWN: usize = 6;

pub async fn show(v: &Visit) -> Result<Markup> {
    let id: UserId = v.fields.exact("id")?;
    let (profile, balance) =
        (users::profile(v.db(), &id).await?, reads::balance(v.db(), &id).await?);
    let lots = reads::lots(v.db(), &id, &Paging::new(None, LOTS_SHOWN)).await?;
    let (title, entries) = match v.fields.optional("lot")? {
        Some(lot) => (
            format!("Where the points of lot {lot} went"),
            trace::lot_entries(v.db(), &id, lot, &v.paging()).await?,
        ),
        None => ("Ledger".into(), reads::ledger(v.db(), &id, &v.paging()).await?),
    };
    let adjust = v.form("adjust");
    let controls = html! {
        div.row {
            (adjust.input("number", "amount", "Points, with a minus to take away"))
            (adjust.input("date", "expires_at", "Last day of added points?"))
        }
        (adjust.reason())
    };
    let columns = ["@When", "What", "#Points", "Order", "Lots", "Why", "Who", ""];
    Ok(frame(
        v,
        &profile,
        html! {
            section.card {
                (v.figures(&[
                    ("Balance", balance.balance),
                    ("Debt", balance.debt),
                    ("Next to expire", balance.next_expiry_amount),
                ]))
                @if v.may_write() {
                    div.actions { (adjust.folded("Adjust the points", "Adjust", Tone::Primary, controls)) }
                }
            }
            (v.card("Lots, in spending order", html! {
                (v.table(&["Lot", "#Left", "#At first", "@Added", "@Expires"], &lots.data, |lot| html! {
                    td { (lot_link(&id, lot.id)) }
                    (number_cell(lot.remaining)) (number_cell(lot.original))
                    td { time { (v.time(lot.created_at)) } }
                    td {
                        @if lot.expires_at.is_some() { time { (v.time(lot.expires_at)) } } @else { (v.t("Never")) }
                    }
                }))
                @if lots.next_cursor.is_some() {
                    p.quiet { (v.t("More lots follow these. The balance counts them all.")) }
                }
            }))
            (v.card(&title, html! {
                (v.table(&columns, &entries.data, |entry| entry_cells(v, entry)))
                (v.next_page(&entries.next_cursor))
            }))
        },
    ))
}

fn lot_link(user: &UserId, lot: LotId) -> Markup {
    html! { a href=(link("/user/points", &[("id", user), ("lot", &lot.to_string())])) { "#" (lot) } }
}

fn entry_cells(v: &Visit, entry: &LedgerEntry) -> Markup {
    html! {
        td { time { (v.time(entry.created_at)) } }
        td.short { (v.t(words::entry(entry))) }
        (number_cell(entry.amount))
        td.id { (entry.order_id.as_deref().unwrap_or_default()) }
        td {
            @for moved in entry.moves.iter().take(MOVES_SHOWN) {
                span.move { (lot_link(&entry.user_id, moved.lot)) " " (words::number(moved.amount)) }
                " "
            }
            @if entry.moves.len() > MOVES_SHOWN { "…" }
        }
        td {
            @if entry.gift_id.is_some() { (v.t("A gift")) } @else { (entry.reason.as_deref().unwrap_or_default()) }
        }
        td { (entry.actor.as_deref().unwrap_or_default()) }
        td {
            @if entry.revoked_by.is_some() { (v.badge("REVOKED")) } @else if entry.is_adjustment() && v.may_write() {
                @let name = format!("revoke {}", entry.id);
                @let form = v.form(&name);
                (form.folded("Revoke", "Undo this adjustment", Tone::Danger, html! {
                    (hidden("entry", &entry.id.to_string()))
                    (form.reason())
                }))
            }
        }
    }
}

pub async fn act(v: &Visit) -> Result<Response> {
    let (id, fields): (UserId, _) = (v.fields.exact("id")?, &v.fields);
    let reason = fields.required("reason")?;
    let outcome = match fields.optional("entry")? {
        Some(entry) => adjustment::revoke(v.db(), &v.call(), &id, entry, &Reason { reason }).await,
        None => {
            let (amount, expires_at) = (fields.required("amount")?, fields.optional("expires_at")?);
            adjustment::adjust(v.db(), &v.call(), &id, &AdjustmentIn { amount, reason, expires_at })
                .await
        }
    };
    done(outcome, &link("/user/points", &[("id", &id)]))
}
