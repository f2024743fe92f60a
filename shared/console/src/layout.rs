//! The frame around every page.

use maud::{DOCTYPE, Markup, html};

use crate::Language;
use crate::visit::Visit;

/// A section's name, its page, and the start of every path that belongs to it.
const SECTIONS: [(&str, &str, &str); 8] = [
    ("Overview", "/console", "/console/charts"),
    ("Campaigns", "/console/campaigns", "/console/campaigns"),
    ("Users", "/console/users", "/console/user"),
    ("Coupons", "/console/coupons", "/console/coupons"),
    ("Files", "/console/files", "/console/download"),
    ("Ledger migration", "/console/migration", "/console/migration"),
    ("Admin log", "/console/log", "/console/log"),
    ("Settings", "/console/settings", "/console/settings"),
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
            body data-failed=(language.translate("This could not be loaded. Reload the page to try again.")) { (body) }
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
pub fn bare_page(language: Language, title: &str, content: Markup) -> Markup {
    let title = language.translate(title);
    document(
        language,
        &title,
        html! { main.alone { (brand()) section.card { h1 { (title) } (content) } } },
    )
}

impl Visit {
    pub fn page(&self, title: &str, content: Markup) -> Markup {
        self.page_of(&self.t(title), html! {}, content)
    }

    /// A page whose title is somebody's own text, with something beside that title.
    pub fn page_of(&self, title: &str, beside: Markup, content: Markup) -> Markup {
        let path = self.uri.path();
        let body = html! {
            a.skip href="#content" { (self.t("Skip to the content")) }
            header.side {
                (brand())
                nav {
                    @for (name, page, within) in SECTIONS {
                        a href=(page) aria-current=[(path == page || path.starts_with(within)).then_some("page")] { (self.t(name)) }
                    }
                }
                div.account {
                    span { strong { (self.key.name) } " · " (self.t(self.key.role)) }
                    (language_switch(self.language))
                    form method="post" action="/console/sign-out" {
                        (self.form_tokens("sign-out"))
                        button.plain { (self.t("Sign out")) }
                    }
                }
            }
            main #content {
                div.heading { h1 { (title) } (beside) }
                @if let Some(refusal) = &self.refusal {
                    (self.alert(refusal))
                } @else if !self.fields.text("done").is_empty() {
                    p.notice.good role="status" { (self.t("Done.")) }
                }
                (content)
            }
        };
        document(self.language, title, body)
    }
}
