//! Building and comparing JSON.

use serde::Serialize;
use serde_json::{Value, json};

pub fn merged(mut object: Value, changes: Value) -> Value {
    object.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    object
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text")).to_owned()
}

/// Whether `actual` has everything that `expected` has. It may have more fields.
pub fn includes(actual: &Value, expected: &Value) -> bool {
    match (actual, expected) {
        (Value::Object(_), Value::Object(fields)) => fields
            .iter()
            .all(|(name, field)| actual.get(name).is_some_and(|own| includes(own, field))),
        (Value::Array(all), Value::Array(some)) => {
            all.len() == some.len() && all.iter().zip(some).all(|(a, b)| includes(a, b))
        }
        _ => actual == expected,
    }
}

#[track_caller]
pub fn assert_has(actual: &(impl Serialize + ?Sized), expected: Value) {
    let actual = json!(actual);
    assert!(includes(&actual, &expected), "{actual:#}\nlacks\n{expected:#}");
}

/// One field of every row.
pub fn field(rows: &[Value], name: &str) -> Value {
    rows.iter().map(|row| row[name].clone()).collect()
}
