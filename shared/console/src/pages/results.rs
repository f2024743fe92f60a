//! The results of a campaign, a batch or an offer, which their pages fetch once they have shown.

use maud::{Markup, html};
use perks_core::Result;
use perks_core::gift::cost::Cost;
use perks_core::long_read::InPieces;
use perks_core::results::{self, Horizon, Lift, Results};
use perks_core::statistics::Comparison;
use perks_core::values::{Currency, Days};
use perks_core::words::{self, Unit};

use crate::charts;
use crate::controls::Required;
use crate::fields::link;
use crate::text::{self, Text};
use crate::visit::Visit;

pub const DAYS: Required<Days> = Required::number("days", text::DAYS_AFTER_THE_GIFT);

pub async fn of_campaign(v: &Visit) -> Result<Markup> {
    let horizon = Horizon { days: DAYS.if_filled(&v.fields)? };
    Ok(shown(v, results::of_campaign(v.db(), v.fields.exact("id")?, horizon, &pieces(v)?).await?))
}

pub async fn of_batch(v: &Visit) -> Result<Markup> {
    Ok(shown(v, results::of_batch(v.db(), v.fields.exact("id")?, &pieces(v)?).await?))
}

fn pieces(v: &Visit) -> Result<InPieces> {
    Ok(InPieces::starting_at(v.fields.exact_if_any("cursor")?))
}

fn shown(v: &Visit, results: Results) -> Markup {
    let Some(cost) = results.cost else {
        let query = [
            (DAYS.name, v.fields.text(DAYS.name)),
            ("cursor", &results.next_cursor.unwrap_or_default()),
        ];
        return v.lazy_load(&link(v.uri.path().trim_start_matches("/console"), &query));
    };
    html! {
        (self::cost(v, cost, results.unit))
        @if let Some(lift) = &results.lift { (self::lift(v, lift)) }
    }
}

fn cost(v: &Visit, cost: Cost, unit: Unit) -> Markup {
    let parts = [
        ("premium", text::COST_USED, cost.used),
        ("unused", text::STILL_UNUSED, cost.outstanding),
        ("skipped", text::EXPIRED, cost.expired),
        ("revoked", text::TAKEN_BACK, cost.taken_back),
    ];
    html! {
        dl.figures {
            div { dt { (v.t(text::GIVEN)) } dd { (v.t(words::measured(cost.given, unit))) } }
            @for (class, name, amount) in parts {
                div { dt { span class={ "dot " (class) } {} (v.t(name)) } dd { (words::decimal(amount, 1)) } }
            }
        }
        (charts::strip(&parts.map(|(class, _, amount)| (class, (10_000.0 * amount / cost.given.max(1.0)) as i64))))
    }
}

fn lift(v: &Visit, lift: &Lift) -> Markup {
    let revenue = |comparison, currency: Option<&Currency>| {
        let money = |amount| words::average_money(amount, currency);
        compared(v, text::REVENUE_PER_USER, comparison, money, money)
    };
    let percent = |share: f64| format!("{}%", words::decimal(100.0 * share, 1));
    let points = |share: f64| v.t(text::percentage_points(words::decimal(100.0 * share, 1)));
    let users = |count| words::counted(count, Unit::User);
    html! {
        p.notice.good[lift.paid_rate.low > 0.0] role="status" { @for sentence in lift.sentences() { (v.t(sentence)) " " } }
        div.columns {
            (compared(v, text::SHARE_WHO_PAID, lift.paid_rate, percent, points))
            (revenue(lift.revenue_per_user, lift.currency.as_ref()))
            @for other in &lift.other_currencies { (revenue(other.revenue_per_user, other.currency.as_ref())) }
        }
        p.quiet {
            (v.t(text::how_it_is_compared(users(lift.treated_users), users(lift.holdout_users), words::counted(lift.days, Unit::Day))))
            @if !lift.is_complete { " " (v.t(text::final_on(v.time(lift.complete_at)))) }
        }
    }
}

fn compared(
    v: &Visit,
    title: Text,
    comparison: Comparison,
    value: impl Fn(f64) -> String,
    difference: impl Fn(f64) -> String,
) -> Markup {
    let signed =
        |amount: f64| format!("{}{}", if amount > 0.0 { "+" } else { "" }, difference(amount));
    html! {
        div {
            h3 { (v.t(title)) }
            (v.figures_in_words([(text::GOT_IT, value(comparison.treated)), (text::HELD_OUT, value(comparison.holdout))]))
            (charts::interval(&v.t(title), comparison, signed))
        }
    }
}
