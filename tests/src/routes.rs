//! The routes of the API, for tests that try every one.

use serde_json::{Value, json};

/// Every method and path in the OpenAPI document.
pub fn operations() -> Vec<(String, String)> {
    let document = json!(perks_api::document());
    let methods = |(path, item): (&String, &Value)| {
        item.as_object()
            .unwrap()
            .keys()
            .map(|method| (method.to_uppercase(), path.clone()))
            .collect::<Vec<_>>()
    };
    document["paths"].as_object().unwrap().iter().flat_map(methods).collect()
}

/// A path with something plausible for each of its parameters.
pub fn filled(path: &str) -> String {
    path.replace("gifts/{id}", "gifts/1-1")
        .replace("deferrals/{id}", "deferrals/1-1")
        .replace("{id}", "1")
        .replace("{sub}", "1")
        .replace("{key}", "1")
        .replace("{user}", "1")
        .replace("{lot}", "1")
        .replace("{entry}", "1")
        .replace("{order}", "1")
}
