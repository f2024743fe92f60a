//! English and Korean, through Fluent. Each language has two files in `assets/text`: `pages.ftl` for the
//! console's own text, and `product.ftl` for the messages that the core and the file reader send.

use std::sync::LazyLock;

use fluent_bundle::concurrent::FluentBundle;
use fluent_bundle::{FluentArgs, FluentResource};
use perks_core::message::Message;

use crate::text::Keyed;

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString)]
pub enum Language {
    #[strum(serialize = "en")]
    English,
    #[strum(serialize = "ko")]
    Korean,
}

type Bundle = FluentBundle<FluentResource>;

macro_rules! bundle {
    ($code:literal) => {
        LazyLock::new(|| {
            bundle(
                $code,
                concat!(
                    include_str!(concat!("../assets/text/", $code, "/pages.ftl")),
                    include_str!(concat!("../assets/text/", $code, "/product.ftl")),
                ),
            )
        })
    };
}

static ENGLISH: LazyLock<Bundle> = bundle!("en");
static KOREAN: LazyLock<Bundle> = bundle!("ko");

fn bundle(code: &str, source: &str) -> Bundle {
    let mut bundle = Bundle::new_concurrent(Vec::from_iter(code.parse()));
    // Its invisible direction marks would be copied along with an id or a code.
    bundle.set_use_isolating(false);
    let resource = FluentResource::try_new(source.into()).expect("the text is valid Fluent");
    bundle.add_resource(resource).expect("no key is there twice");
    bundle
}

impl Language {
    pub fn translate(self, text: impl Keyed) -> String {
        format(if self == Self::Korean { &KOREAN } else { &ENGLISH }, text.into())
    }
}

/// A message whose key the language does not have keeps its own English.
fn format(bundle: &Bundle, message: Message) -> String {
    let Some(pattern) = bundle.get_message(&message.key).and_then(|known| known.value()) else {
        return message.to_string();
    };
    let arguments =
        message.arguments.into_iter().map(|(name, value)| (name, format(bundle, value)));
    bundle.format_pattern(pattern, Some(&FluentArgs::from_iter(arguments)), &mut Vec::new()).into()
}
