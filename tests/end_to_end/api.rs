//! The conventions that every route shares.

use axum::http::Request;
use perks_core::limits;
use perks_tests::routes::{filled, operations};
use perks_tests::world::{World, eventually, field, plan, race, text};
use serde_json::json;

fn roles_allowed(method: &str, path: &str) -> &'static [&'static str] {
    let reads = method == "GET"
        || ["/preview", "/lookup", "/exports", "/search"].iter().any(|end| path.ends_with(end));
    match path.strip_prefix("/v1/admin/") {
        None if path.starts_with("/v1/me/") || path.starts_with("/v1/hooks/") => &[],
        None => &["service", "operator", "owner"],
        Some(rest)
            if rest.starts_with("keys")
                || rest.starts_with("checkups")
                || rest.starts_with("webhooks")
                || rest == "settings" && !reads =>
        {
            &["owner"]
        }
        Some("ledger-migration/begin" | "ledger-migration/abort") => &["owner"],
        Some(_) if reads => &["viewer", "support", "operator", "owner"],
        Some(rest) if rest.starts_with("users/") || rest.starts_with("gifts/") => {
            &["support", "operator", "owner"]
        }
        Some(_) => &["operator", "owner"],
    }
}

#[tokio::test]
async fn every_route_admits_its_roles_and_nobody_else() {
    let world = World::new().await;
    let revoked = world.with_role("owner").await;
    world.post("/v1/admin/keys/2/revoke", json!({})).await.ok();
    let mut callers =
        vec![("revoked", revoked), ("none", World { key: String::new(), ..world.clone() })];
    for role in ["service", "viewer", "support", "operator", "owner"] {
        callers.push((role, world.with_role(role).await));
    }
    for (method, path) in operations().into_iter().filter(|(_, path)| path != "/health") {
        for (role, caller) in &callers {
            let answer =
                caller.send(caller.request(&method, &filled(&path)), r#"{"unknown": 1}"#).await;
            if roles_allowed(&method, &path).contains(role) {
                assert!(
                    ![401, 403, 405, 500].contains(&answer.status),
                    "{role} {method} {path}: {answer:?}"
                );
            } else {
                let unknown =
                    ["revoked", "none"].contains(role) || roles_allowed(&method, &path).is_empty();
                assert_eq!(
                    answer.status,
                    if unknown { 401 } else { 403 },
                    "{role} {method} {path}"
                );
            }
        }
        let as_app_user = world.send(world.as_user("ann", &method, &filled(&path)), "{}").await;
        assert_eq!(as_app_user.status == 401, !path.starts_with("/v1/me/"), "{method} {path}");
    }
}

#[tokio::test]
async fn a_key_is_shown_once_stored_hashed_and_soon_dead_when_revoked() {
    let world = World::new().await;
    let new = json!({ "name": "billing", "role": "service" });
    let created = world.post_once("/v1/admin/keys", "k", new.clone()).await.ok();
    assert_eq!(world.post_once("/v1/admin/keys", "k", new.clone()).await.ok().get("key"), None);
    world.post("/v1/admin/keys", new).await.refused(409, "key_name_taken");
    let billing = World { key: text(&created["key"]), ..world.clone() };
    for table in ["api_keys", "idempotency", "admin_log"] {
        let holding = format!(
            "SELECT count(*) FROM perks.{table} AS t WHERE strpos(t::text, '{}') > 0",
            billing.key
        );
        assert_eq!(world.count(&holding).await, 0);
    }

    billing.tier("ann").await;
    world.post(&format!("/v1/admin/keys/{}/revoke", text(&created["id"])), json!({})).await.ok();
    eventually("the key is refused", async || {
        billing.get("/v1/users/ann/tier").await.status == 401
    })
    .await;
    world.post("/v1/admin/keys/1/revoke", json!({})).await.refused(409, "last_owner_key");
    let log = world.all("/v1/admin/log", 1).await;
    assert_eq!(field(&log, "action"), json!(["key.revoke", "key.create", "key.create"]));
    assert_eq!(log[0]["actor"], "owner");
}

#[tokio::test(flavor = "multi_thread")]
async fn one_idempotency_key_is_one_request() {
    let world = World::new().await;
    let path = "/v1/admin/campaigns";
    world
        .send(world.request("POST", path), plan(json!({})))
        .await
        .refused(400, "idempotency_key_required");
    world
        .post_once(path, "k", plan(json!({ "scheduled_at": "2020-01-01" })))
        .await
        .invalid("scheduled_at");

    let answers = race((0..20).map(|_| {
        let world = world.clone();
        async move { world.post_once(path, "k", plan(json!({}))).await }
    }))
    .await;
    assert!(answers.iter().all(|answer| answer.status == 200 && answer.body == answers[0].body));
    assert_eq!(
        answers.iter().filter(|answer| answer.headers.contains_key("idempotent-replayed")).count(),
        19
    );

    let respaced = serde_json::to_string_pretty(&plan(json!({}))).unwrap();
    assert_eq!(
        world.send(world.request("POST", path).header("idempotency-key", "k"), respaced).await.ok()
            ["id"],
        "1"
    );
    world
        .post_once(path, "k", plan(json!({ "name": "Other" })))
        .await
        .refused(422, "idempotency_key_reused");
    world
        .post_once("/v1/admin/campaigns/1/pause", "k", json!({}))
        .await
        .refused(422, "idempotency_key_reused");
    assert_eq!(world.all(path, 10).await.len(), 1);
}

#[tokio::test]
async fn bad_input_is_refused_naming_the_field() {
    let world = World::new().await;
    for (changes, field) in [
        (json!({ "reward": { "days": 0 } }), "reward.days"),
        (json!({ "reward": { "days": 1.5 } }), "reward.days"),
        (json!({ "reward": { "days": 1, "months": 1 } }), "reward"),
        (json!({ "reward": { "weeks": 1 } }), "reward.weeks"),
        (json!({ "audience": { "paid_from": "2026-01-01" } }), "audience"),
        (
            json!({ "audience": { "paid_from": "2026-02-01", "paid_through": "2026-01-01" } }),
            "audience.paid_through",
        ),
        (json!({ "audience": { "list_id": "9" } }), "audience.list_id"),
        (json!({ "name": "nul\u{0}" }), "name"),
        (json!({ "scheduled_at": "03/04/2027" }), "scheduled_at"),
        (json!({ "colour": "red" }), "colour"),
    ] {
        world.post("/v1/admin/campaigns", plan(changes)).await.invalid(field);
    }
    world
        .put("/v1/payments/1", json!({ "user_id": "a", "status": "PAID" }))
        .await
        .invalid("paid_at");
    world.get("/v1/admin/campaigns?cursor=zz").await.invalid("cursor");
    world.get("/v1/admin/campaigns?limit=1001").await.invalid("query");
    world.get(&format!("/v1/users/{}/tier", "x".repeat(129))).await.invalid("path");
    world.send(world.request("PUT", "/v1/users/a"), "{").await.refused(400, "malformed_json");
    let missing = world.send(Request::get("/nowhere"), "").await;
    missing.refused(404, "not_found");
    assert_eq!(missing.headers["content-type"], "application/problem+json");
    world.send(world.request("PATCH", "/v1/users/a"), "").await.refused(405, "method_not_allowed");
    assert_eq!(world.count("SELECT count(*) FROM perks.users").await, 0);
}

#[tokio::test]
async fn size_and_nesting_past_their_limits_are_refused() {
    let world = World::new().await;
    let put = async |body: String| world.send(world.request("PUT", "/v1/users/a"), body).await;
    put(" ".repeat(limits::BODY_BYTES + 1)).await.refused(413, "body_too_large");
    put(format!(r#"{{"label": {}"#, "[".repeat(100_000))).await.invalid("label");
    let rows = vec![json!({ "user_id": "a" }); limits::PIECE_ROWS + 1];
    world.post("/v1/admin/imports/users", json!({ "rows": rows })).await.invalid("rows");
}

#[tokio::test]
async fn ids_are_kept_exactly() {
    let world = World::new().await;
    for id in ["00123", "123", "a%2Fb%20'%22;--", "%ED%95%9C%EA%B8%80"] {
        world.user(id, json!({})).await;
    }
    assert_eq!(
        field(&world.all("/v1/admin/users", 3).await, "user_id"),
        json!(["00123", "123", "a/b '\";--", "한글"])
    );
}

#[test]
fn the_openapi_document_in_the_docs_is_current_and_whole() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/openapi.json");
    let current = perks_api::document().to_pretty_json().unwrap() + "\n";
    if std::env::var_os("UPDATE_OPENAPI").is_some() {
        std::fs::write(path, &current).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == current,
        "run: UPDATE_OPENAPI=1 cargo test openapi"
    );
    let schemas = json!(perks_api::document())["components"]["schemas"].clone();
    for reference in current.split("#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(schemas.get(name).is_some(), "{name} is not defined");
    }
}

#[tokio::test]
async fn one_app_user_sees_nothing_of_anothers() {
    let world = World::new().await;
    world.earn(100, None).await;
    world.give("ann", json!({ "days": 7 })).await;
    let own_routes: Vec<_> = operations()
        .into_iter()
        .filter(|(method, path)| method == "GET" && path.starts_with("/v1/me/"))
        .collect();
    assert_eq!(own_routes.len(), 5);
    for (_, path) in own_routes {
        let seen_by = async |user: &str, query: &str| {
            let request = world
                .as_user(user, "GET", &format!("{path}{query}"))
                .header("authorization", format!("Bearer {}", world.key));
            world.send(request, "").await
        };
        let nothing = seen_by("nobody", "").await.ok();
        assert_ne!(seen_by("ann", "").await.ok(), nothing, "{path}");
        assert_eq!(seen_by("Ann", "").await.ok(), nothing, "{path}");
        seen_by("Ann", "?user_id=ann").await.invalid("user_id");
    }
}

#[tokio::test]
async fn every_route_refuses_a_query_parameter_that_it_does_not_know() {
    let world = World::new().await;
    for (method, path) in operations().into_iter().filter(|(_, path)| path != "/health") {
        let request = world.request(&method, &format!("{}?as_of=2028-01-15", filled(&path)));
        world.send(request, "{}").await.invalid("as_of");
    }
}
