//! Everything that the console says, by key. The words are in `assets/text`.

use std::fmt::Display;

use perks_core::event::EventType;
use perks_core::gift::Reward;
use perks_core::message::Message;

/// A message of `pages.ftl` that has no variables.
#[derive(Clone, Copy)]
pub struct Text(&'static str);

impl From<Text> for Message {
    fn from(Text(key): Text) -> Self {
        Self::fixed(key, key)
    }
}

/// What has a key. A plain string does not, so no page can say something in one language only.
pub trait Keyed: Into<Message> {}

impl Keyed for Text {}
impl Keyed for Message {}
impl Keyed for Reward {}

/// A status, a role or a reason, as the API spells it.
pub fn value(value: impl Display) -> Message {
    Message::new(format!("value_{value}").to_lowercase(), value.to_string())
}

/// An action, as the admin log spells it. Its sentence has the variables `who` and `what`.
pub fn action(action: &str) -> Message {
    Message::new(format!("action_{}", action.replace('.', "_")), action.into())
}

/// A type of event, as the API spells it.
pub fn event_type(kind: EventType) -> Message {
    Message::new(format!("type_{kind}").replace('.', "_"), kind.to_string())
}

include!(concat!(env!("OUT_DIR"), "/text.rs"));
