//! The pieces that pages show things with.

use maud::{Markup, html};
use perks_core::job::JobReport;
use perks_core::words;

use crate::controls::hidden;
use crate::fields::link;
use crate::forms::Tone;
use crate::text::{self, Keyed, Text};
use crate::visit::Visit;

pub fn user_link(id: &str) -> Markup {
    html! { a.id href=(link("/user", &[("id", id)])) { (id) } }
}

pub fn number_cell(value: i64) -> Markup {
    html! { td.number { (words::number(value)) } }
}

pub fn plain(text: impl AsRef<str>) -> Markup {
    html! { (text.as_ref()) }
}

pub enum Column {
    Words(Text),
    Numbers(Text),
    /// Its heading names the time zone.
    Times(Text),
    Unnamed,
}

impl Visit {
    fn heading(&self, column: &Column) -> Markup {
        match *column {
            Column::Words(name) => html! { th scope="col" { (self.t(name)) } },
            Column::Numbers(name) => html! { th.number scope="col" { (self.t(name)) } },
            Column::Times(name) => {
                html! { th scope="col" { (self.t(name)) " " (self.zone_name()) } }
            }
            Column::Unnamed => html! { td {} },
        }
    }

    pub fn card(&self, title: impl Keyed, content: Markup) -> Markup {
        html! { section.card { h2 { (self.t(title)) } (content) } }
    }

    pub fn table<T>(&self, columns: &[Column], rows: &[T], cells: impl Fn(&T) -> Markup) -> Markup {
        html! {
            @if rows.is_empty() { p.quiet { (self.t(text::NOTHING_HERE)) } } @else {
                div.scroll tabindex="0" {
                    table {
                        thead { tr { @for column in columns { (self.heading(column)) } } }
                        tbody { @for row in rows { tr { (cells(row)) } } }
                    }
                }
            }
        }
    }

    /// The translated text, or empty markup for `None`. [`Self::facts`] omits rows whose value is empty.
    pub fn if_any(&self, text: Option<impl Keyed>) -> Markup {
        html! { @if let Some(text) = text { (self.t(text)) } }
    }

    /// Says that a job has paused or has failed for some users, with a button that gets it going.
    pub fn stalled_job_notice(&self, job: &JobReport, notice: Text) -> Markup {
        html! {
            @if job.paused || job.failed > 0 {
                div.notice.warn {
                    (self.t(notice)) " " (self.if_any(job.pause_cause.message()))
                    @if self.may_write() { (self.form("resume-job").post(text::RESUME, Tone::Quiet, hidden("job", &job.id.to_string()))) }
                }
            }
        }
    }

    pub fn zone_name(&self) -> Markup {
        html! { span.zone { (self.zone) } }
    }

    /// A time with its zone; nothing for none.
    pub fn zoned(&self, shown: String) -> Markup {
        html! { @if !shown.is_empty() { time { (shown) } " " (self.zone_name()) } }
    }

    /// Names and values, leaving out those that are empty.
    pub fn facts(&self, facts: &[(Text, Markup)]) -> Markup {
        html! {
            dl.facts {
                @for (name, value) in facts.iter().filter(|(_, value)| !value.0.is_empty()) { dt { (self.t(*name)) } dd { (value) } }
            }
        }
    }

    pub fn figures(&self, figures: &[(Text, i64)]) -> Markup {
        self.figures_in_words(figures.iter().map(|&(name, value)| (name, words::number(value))))
    }

    pub fn figures_in_words(&self, figures: impl IntoIterator<Item = (Text, String)>) -> Markup {
        html! { dl.figures { @for (name, value) in figures { div { dt { (self.t(name)) } dd { (value) } } } } }
    }

    /// The browser sends this form by itself, until a long count has ended.
    pub fn still_counting(
        &self,
        title: Text,
        so_far: Markup,
        controls: Markup,
        cursor: &str,
    ) -> Markup {
        let form = self.form(self.form_name()).post(
            text::GO_ON_COUNTING,
            Tone::Quiet,
            html! { (controls) (hidden("cursor", cursor)) },
        );
        self.page(title, html! { section.card data-continue { (so_far) (form) } })
    }

    pub fn badge(&self, status: impl ToString) -> Markup {
        let status = status.to_string();
        html! { span class={ "badge " (status.to_lowercase()) } { (self.t(text::value(&status))) } }
    }

    pub fn button_link(&self, label: Text, href: &str) -> Markup {
        html! { a.button href=(href) { (self.t(label)) } }
    }

    /// A link to the rest of a list, on this same page.
    pub fn next_page(&self, cursor: &Option<String>) -> Markup {
        let query = form_urlencoded::parse(self.uri.query().unwrap_or_default().as_bytes());
        let mut next = form_urlencoded::Serializer::new(String::new());
        next.extend_pairs(query.filter(|(name, _)| name != "cursor" && name != "done"));
        html! {
            @if let Some(cursor) = cursor {
                p { (self.button_link(text::NEXT_PAGE, &format!("?{}", next.append_pair("cursor", cursor).finish()))) }
            }
        }
    }

    /// Content that takes longer as the data grows, and so is fetched after the page has shown.
    pub fn lazy_load(&self, href: &str) -> Markup {
        html! { div data-load=(href) { p.quiet { (self.t(text::LOADING)) } } }
    }
}

/// Content that is fetched again every two seconds while `running`. When it stops, the page reloads.
pub fn live(href: &str, running: bool, content: Markup) -> Markup {
    html! { div data-refresh=[running.then_some(href)] { (content) } }
}
