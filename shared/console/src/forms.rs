//! Forms and their controls. A control shows what was typed into it, if its form has come back refused.

use std::fmt::Display;

use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use perks_core::Error;
use perks_core::values::{Budget, Name, Note};

use crate::controls::{Choice, Control, Optional, Required, hidden};
use crate::fields::Fields;
use crate::text::{self, Keyed, Text};
use crate::visit::Visit;

pub const NAME: Required<Name> = Required::text("name", text::STAFF_NAME);
pub const TITLE: Optional<Name> = Optional::text("title", text::PUBLIC_TITLE);
pub const BUDGET: Optional<Budget> = Optional::number("budget", text::BUDGET_IN_UNITS);
pub const FIND: Optional<Name> = Optional::new("search", "q", text::PART_OF_THE_NAME);
pub const REASON: Required<Note> = Required::text("reason", text::REASON);

/// The form above a list. All its controls are optional, so none says so.
pub const FILTER: &str = "filter";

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
    /// The row or card that it belongs to, if its buttons' words are on the page more than once.
    about: Option<String>,
    /// Where it posts to, if not to its own page.
    action: Option<&'a str>,
}

impl Visit {
    /// A page's form of this name, which holds what was typed if it is the one that was sent.
    pub fn form<'a>(&'a self, name: &'a str) -> Form<'a> {
        let values = if self.form_name() == name { self.fields.clone() } else { Fields::default() };
        Form { visit: self, name, values, about: None, action: None }
    }

    /// Nobody knows whether a write whose commit was cut off has happened. Sending the very same
    /// form again settles it either way, where a fresh form could do it twice.
    pub fn offer_to_resend(&self, error: &Error) -> Response {
        let page = self.page(
            text::THAT_DID_NOT_WORK,
            html! {
                (self.alert(error))
                @if self.fields.file.is_none() {
                    form method="post" {
                        @for (name, value) in self.fields.values.iter().filter(|(name, _)| *name != "id") { (hidden(name, value)) }
                        button.primary { (self.t(text::TRY_AGAIN)) }
                    }
                }
            },
        );
        (StatusCode::SERVICE_UNAVAILABLE, [(RETRY_AFTER, "10")], page).into_response()
    }
}

impl<'a> Form<'a> {
    pub fn about(self, what: impl Display) -> Self {
        Self { about: Some(what.to_string()), ..self }
    }

    pub fn posting_to(self, page: &'a str) -> Self {
        Self { action: Some(page), ..self }
    }

    /// What a screen reader calls a button.
    fn full_name(&self, words: &str) -> Option<String> {
        self.about.as_ref().map(|about| format!("{words}: {about}"))
    }

    pub fn was_sent(&self) -> bool {
        self.visit.form_name() == self.name
    }

    /// Fills a control, unless the form has come back with what was typed.
    pub fn start_with<T, const IS_REQUIRED: bool>(
        &mut self,
        control: Control<T, IS_REQUIRED>,
        value: Option<impl Display>,
    ) {
        if let Some(value) = value.filter(|_| !self.was_sent()) {
            self.values.set(control.name, value);
        }
    }

    pub fn start_with_option<T: Copy + PartialEq>(&mut self, choice: Choice<T>, value: T) {
        if !self.was_sent() {
            self.values.set(choice.name, choice.posted_for(value));
        }
    }

    pub fn post(&self, button: impl Keyed, tone: Tone, controls: Markup) -> Markup {
        let (has_file, button) = (controls.0.contains(r#"type="file""#), self.visit.t(button));
        html! {
            form method="post" action=[self.action] enctype=[has_file.then_some("multipart/form-data")] {
                (self.visit.form_tokens(self.name))
                (controls)
                button.primary[tone == Tone::Primary].danger[tone == Tone::Danger] aria-label=[self.full_name(&button)] { (button) }
            }
        }
    }

    /// A form that only looks something up, in one line.
    pub fn get(&self, action: &str, button: Text, controls: Markup) -> Markup {
        let button = self.visit.t(button);
        html! {
            form.inline action=(action) { (hidden("do", self.name)) (controls) button aria-label=[self.full_name(&button)] { (button) } }
        }
    }

    /// A form that opens from a button, so that nothing grave is one click away.
    pub fn folded(&self, title: Text, button: Text, tone: Tone, controls: Markup) -> Markup {
        let title = self.visit.t(title);
        html! {
            details name="form" open[self.was_sent()] {
                summary aria-label=[self.full_name(&title)] { (title) }
                (self.post(button, tone, controls))
            }
        }
    }

    pub fn hint(&self, text: impl Keyed) -> Markup {
        html! { p.quiet { (self.visit.t(text)) } }
    }

    pub fn input<T, const IS_REQUIRED: bool>(&self, control: Control<T, IS_REQUIRED>) -> Markup {
        let value = self.values.text(control.name);
        // A time that was set through the API must not lose its hours by being edited here.
        let kind = if control.kind == "date" && value.contains('T') {
            "datetime-local"
        } else {
            control.kind
        };
        html! {
            label {
                span {
                    (self.visit.t(control.label))
                    @if kind.starts_with("date") { " " (self.visit.zone_name()) }
                    @if !IS_REQUIRED && self.name != FILTER { " " span.zone { (self.visit.t(text::OPTIONAL)) } }
                }
                input type=(kind) name=(control.name) value=(value) required[IS_REQUIRED] autocomplete="off";
            }
        }
    }

    /// It counts as ticked if its name is among the values.
    pub fn checkbox(&self, name: &str, label: impl Keyed) -> Markup {
        html! {
            label.check { input type="checkbox" name=(name) checked[self.values.is_ticked(name)]; span { (self.visit.t(label)) " " code { (name) } } }
        }
    }

    /// A choice among stored things, each with what to show for it.
    pub fn select<T: Display>(
        &self,
        control: Required<T>,
        options: impl IntoIterator<Item = (T, String)>,
    ) -> Markup {
        let options = options.into_iter().map(|(value, shown)| (value.to_string(), shown));
        self.menu(control.name, &self.visit.t(control.label), options.collect())
    }

    /// The same, after an option for none of them.
    pub fn select_or<T: Display>(
        &self,
        control: Optional<T>,
        none: Text,
        options: impl IntoIterator<Item = (T, String)>,
    ) -> Markup {
        let options = options.into_iter().map(|(value, shown)| (value.to_string(), shown));
        self.menu(
            control.name,
            &self.visit.t(control.label),
            [(String::new(), self.visit.t(none))].into_iter().chain(options).collect(),
        )
    }

    pub fn choice<T>(&self, choice: Choice<T>) -> Markup {
        self.choice_among(choice, |_| true)
    }

    pub fn choice_among<T>(&self, choice: Choice<T>, is_offered: impl Fn(&T) -> bool) -> Markup {
        let offered = choice.options.iter().filter(|(value, ..)| is_offered(value));
        let options = offered.map(|&(_, posted, shown)| (posted.into(), self.visit.t(shown)));
        self.menu(choice.name, &self.visit.t(choice.label), options.collect())
    }

    /// Each option is what is posted for it and what is shown.
    pub fn menu(&self, name: &str, label: &str, mut options: Vec<(String, String)>) -> Markup {
        // A value that is too old to be among the options must not turn into the first of them.
        let chosen = self.values.text(name);
        if !chosen.is_empty() && options.iter().all(|(value, _)| value != chosen) {
            options.push((chosen.into(), chosen.into()));
        }
        html! {
            label {
                span { (label) }
                select name=(name) {
                    @for (value, shown) in options { option value=(value) selected[value == chosen] { (shown) } }
                }
            }
        }
    }

    /// Controls that count only while the choice has this value.
    pub fn when<T: Copy + PartialEq>(
        &self,
        choice: Choice<T>,
        value: T,
        controls: Markup,
    ) -> Markup {
        self.when_any(choice, |option| option == value, controls)
    }

    pub fn when_any<T: Copy>(
        &self,
        choice: Choice<T>,
        counts: impl Fn(T) -> bool,
        controls: Markup,
    ) -> Markup {
        let values = Vec::from_iter(
            choice.options.iter().filter(|option| counts(option.0)).map(|option| option.1),
        );
        html! { fieldset.row data-when=(choice.name) data-is=(values.join(" ")) { (controls) } }
    }
}
