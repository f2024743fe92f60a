//! Turns each message of the pages' English text into a constant, or into a function of its variables.
//! So a mistyped key or a missing variable does not compile, and text that no page uses is a warning.

use std::path::Path;
use std::{env, fs};

use fluent_syntax::ast::{Entry, Expression, InlineExpression, Message, PatternElement};

const PAGES: &str = "assets/text/en/pages.ftl";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed={PAGES}");
    let source = fs::read_to_string(PAGES)?;
    let pages =
        fluent_syntax::parser::parse(&*source).map_err(|(_, errors)| format!("{errors:?}"))?;
    let items = pages.body.iter().filter_map(|entry| match entry {
        Entry::Message(message) => Some(item(message)),
        _ => None,
    });
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("text.rs"), items.collect::<String>())?)
}

fn item(message: &Message<&str>) -> String {
    let (key, mut parameters, mut arguments) = (message.id.name, String::new(), String::new());
    for element in message.value.iter().flat_map(|pattern| &pattern.elements) {
        if let PatternElement::Placeable {
            expression: Expression::Inline(InlineExpression::VariableReference { id }),
        } = element
        {
            parameters += &format!("{}: impl Into<Message>, ", id.name);
            arguments += &format!(".with({0:?}, {0})", id.name);
        }
    }
    if parameters.is_empty() {
        format!("pub const {}: Text = Text({key:?});\n", key.to_uppercase())
    } else {
        format!(
            "pub fn {key}({parameters}) -> Message {{ Message::from(Text({key:?})){arguments} }}\n"
        )
    }
}
