//! A form's controls. Each is declared once, with its name, its label and the type that it reads as, and
//! that one value both shows it and reads it.

use std::marker::PhantomData;
use std::str::FromStr;

use maud::{Markup, html};
use perks_core::message::Message;
use perks_core::{Error, Result};

use crate::fields::Fields;
use crate::text::{self, Text};

pub struct Control<T, const IS_REQUIRED: bool> {
    pub name: &'static str,
    pub label: Text,
    /// The `type` of its `input` element.
    pub kind: &'static str,
    reads_as: PhantomData<T>,
}

pub type Required<T> = Control<T, true>;
pub type Optional<T> = Control<T, false>;

impl<T: FromStr<Err: Into<Message>>, const IS_REQUIRED: bool> Control<T, IS_REQUIRED> {
    pub const fn new(kind: &'static str, name: &'static str, label: Text) -> Self {
        Self { name, label, kind, reads_as: PhantomData }
    }

    pub const fn text(name: &'static str, label: Text) -> Self {
        Self::new("text", name, label)
    }

    pub const fn number(name: &'static str, label: Text) -> Self {
        Self::new("number", name, label)
    }

    pub const fn date(name: &'static str, label: Text) -> Self {
        Self::new("date", name, label)
    }

    /// None if it was left empty, or if its form has not been sent.
    pub fn if_filled(&self, fields: &Fields) -> Result<Option<T>> {
        let typed = Some(fields.text(self.name)).filter(|text| !text.is_empty());
        typed.map(|text| text.parse().map_err(|problem| self.refuse(problem))).transpose()
    }

    pub fn refuse(&self, problem: impl Into<Message>) -> Error {
        Error::invalid(self.name, problem)
    }
}

impl<T: FromStr<Err: Into<Message>>> Required<T> {
    pub fn read(&self, fields: &Fields) -> Result<T> {
        self.if_filled(fields)?.ok_or_else(|| self.refuse(text::MUST_BE_FILLED))
    }
}

impl<T: FromStr<Err: Into<Message>>> Optional<T> {
    pub fn read(&self, fields: &Fields) -> Result<Option<T>> {
        self.if_filled(fields)
    }
}

/// A choice among fixed options, of which the first is the usual one.
pub struct Choice<T: 'static> {
    pub name: &'static str,
    pub label: Text,
    /// What each option reads as, what is posted for it, and what is shown.
    pub options: &'static [(T, &'static str, Text)],
}

impl<T: Copy + PartialEq> Choice<T> {
    pub fn read(&self, fields: &Fields) -> Result<T> {
        let posted = fields.text(self.name);
        let chosen = self.options.iter().find(|option| posted.is_empty() || option.1 == posted);
        chosen
            .map(|option| option.0)
            .ok_or_else(|| Error::invalid(self.name, text::IS_NOT_ONE_OF_THE_OPTIONS))
    }

    pub fn posted_for(&self, value: T) -> &'static str {
        self.option(value).1
    }

    pub fn shown_for(&self, value: T) -> Text {
        self.option(value).2
    }

    fn option(&self, value: T) -> &'static (T, &'static str, Text) {
        self.options.iter().find(|option| option.0 == value).expect("every value is an option")
    }
}

pub fn hidden(name: &str, value: &str) -> Markup {
    html! { input type="hidden" name=(name) value=(value); }
}

/// Takes what was typed into these controls along to the next page.
pub fn carried(fields: &Fields, names: &[&str]) -> Markup {
    html! { @for name in names { (hidden(name, fields.text(name))) } }
}

/// The same for a whole form, without what belongs to one sending of it.
pub fn all_carried(fields: &Fields) -> Markup {
    let typed = fields
        .values
        .iter()
        .filter(|(name, _)| !["do", "token", "once", "cursor", "id"].contains(&name.as_str()));
    html! { @for (name, value) in typed { (hidden(name, value)) } }
}
