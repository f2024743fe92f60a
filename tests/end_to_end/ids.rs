//! A call reaches exactly the id that it names, or is refused.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use perks_tests::commands::dev;
use perks_tests::console::Session;
use perks_tests::emulator::Cloud;
use perks_tests::world::{World, text};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

/// Ids made of what clients, gateways and URL parsers treat specially.
fn awkward_ids(count: usize) -> BTreeSet<String> {
    const PARTS: [&str; 24] = [
        "ann", "bob", " ", "/", ".", "..", "%", "%61", "%2F", "%25", "%20", "?", "#", "\\", "|",
        "+", ";", "김", "~", "b64~", "YW5u", "\"", "{", "\u{a0}",
    ];
    let mut random = StdRng::seed_from_u64(2027);
    let mut id =
        || (0..random.random_range(1..5)).map(|_| *PARTS.choose(&mut random).unwrap()).collect();
    (0..count).map(|_| id()).collect()
}

fn marked(id: &str) -> String {
    format!("b64~{}", BASE64_URL_SAFE_NO_PAD.encode(id))
}

fn escaped(text: &str) -> String {
    const RESERVED: &percent_encoding::AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// Sends a path that the gateway has decoded once, and returns the user who was written to, if any was.
async fn reached(cloud: &mut Cloud, decoded: &str) -> Option<String> {
    let label = format!("label-{:08}", perks_tests::world::unique());
    let mut event = cloud.event("PUT", "/", json!({ "label": label }));
    event["rawPath"] = json!(format!("/v1/users/{decoded}"));
    let (status, reply) = cloud.answer("app-api", event).await;
    assert!([200, 404, 405, 422].contains(&status), "{decoded:?}: {reply}");
    let found = cloud.api("GET", &format!("/v1/admin/users?q={label}"), json!({})).await;
    found["data"][0]["user_id"].as_str().map(String::from)
}

#[tokio::test]
#[ignore = "needs .ci/install-tools; run with `cargo test-tools`"]
async fn through_the_function_every_spelling_reaches_its_own_id_or_nobody() {
    let mut cloud = Cloud::deployed().await;
    for (id, meant) in [
        ("ann ", Some("ann ")),
        ("a\tnn", None),
        ("x/../bob", None),
        ("%61nn", None),
        ("k%69m", None),
    ] {
        assert_eq!(reached(&mut cloud, id).await.as_deref(), meant, "{id:?}");
    }
    for id in awkward_ids(150) {
        assert_eq!(reached(&mut cloud, &marked(&id)).await.as_ref(), Some(&id));
        if id.starts_with("b64~") {
            continue;
        }
        assert_eq!(reached(&mut cloud, &escaped(&id)).await.as_ref(), Some(&id), "encoded twice");
        // Encoded once, an id with an escape of its own is the double encoding of another.
        if let Some(user) = reached(&mut cloud, &id).await {
            let twice = percent_decode_str(&id).decode_utf8_lossy();
            assert!(user == id || user == twice && !id.contains("%61"), "{id:?} reached {user:?}");
        }
    }
}

#[tokio::test]
async fn a_marked_id_is_the_same_call_as_its_escaped_spelling() {
    let world = World::new().await;
    for spelling in [marked("a/b c"), escaped("a/b c")] {
        let path = format!("/v1/users/{spelling}/points/earn");
        assert_eq!(world.post_once(&path, "k", json!({ "amount": 5 })).await.ok()["balance"], 5);
    }
    for spelling in ["k%69m", "50%%20off", "b64~", "b64~a", "b64~_w"] {
        world.get(&format!("/v1/users/{spelling}/tier")).await.invalid("path");
    }
}

#[tokio::test]
async fn the_command_line_and_the_console_reach_any_id() {
    let (dev, world) = (dev().await, World::new().await);
    let session = Session::of(&world).await;
    for id in awkward_ids(25).into_iter().chain([".", "..", "b64~YW5u"].map(String::from)) {
        let rows = json!({ "rows": [{ "user_id": id, "label": marked(&id) }] });
        dev.client().post::<Value>(&["admin", "imports", "users"], &rows).await.unwrap();
        let shown: Value =
            serde_json::from_str(&dev.run(&["user", "show", &id, "--json"])).unwrap();
        assert_eq!(text(&shown["user"]["user_id"]), id);

        world.post("/v1/admin/imports/users", rows).await.ok();
        let found = session.page(&format!("/console/users?do=search&q={}", marked(&id))).await;
        let pages =
            found.split(r#"class="id" href=""#).skip(1).map(|rest| rest.split('"').next().unwrap());
        let pages = futures_util::future::join_all(pages.map(|link| session.page(link))).await;
        assert!(
            pages.iter().any(|page| page.contains(&format!("<h1>{}</h1>", marked(&id)))),
            "{id:?}"
        );
    }
}
