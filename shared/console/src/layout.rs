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
}

impl Frame<'_> {
    pub fn around(self, title: &str, content: Markup) -> Markup {
        let Self { language, path, key, sign_out } = self;
        let body = html! {
            a.skip href="#content" { (language.translate(text::SKIP_TO_THE_CONTENT)) }
            header.side {
                (brand())
                nav {
                    @for (name, page, within) in SECTIONS {
                        a href=(page) aria-current=[(path == page || path.starts_with(within)).then_some("page")] { (language.translate(name)) }
                    }
                }
                div.account {
                    span { strong { (key.name) } " · " (language.translate(text::value(key.role))) }
                    (language_switch(language))
                    form method="post" action="/console/sign-out" {
                        (sign_out)
                        button.plain { (language.translate(text::SIGN_OUT)) }
                    }
                }
            }
            main #content { (content) }
        };
        document(language, title, body)
    }
}
