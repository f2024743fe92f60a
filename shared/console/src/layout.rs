//! The frame around every page.

use maud::{DOCTYPE, Markup, html};
use perks_core::keys::Key;

use crate::language::Language;
use crate::text::{self, Text};

/// A section's name, its page, and the start of every path that belongs to it.
const SECTIONS: [(Text, &str, &str); 10] = [
    (text::OVERVIEW, "/console", "/console/charts"),
    (text::CAMPAIGNS, "/console/campaigns", "/console/campaigns"),
    (text::USERS, "/console/users", "/console/user"),
    (text::COUPONS, "/console/coupons", "/console/coupons"),
    (text::OFFERS, "/console/offers", "/console/offers"),
    (text::STATEMENT, "/console/statement", "/console/statement"),
    (text::FILES, "/console/files", "/console/download"),
    (text::LEDGER_MIGRATION, "/console/migration", "/console/migration"),
    (text::ADMIN_LOG, "/console/log", "/console/log"),
    (text::SETTINGS, "/console/settings", "/console/settings"),
];

fn document(language: Language, title: &str, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang=(language) {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · Perks" }
                link rel="icon" href="/console/icon.svg";
                link rel="stylesheet" href="/console/console.css";
                script defer src="/console/console.js" {}
            }
            body data-failed=(language.translate(text::COULD_NOT_LOAD)) { (body) }
        }
    }
}

fn brand() -> Markup {
    html! { a.brand href="/console" { img src="/console/icon.svg" alt="" width="26" height="26"; "Perks" } }
}

pub fn language_switch(current: Language) -> Markup {
    match current {
        Language::English => html! { a href="/console/language/ko" lang="ko" { "한국어" } },
        Language::Korean => html! { a href="/console/language/en" lang="en" { "English" } },
    }
}

/// For somebody who is not signed in.
pub fn bare_page(language: Language, title: Text, content: Markup) -> Markup {
    let title = language.translate(title);
    document(
        language,
        &title,
        html! { main.alone { (brand()) section.card { h1 { (title) } (content) } } },
    )
}

/// The navigation, for somebody who is signed in.
pub struct Frame<'a> {
    pub language: Language,
    pub path: &'a str,
    pub key: &'a Key,
    /// The hidden controls of the form that signs them out.
    pub sign_out: Markup,
    /// Those of the search box, and what it holds.
    pub search: (Markup, &'a str),
}

impl Frame<'_> {
    pub fn around(self, title: &str, content: Markup) -> Markup {
        let Self { language, path, key, sign_out, search: (search, searched) } = self;
        let t = |text: Text| language.translate(text);
        let body = html! {
            header.side {
                a.skip href="#content" { (t(text::SKIP_TO_THE_CONTENT)) }
                (brand())
                // It is posted, since what is looked for may be an unused code.
                form method="post" action="/console/search" role="search" {
                    (search)
                    input type="search" name="search" value=(searched) placeholder=(t(text::SEARCH)) aria-label=(t(text::SEARCH_HINT)) required;
                }
                button popovertarget="menu" { (t(text::MENU)) }
                div #menu popover {
                    nav aria-label=(t(text::MENU)) {
                        @for (name, page, within) in SECTIONS {
                            a href=(page) aria-current=[(path == page || path.starts_with(within)).then_some("page")] { (t(name)) }
                        }
                    }
                    div.account {
                        span { strong { (key.name) } " · " (language.translate(text::value(key.role))) }
                        (language_switch(language))
                        form method="post" action="/console/sign-out" { (sign_out) button.plain { (t(text::SIGN_OUT)) } }
                    }
                }
            }
            main #content { (content) }
        };
        document(language, title, body)
    }
}
