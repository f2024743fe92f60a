//! The console has Korean for everything that it, the core or the file reader can say.

use std::collections::BTreeSet;

use perks_core::words::Unit;
use perks_tests::sources::found_in;
use regex::Regex;
use strum::VariantArray;

const PRODUCT: &str = "shared/[cf][oi]*e*/src/**/*.rs";

fn keys(files: &str) -> BTreeSet<String> {
    found_in(&format!("shared/console/assets/text/{files}.ftl"), r"(?m)^(\w+) =")
}

fn snake_case(name: String) -> String {
    Regex::new(r"\B[A-Z]").unwrap().replace_all(&name, "_$0").to_lowercase()
}

#[test]
fn every_message_has_its_korean() {
    assert_eq!(keys("en/pages"), keys("ko/pages"));

    let variants =
        found_in(PRODUCT, r#"(?:#\[error\(|to_string =)\s*"[^"]* [^"]* [^"]*"\s*\)\]\s*(\w+)"#);
    let mut said = found_in(PRODUCT, r#"message!\(\s*"(\w+)""#);
    assert!(variants.len() > 50 && said.len() > 50);
    said.extend(variants.into_iter().map(snake_case));
    said.extend(Unit::VARIANTS.iter().map(|unit| format!("count_{unit}")));
    said.extend(
        found_in("shared/*/src/**/*.rs", r#"NotFound\("(\w+)"\)"#)
            .iter()
            .map(|thing| format!("thing_{thing}")),
    );
    said.extend(keys("en/product"));
    assert_eq!(Vec::from_iter(said.difference(&keys("ko/product"))), [""; 0]);
}

#[test]
fn korean_keeps_to_its_glossary() {
    let avoided = found_in("docs/korean.md", r"(?m)^\|[^|]+\|[^|]+\| ([가-힣][^|]*) \|$");
    assert!(avoided.len() >= 4);
    for word in avoided.iter().flat_map(|words| words.split(", ")) {
        assert_eq!(
            Vec::from_iter(found_in(
                "shared/console/assets/text/ko/*.ftl",
                &format!(r"(?m)^(\w+) = .*{word}")
            )),
            [""; 0],
            "{word}"
        );
    }
}
