//! One user's balance, lots and ledger, and where a lot's points went.

use axum::response::Response;
use maud::{Markup, html};
use perks_core::access::users;
use perks_core::daily_limits::Worth;
use perks_core::ids::LotId;
use perks_core::keys::Permission::Help;
use perks_core::page::Paging;
use perks_core::points::adjustment::{self, AdjustmentIn};
use perks_core::points::holding::{self, ReleaseIn};
use perks_core::points::reads::SetAside;
use perks_core::points::{LedgerEntry, reads, trace};
use perks_core::time::Moment;
use perks_core::values::{Reason, SignedAmount, UserId};
use perks_core::words::Unit;
use perks_core::{Call, Result, describe, settings, words};

use super::user::frame;
use crate::components::Column::{Numbers, Times, Unnamed, Words};
use crate::controls::{Optional, Required, hidden};
use crate::fields::link;
use crate::forms::{REASON, Tone};
use crate::text;

use crate::components::{number_cell, plain};
use crate::visit::{Visit, done};

const AMOUNT: Required<SignedAmount> = Required::number("amount", text::ADJUSTMENT_AMOUNT);
const EXPIRES_AT: Optional<Moment> = Optional::date("expires_at", text::ADDED_LAST_DAY);

const LOTS_SHOWN: i64 = 50;
const MOVES_SHOWN: usize = 6;

pub async fn show(v: &Visit) -> Result<Markup> {
    let id: UserId = v.fields.exact("id")?;
    let (profile, balance) =
        (users::profile(v.db(), &id).await?, reads::balance(v.db(), &id).await?);
    let lots = reads::lots(v.db(), &id, &Paging::new(None, LOTS_SHOWN)).await?;
    let (title, entries) = match v.fields.exact_if_any::<LotId>("lot")? {
        Some(lot) => (
            text::where_lot_went(lot.to_string()),
            trace::lot_entries(v.db(), &id, lot, &v.paging()).await?,
        ),
        None => (text::LEDGER.into(), reads::ledger(v.db(), &id, &v.paging()).await?),
    };
    let set_aside = set_aside(v, &reads::set_aside(v.db(), &id).await?);
    let adjust = v.form("adjust");
    let controls = html! {
        div.row {
            (adjust.input(AMOUNT))
            (adjust.input(EXPIRES_AT))
        }
        (adjust.input(REASON))
        (v.left_today().await?)
    };
    let columns = &[
        Times(text::WHEN),
        Words(text::WHAT),
        Numbers(text::POINTS),
        Words(text::ORDER),
        Words(text::LOTS),
        Words(text::WHY),
        Words(text::WHO),
        Unnamed,
    ];
    Ok(frame(
        v,
        &profile,
        html! {
            section.card {
                (v.figures(&[
                    (text::BALANCE, balance.balance),
                    (text::HELD, balance.held),
                    (text::PENDING, balance.pending),
                    (text::DEBT, balance.debt),
                    (text::NEXT_TO_EXPIRE, balance.next_expiry_amount),
                ]))
                @if v.may(Help) {
                    div.actions { (adjust.folded(text::ADJUST_THE_POINTS, text::ADJUST, Tone::Primary, controls)) }
                }
            }
            (set_aside)
            (v.card(text::LOTS_IN_SPENDING_ORDER, html! {
                (v.table(&[Words(text::LOT), Numbers(text::LEFT), Numbers(text::AT_FIRST), Times(text::ADDED), Times(text::EXPIRES)], &lots.data, |lot| html! {
                    td { (lot_link(&id, lot.id)) }
                    (number_cell(lot.remaining)) (number_cell(lot.original))
                    td { time { (v.time(lot.created_at)) } }
                    td {
                        @if lot.expires_at.is_some() { time { (v.time(lot.expires_at)) } } @else { (v.t(text::NEVER)) }
                    }
                }))
                @if lots.next_cursor.is_some() {
                    p.quiet { (v.t(text::MORE_LOTS)) }
                }
            }))
            (v.card(title, html! {
                (v.table(columns, &entries.data, |entry| entry_cells(v, entry)))
                (v.next_page(&entries.next_cursor))
            }))
        },
    ))
}

fn set_aside(v: &Visit, SetAside { holds, pending }: &SetAside) -> Markup {
    let holds_table = v.table(&[Words(text::ORDER), Numbers(text::POINTS), Times(text::UNTIL), Unnamed], holds, |hold| {
        let name = format!("release {}", hold.order_id);
        html! {
            td.id { (hold.order_id) } (number_cell(hold.amount)) td { time { (v.time(hold.expires_at)) } }
            td { @if v.may_write() { (v.form(&name).about(&hold.order_id).folded(text::RELEASE, text::RELEASE_THIS_HOLD, Tone::Danger, hidden("release", &hold.order_id))) } }
        }
    });
    let pending_table = v.table(&[Words(text::ORDER), Words(text::ORDER_LINE), Numbers(text::POINTS), Times(text::SPENDABLE_FROM)], pending, |earn| html! {
        td.id { (earn.order_id.as_deref().unwrap_or_default()) } td.id { (earn.line_id.as_deref().unwrap_or_default()) }
        (number_cell(earn.amount))
        td { @if earn.available_at.is_some() { time { (v.time(earn.available_at)) } } @else { (v.t(text::ON_CONFIRMATION)) } }
    });
    html! {
        @if !holds.is_empty() { (v.card(text::HELD_FOR_ORDERS, holds_table)) }
        @if !pending.is_empty() { (v.card(text::PENDING_POINTS, pending_table)) }
    }
}

fn lot_link(user: &UserId, lot: LotId) -> Markup {
    html! { a href=(link("/user/points", &[("id", user), ("lot", &lot.to_string())])) { "#" (lot) } }
}

fn entry_cells(v: &Visit, entry: &LedgerEntry) -> Markup {
    html! {
        td { time { (v.time(entry.created_at)) } }
        td.short { (v.t(describe::entry(entry))) }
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
            @if let Some(title) = &entry.title { (title) } @else if entry.gift_id.is_some() { (v.t(text::A_GIFT)) } @else { (entry.reason.as_deref().unwrap_or_default()) }
        }
        td { (entry.actor.as_deref().unwrap_or_default()) }
        td {
            @if entry.revoked_by.is_some() { (v.badge("undone")) } @else if entry.is_adjustment() && v.may(Help) {
                @let name = format!("revoke {}", entry.id);
                @let form = v.form(&name).about(format_args!("{}, {} ({})", words::number(entry.amount), v.time(entry.created_at), entry.id));
                (form.folded(text::UNDO, text::UNDO_THIS_ADJUSTMENT, Tone::Danger, html! {
                    p { (v.t(text::this_undoes(v.in_words(entry.amount.abs() as f64, Unit::Point)))) }
                    (hidden("entry", &entry.id.to_string()))
                    (form.input(REASON))
                }))
            }
        }
    }
}

pub async fn act(v: &Visit) -> Result<Response> {
    let (id, fields): (UserId, _) = (v.fields.exact("id")?, &v.fields);
    let page = link("/user/points", &[("id", &id)]);
    if let Some(order_id) = fields.exact_if_any("release")? {
        if !v.may_write() {
            return Ok(v.forbidden());
        }
        return holding::release(
            v.db(),
            &Call { by_staff: true, ..v.call() },
            &id,
            &ReleaseIn { order_id },
        )
        .await
        .map(|_| done(&page));
    }
    let reason = REASON.read(fields)?;
    match fields.exact_if_any("entry")? {
        Some(entry) => adjustment::revoke(v.db(), &v.call(), &id, entry, &Reason { reason }).await,
        None => {
            let (amount, expires_at) = (AMOUNT.read(fields)?, EXPIRES_AT.read(fields)?);
            if v.must_confirm(Worth::of_points(amount.get().abs())) {
                return confirmation(v, &id, amount.get(), expires_at.is_some()).await;
            }
            adjustment::adjust(v.db(), &v.call(), &id, &AdjustmentIn { amount, reason, expires_at })
                .await
        }
    }?;
    Ok(done(&page))
}

async fn confirmation(v: &Visit, user: &UserId, amount: i64, has_expiry: bool) -> Result<Response> {
    let never_expire =
        amount > 0 && !has_expiry && settings::get(v.db()).await?.default_expiry_days.is_none();
    let change = if amount > 0 { text::TO_ADD } else { text::TO_TAKE_AWAY };
    let facts = [
        (text::USER, plain(&**user)),
        (change, html! { strong { (v.t(v.in_words(amount.abs() as f64, Unit::Point))) } }),
    ];
    Ok(v.confirmation(text::ADJUST, &facts, v.if_points_never_expire(never_expire)))
}
