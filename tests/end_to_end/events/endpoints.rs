//! What an owner does to endpoints.

use perks_core::job::Hint;
use perks_core::limits;
use perks_tests::world::{World, assert_has, at, field, race};
use serde_json::json;

const WEBHOOKS: &str = "/v1/admin/webhooks";

#[tokio::test]
async fn bad_input_is_refused_by_its_field() {
    let world = World::new().await;
    world.queues.held().is_deployed = true;
    let url = "https://example.com/hook";
    for (body, name) in [
        (json!({ "url": "http://example.com/" }), "url"),
        (json!({ "url": "https://10.0.0.1/" }), "url"),
        (json!({ "url": url.to_owned() + &"a".repeat(limits::URL_BYTES) }), "url"),
        (json!({ "url": url, "types": [] }), "types"),
        (json!({ "url": url, "types": ["gift.lost"] }), "types[0]"),
        (json!({ "url": url, "batch_size": 1_001 }), "batch_size"),
    ] {
        world.post(WEBHOOKS, body).await.invalid(name);
    }
    for action in ["test", "rotate-secret", "remove"] {
        assert_eq!(world.post(&format!("{WEBHOOKS}/9/{action}"), json!({})).await.status, 404);
    }
    assert_eq!(
        world.count("SELECT count(*) FROM perks.admin_log WHERE action LIKE 'webhook%'").await,
        0
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crowd_adds_no_more_endpoints_than_the_limit() {
    let world = World::new().await;
    let answers = race((0..limits::ENDPOINTS + 3).map(|_| {
        let world = world.clone();
        async move { world.post(WEBHOOKS, json!({ "url": "http://127.0.0.1:9/" })).await.status }
    }));
    assert_eq!(answers.await.into_iter().filter(|&status| status == 409).count(), 3);
    assert_eq!(world.all(WEBHOOKS, 7).await.len(), limits::ENDPOINTS);
}

#[tokio::test]
async fn a_secret_is_shown_once_and_an_old_one_signs_for_a_day() {
    let world = World::new().await;
    let (receiver, path, old) = world.endpoint(json!({})).await;
    let rotate =
        async || world.post_once(&format!("{path}/rotate-secret"), "k", json!({})).await.ok();
    let new = rotate().await["secret"].take();
    assert_eq!(rotate().await.get("secret"), None);
    for table in ["idempotency", "admin_log"] {
        assert_eq!(
            world
                .count(&format!("SELECT count(*) FROM perks.{table} AS t WHERE t::text ~ 'whsec_'"))
                .await,
            0
        );
    }
    for time in ["2027-01-01 23:59", "2027-01-02"] {
        world.set_time(time).await;
        world.earn(1, None).await;
        world.relay().await;
    }
    let signed = receiver
        .requests()
        .into_iter()
        .map(|request| [&old, &new].map(|secret| request.is_signed_with(secret)));
    assert_eq!(Vec::from_iter(signed), [[true, true], [false, true]]);
}

#[tokio::test]
async fn a_test_reaches_even_a_disabled_endpoint_and_its_failure_starts_no_retries() {
    let world = World::new().await;
    let (receiver, path, _) = world.endpoint(json!({ "types": ["gift.given"] })).await;
    world.put(&path, json!({ "enabled": false })).await.ok();
    receiver.script().status = 500;
    world.post(&format!("{path}/test"), json!({})).await.ok();
    world.relay_until("2027-01-02").await;
    let [request] = &receiver.requests()[..] else { panic!("it was not sent once") };
    assert_has(&request.events(), json!([{ "type": "webhook.test", "user_id": null }]));
    assert_has(
        &world.get(&path).await.ok(),
        json!({ "status": "disabled", "failing_since": null, "attempts": [{ "is_test": true, "status": 500 }] }),
    );
}

#[tokio::test]
async fn a_new_endpoint_starts_now_and_a_replay_goes_back_even_while_a_batch_is_on_its_way() {
    let world = World::new().await;
    for day in ["2027-01-01", "2027-01-02"] {
        world.set_time(day).await;
        world.earn(1, None).await;
    }
    let (receiver, path, _) = world.endpoint(json!({})).await;
    world.earn(1, None).await;
    world.deliver([Hint::NewEvents]).await;
    world.post(&format!("{path}/replay"), json!({ "from": "2027-01-02" })).await.ok();
    world.run_courier().await;
    assert_eq!(field(&receiver.events(), "id"), json!(["3", "2", "3"]));
}

#[tokio::test]
async fn an_endpoint_that_was_off_for_too_long_must_say_where_to_go_on_from() {
    let world = World::new().await;
    let (receiver, path, _) = world.endpoint(json!({})).await;
    world.put(&path, json!({ "enabled": false })).await.ok();
    world.earn(1, None).await;
    world.daily_run("2027-03-01").await;
    world.earn(2, None).await;
    let replay =
        async |from| world.post(&format!("{path}/replay"), json!({ "from": at(from) })).await;
    world.put(&path, json!({ "enabled": true })).await.refused(410, "cursor_expired");
    replay("2027-01-01").await.refused(410, "cursor_expired");
    replay("2027-02-01").await.ok();
    world.run_courier().await;
    assert_eq!(field(&receiver.events(), "id"), json!(["2"]));
    world.audit().await;

    world.post(&format!("{path}/remove"), json!({})).await.ok();
    world.queues.take_delayed();
    world.through(&world.url, 1).earn(3, None).await;
    assert_eq!(world.queues.held().messages, []);
}
