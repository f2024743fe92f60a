//! Forms and their controls. A control shows what was typed into it, if its form has come back refused.

use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use perks_core::gift::Reward;
use perks_core::{Error, Result, sessions};

use crate::fields::{Fields, TOO_LARGE, UPLOAD_BYTES};
use crate::visit::Visit;

#[derive(Clone, Copy, PartialEq)]
pub enum Tone {
    Primary,
    Quiet,
    Danger,
}

/// One form of a page.
pub struct Form<'a> {
    visit: &'a Visit,
    name: &'a str,
    pub values: Fields,
}

impl Visit {
    /// A page's form of this name, which holds what was typed if it is the one that was sent.
    pub fn form<'a>(&'a self, name: &'a str) -> Form<'a> {
        let values = if self.form_name() == name { self.fields.clone() } else { Fields::default() };
        Form { visit: self, name, values }
    }

    pub fn form_tokens(&self, name: &str) -> Markup {
        html! {
            (hidden("do", name))
            (hidden("token", &sessions::form_token(&self.session)))
            (hidden("once", &hex::encode(rand::random::<[u8; 16]>())))
        }
    }

    /// Nobody knows whether a write whose commit was cut off has happened. Sending the very same
    /// form again settles it either way, where a fresh form could do it twice.
    pub fn offer_to_resend(&self, error: &Error) -> Response {
        let page = self.page(
            "That did not work",
            html! {
                (self.alert(error))
                @if self.fields.file.is_none() {
                    form method="post" {
                        @for (name, value) in self.fields.values.iter().filter(|(name, _)| *name != "id") { (hidden(name, value)) }
                        button.primary { (self.t("Try again")) }
                    }
                }
            },
        );
        (StatusCode::SERVICE_UNAVAILABLE, [(RETRY_AFTER, "10")], page).into_response()
    }

    /// The reward that [`Form::reward`] was filled in with.
    pub fn reward(&self) -> Result<Reward> {
        let fields = &self.fields;
        Ok(match fields.text("unit") {
            "months" => Reward::Months { months: fields.required("size")? },
            "points" => Reward::Points {
                points: fields.required("size")?,
                expires_in_days: fields.optional("expires_in_days")?,
            },
            _ => Reward::Days { days: fields.required("size")? },
        })
    }
}

pub fn hidden(name: &str, value: &str) -> Markup {
    html! { input type="hidden" name=(name) value=(value); }
}

impl Form<'_> {
    pub fn was_sent(&self) -> bool {
        self.visit.form_name() == self.name
    }

    /// Fills a control, unless the form has come back with what was typed.
    pub fn start_with(&mut self, name: &str, value: impl ToString) {
        if !self.was_sent() {
            self.values.set(name, value);
        }
    }

    pub fn post(&self, button: &str, tone: Tone, controls: Markup) -> Markup {
        let has_file = controls.0.contains(r#"type="file""#);
        html! {
            form method="post" enctype=[has_file.then_some("multipart/form-data")] {
                (self.visit.form_tokens(self.name))
                (controls)
                button.primary[tone == Tone::Primary].danger[tone == Tone::Danger] { (self.visit.t(button)) }
            }
        }
    }

    /// A form that only looks something up, in one line.
    pub fn get(&self, action: &str, button: &str, controls: Markup) -> Markup {
        html! {
            form.inline action=(action) { (hidden("do", self.name)) (controls) button { (self.visit.t(button)) } }
        }
    }

    /// A form that opens from a button, so that nothing grave is one click away.
    pub fn folded(&self, title: &str, button: &str, tone: Tone, controls: Markup) -> Markup {
        html! {
            details open[self.was_sent()] { summary { (self.visit.t(title)) } (self.post(button, tone, controls)) }
        }
    }

    pub fn hint(&self, text: &str) -> Markup {
        html! { p.quiet { (self.visit.t(text)) } }
    }

    /// `kind` is an input's type. A label that ends in `?` is of a control that may be left empty.
    pub fn input(&self, kind: &str, name: &str, label: &str) -> Markup {
        let (value, optional) = (self.values.text(name), label.ends_with('?'));
        // A time that was set through the API must not lose its hours by being edited here.
        let kind = if kind == "date" && value.contains('T') { "datetime-local" } else { kind };
        html! {
            label {
                span {
                    (self.visit.t(label.trim_end_matches('?')))
                    @if kind.starts_with("date") { " " (self.visit.zone_name()) }
                    @if optional { " " span.zone { (self.visit.t("optional")) } }
                }
                input type=(kind) name=(name) value=(value) required[!optional] autocomplete="off";
            }
        }
    }

    /// Each option is a value and what to show for it, already translated.
    pub fn select(
        &self,
        name: &str,
        label: &str,
        options: impl IntoIterator<Item = (String, String)>,
    ) -> Markup {
        // A value that is too old to be among the options must not turn into the first of them.
        let (mut options, chosen) = (Vec::from_iter(options), self.values.text(name));
        if !chosen.is_empty() && options.iter().all(|(value, _)| value != chosen) {
            options.push((chosen.into(), chosen.into()));
        }
        html! {
            label {
                span { (self.visit.t(label)) }
                select name=(name) {
                    @for (value, shown) in options { option value=(value) selected[value == chosen] { (shown) } }
                }
            }
        }
    }

    pub fn choice(&self, name: &str, label: &str, options: &[(&str, &str)]) -> Markup {
        self.select(
            name,
            label,
            options.iter().map(|(value, shown)| (value.to_string(), self.visit.t(shown))),
        )
    }

    /// Controls that count only while the choice `name` has this value.
    pub fn when(&self, name: &str, value: &str, controls: Markup) -> Markup {
        html! { fieldset.row data-when=(name) data-is=(value) { (controls) } }
    }

    pub fn title(&self) -> Markup {
        self.input("text", "title", "Title that customers see?")
    }

    pub fn names(&self) -> Markup {
        html! { (self.input("text", "name", "Name, for staff only")) (self.title()) }
    }

    pub fn reason(&self) -> Markup {
        self.input("text", "reason", "Reason")
    }

    pub fn reward(&self) -> Markup {
        html! {
            div.row {
                (self.input("number", "size", "How much"))
                (self.choice("unit", "Of what", &[
                    ("days", "Free days"),
                    ("months", "Free months"),
                    ("points", "Points"),
                ]))
                (self.when("unit", "points", self.input("number", "expires_in_days", "Days until they expire?")))
            }
        }
    }

    pub fn file(&self) -> Markup {
        let t = |english| self.visit.t(english);
        let encodings = [
            ("", "UTF-8"),
            ("cp949", "Korean Excel (CP949)"),
            ("shift_jis", "Japanese Excel (Shift JIS)"),
            ("windows-1252", "Western Excel (1252)"),
        ];
        let hidden_rows = [("", "Ask me"), ("include", "Include them"), ("skip", "Leave them out")];
        html! {
            label {
                span { (t("A CSV or XLSX file, up to 4 MB")) }
                input type="file" name="file" accept=".csv,.tsv,.txt,.xlsx" required
                    data-limit=(UPLOAD_BYTES) data-too-large={ (t("file")) ": " (t(TOO_LARGE)) };
            }
            div.row {
                (self.choice("encoding", "Encoding of a CSV file", &encodings))
                (self.input("text", "sheet", "Sheet?"))
                (self.choice("hidden_rows", "Hidden rows of a workbook", &hidden_rows))
            }
            label {
                span { (t("Translations, one to a line")) " " span.zone { (t("optional")) } }
                textarea name="values" rows="2" placeholder="status:succeeded=PAID" { (self.values.text("values")) }
            }
        }
    }
}
