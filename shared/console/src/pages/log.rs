//! The admin log, as sentences.

use maud::{Markup, html};
use perks_core::Result;
use perks_core::admin_log::{self, LogEntry, LogFilter};
use perks_core::log_subjects::{self, Subject, SubjectKind};
use perks_core::time::Period;
use perks_core::values::Name;

use super::download::{FROM, THROUGH};
use super::{log_details, settings, webhooks};
use crate::components::Column::{Times, Words};
use crate::components::user_link;
use crate::controls::{Choice, Optional, hidden};
use crate::fields::link;
use crate::forms::FILTER;
use crate::text;
use crate::visit::Visit;

const ACTOR: Optional<Name> = Optional::text("actor", text::NAME_OF_A_KEY);
const SUBJECT: Optional<Name> = Optional::text("subject", text::USER_OR_OTHER_ID);
/// Each kind stands for the starts of its actions.
const KIND: Choice<&str> = Choice {
    name: "action",
    label: text::KIND,
    options: &[
        ("", "", text::ALL),
        ("gift.", "gift.", text::GIFTS),
        ("points.", "points.", text::POINTS),
        ("user.", "user.", text::USERS),
        ("campaign.", "campaign.", text::CAMPAIGNS),
        ("batch.,code,coupon.,import.codes", "batch.", text::COUPONS),
        ("offer.,user.claim", "offer.", text::OFFERS),
        ("import.", "import.", text::UPLOAD),
        ("export", "export", text::DOWNLOAD),
        ("key.", "key.", text::KEYS),
        ("settings.", "settings.", text::SETTINGS),
    ],
};

/// Placeholders for the actor and the subject. They are replaced by links after the sentence is translated.
const WHO: char = '\u{1}';
const WHAT: char = '\u{2}';

pub async fn show(v: &Visit) -> Result<Markup> {
    let (form, download) = (v.form(FILTER), v.form("download"));
    let filter = LogFilter {
        actor: ACTOR.read(&form.values)?,
        action: KIND.read(&form.values)?.parse().ok(),
        subject: SUBJECT.read(&form.values)?,
    };
    let period = Period { from: FROM.read(&form.values)?, through: THROUGH.read(&form.values)? };
    let page = admin_log::list(v.db(), filter, period, v.zone, &v.paging()).await?;
    let mut entries = Vec::new();
    for (entry, subject) in page.data.iter().zip(log_subjects::of(v.db(), &page.data).await?) {
        entries.push((
            entry.at,
            sentence(v, entry, &subject),
            log_details::describe(v, entry).await?,
        ));
    }
    let filters = html! { (form.input(ACTOR)) (form.choice(KIND)) (form.input(SUBJECT)) (form.input(FROM)) (form.input(THROUGH)) };
    Ok(v.page(text::ADMIN_LOG, html! {
        section.card {
            (form.get(v.uri.path(), text::FILTER, filters))
            (v.table(&[Times(text::WHEN), Words(text::WHAT_WAS_DONE)], &entries, |(at, sentence, details)| html! {
                td { time { (v.time(*at)) } }
                td.wide { p { (sentence) } p.quiet { (details) } }
            }))
            (v.next_page(&page.next_cursor))
        }
        (v.card(text::DOWNLOAD_THE_LOG, download.get("/console/download", text::DOWNLOAD, html! {
            (hidden("what", "log")) (download.input(FROM)) (download.input(THROUGH))
        })))
    }))
}

fn sentence(v: &Visit, entry: &LogEntry, subject: &Subject) -> Markup {
    let said = v
        .t(text::action(&entry.action).with("who", WHO.to_string()).with("what", WHAT.to_string()));
    html! {
        @for piece in said.split_inclusive([WHO, WHAT]) {
            (piece.trim_end_matches([WHO, WHAT]))
            @if piece.ends_with(WHO) { a.actor href=(link("/log", &[("do", FILTER), (ACTOR.name, &entry.actor)])) { (entry.actor) } }
            @if piece.ends_with(WHAT) { (subject_link(subject)) }
        }
    }
}

fn subject_link(Subject { kind, id, name }: &Subject) -> Markup {
    let page = match kind {
        SubjectKind::User | SubjectKind::Gift => return user_link(name),
        SubjectKind::Other => return html! { code { (name) } },
        SubjectKind::Campaign => format!("/console/campaigns/{id}"),
        SubjectKind::Batch => format!("/console/coupons/{id}"),
        SubjectKind::Offer => format!("/console/offers/{id}"),
        SubjectKind::List => format!("/console/campaigns/lists/{id}"),
        SubjectKind::Key => settings::PAGE.into(),
        SubjectKind::Endpoint => format!("{}/{id}", webhooks::PAGE),
    };
    html! { @if !id.is_empty() { a href=(page) { (name) } } }
}
