//! The statement of points for a period.

use chrono::{Datelike, Months};
use maud::{Markup, html};
use perks_core::points::books::statement::{self, Movements};
use perks_core::{Result, describe};

use super::download::{FROM, THROUGH, period};
use crate::charts;
use crate::components::Column::{Numbers, Words};
use crate::components::number_cell;
use crate::fields::link;
use crate::text::{self, Text};
use crate::visit::Visit;

const FIGURES: [Text; 7] = [
    text::OPENING,
    text::EARNED,
    text::REFUNDED,
    text::SPENT,
    text::EXPIRED,
    text::TAKEN_BACK,
    text::CLOSING,
];

/// It starts with this month and the eleven before it.
pub async fn show(v: &Visit) -> Result<Markup> {
    let mut form = v.form("period");
    let this_month = v.now.with_timezone(&v.zone).date_naive().with_day(1);
    form.start_with(FROM, this_month.map(|first| first - Months::new(11)));
    let chosen = period(&form.values)?;
    statement::check(chosen, v.zone)?;
    let chosen = [FROM.name, THROUGH.name].map(|name| (name, form.values.text(name)));
    Ok(v.page(text::STATEMENT, html! {
        section.card { (form.get("/console/statement", text::SHOW, html! { (form.input(FROM)) (form.input(THROUGH)) })) }
        (v.lazy_load(&link("/statement/figures", &chosen)))
    }))
}

/// Fetched after the page has shown, and again while a long ledger is being totalled for the first time.
pub async fn figures(v: &Visit) -> Result<Markup> {
    let statement = statement::read(v.db(), period(&v.fields)?).await?;
    let columns = |first| Vec::from_iter([Words(first)].into_iter().chain(FIGURES.map(Numbers)));
    let cells = |movements: Movements| html! { @for figure in movements.figures() { (number_cell(figure)) } };
    let closings = Vec::from_iter(
        statement.by_month.iter().map(|line| (line.month.clone(), line.movements.closing.max(0))),
    );
    let spending = Vec::from_iter(
        statement.by_month.iter().map(|line| (line.month.clone(), line.movements.spent)),
    );
    let [from, through] = [FROM.name, THROUGH.name].map(|name| (name, v.fields.text(name)));
    let download = link(
        "/download/file",
        &[("what", "statement"), ("number", "1"), ("format", "xlsx"), from, through],
    );
    Ok(html! {
        section.card {
            (v.figures(&Vec::from_iter(FIGURES.into_iter().zip(statement.total.figures()).chain([(text::PENDING, statement.pending)]))))
            p.quiet { (v.t(text::ABOUT_THE_STATEMENT)) }
            a.button.primary href=(download) { (v.t(text::DOWNLOAD)) " XLSX" }
        }
        @if !closings.is_empty() {
            div.columns {
                (v.card(text::CLOSING_BY_MONTH, charts::bars(&v.t(text::CLOSING_BY_MONTH), &closings)))
                (v.card(text::SPENT_BY_MONTH, charts::bars(&v.t(text::SPENT_BY_MONTH), &spending)))
            }
        }
        (v.card(text::BY_MONTH, v.table(&columns(text::MONTH), &statement.by_month, |line| html! {
            td.short { (line.month) } (cells(line.movements))
        })))
        (v.card(text::BY_SOURCE, v.table(&columns(text::SOURCE), &statement.by_source, |line| html! {
            td { (v.t(describe::points_source(line.source, line.name.as_deref()))) } (cells(line.movements))
        })))
    })
}
