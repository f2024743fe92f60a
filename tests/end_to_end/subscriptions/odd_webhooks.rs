//! Webhooks with extreme values, taken all the way into the database. The fuzzer reaches only their parsers.

use chrono::TimeDelta;
use perks_core::job::Hint;
use perks_tests::billing::Billing;
use perks_tests::process::ROOT;
use perks_tests::providers::Store;
use perks_tests::world::{seoul, unique};
use serde_json::{Value, json};

/// The JSON pointer of every value inside this one.
fn pointers(value: &Value, at: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(name, child)| (name.clone(), child)).collect(),
        Value::Array(items) => {
            (0..).zip(items).map(|(n, child): (u32, _)| (n.to_string(), child)).collect()
        }
        _ => Vec::new(),
    };
    let within = |(name, child)| {
        let pointer = format!("{at}/{name}");
        [pointers(child, &pointer), vec![pointer]].concat()
    };
    children.into_iter().flat_map(within).collect()
}

fn extremes(usual: &Value) -> Vec<Value> {
    match usual {
        Value::Number(_) => {
            json!([null, 0, -1, 219_999_999_999_i64, 219_999_999_999_999_i64, i64::MAX, 1e300])
        }
        Value::String(_) => json!([null, "", "\0", "x".repeat(5_000), 7]),
        _ => json!([null, [], {}]),
    }
    .as_array()
    .unwrap()
    .clone()
}

#[tokio::test]
async fn no_extreme_value_in_any_field_is_a_fault_or_breaks_an_invariant() {
    let (billing, mut sent) = (Billing::new().await, 0);
    billing.set_time("2027-01-30").await;
    for seed in glob::glob(&format!("{ROOT}/fuzz/seeds/webhooks/*.json")).unwrap() {
        let seed = std::fs::read_to_string(seed.unwrap()).unwrap();
        let store = if seed.contains("evt_1") { Store::Stripe } else { Store::Google };
        let usual: Value = seed.parse().unwrap();
        for pointer in pointers(&usual, "") {
            for extreme in extremes(usual.pointer(&pointer).unwrap()) {
                // Each has a user of its own, with free time that the webhook may defer.
                let own = unique();
                let renamed = ["ann", "sub_1", "in_1", "evt_1", "t1", "t2", "1", "2"]
                    .into_iter()
                    .fold(seed.clone(), |text, id| {
                        text.replace(&format!("\"{id}\""), &format!("\"{id}-{own}\""))
                    });
                let mut body: Value = renamed.parse().unwrap();
                *body.pointer_mut(&pointer).unwrap() = extreme;
                billing.user(&format!("ann-{own}"), json!({})).await;
                billing.give(&format!("ann-{own}"), json!({ "days": 9 })).await;
                assert_eq!(billing.hook(store, &body).await.status, 200, "{body}");
                billing.profile(&format!("ann-{own}")).await;
                sent += 1;
            }
        }
    }
    assert!(sent > 300);
    billing.set_instant(seoul("2027-01-31") + TimeDelta::hours(4)).await;
    billing.deliver([Hint::Daily]).await;
    billing.drain().await;
    billing.audit().await;
}
