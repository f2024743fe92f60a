//! Text for a person, as a key and its arguments, so that the console can say it in another language.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// It displays as English. Somebody's own text is a message with no key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    pub key: Cow<'static, str>,
    pub arguments: Vec<(Cow<'static, str>, Message)>,
    english: Cow<'static, str>,
}

/// A key, the English text, and the variables that the text names in braces.
#[macro_export]
macro_rules! message {
    ($key:literal, $english:literal $(,)?) => {
        $crate::message::Message::fixed($key, $english)
    };
    ($key:literal, $english:literal, $($argument:ident),+ $(,)?) => {
        $crate::message::Message::new($key, format!($english))$(.with(stringify!($argument), $argument))+
    };
}

impl Message {
    pub const fn fixed(key: &'static str, english: &'static str) -> Self {
        Self { key: Cow::Borrowed(key), arguments: Vec::new(), english: Cow::Borrowed(english) }
    }

    pub fn new(key: impl Into<Cow<'static, str>>, english: String) -> Self {
        Self { key: key.into(), arguments: Vec::new(), english: english.into() }
    }

    pub fn with(mut self, name: &'static str, argument: impl Into<Self>) -> Self {
        self.arguments.push((name.into(), argument.into()));
        self
    }

    /// Of an enum's variant: its name in snake case is the key, and its fields are the arguments.
    pub fn of_variant(variant: &(impl Serialize + fmt::Display)) -> Self {
        let (key, fields) = match serde_json::to_value(variant) {
            Ok(Value::String(key)) => (key, Value::Null),
            Ok(Value::Object(variant)) => variant.into_iter().next().unwrap_or_default(),
            _ => Default::default(),
        };
        let arguments = fields.as_object().into_iter().flatten().map(|(name, value)| {
            (
                name.clone().into(),
                value.as_str().map_or_else(|| value.to_string().into(), Self::from),
            )
        });
        Self { arguments: arguments.collect(), ..Self::new(key, variant.to_string()) }
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.english.fmt(f)
    }
}

impl std::error::Error for Message {}

macro_rules! without_a_key {
    ($($plain:ty),*) => {$(
        impl From<$plain> for Message {
            fn from(text: $plain) -> Self {
                Self::new("", text.to_string())
            }
        }
    )*};
}

without_a_key!(&str, String, &String, i32, i64, u32, u64, usize);

impl From<!> for Message {
    fn from(never: !) -> Self {
        never
    }
}

/// For a message in a reply, which carries only its English.
pub(crate) mod as_text {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::Message;

    pub fn serialize<S: Serializer>(message: &Message, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(message)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Message, D::Error> {
        String::deserialize(from).map(Message::from)
    }
}
