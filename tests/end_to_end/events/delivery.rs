//! Posting events to endpoints: batches, signatures, failures and lost messages.

use itertools::Itertools;
use perks_core::job::Hint;
use perks_core::webhook;
use perks_courier::WebhookSender;
use perks_tests::receiver::Receiver;
use perks_tests::world::{World, assert_has, at, field};
use serde_json::{Value, json};

fn amounts(receiver: &Receiver) -> Vec<Value> {
    receiver.events().iter().map(|event| event["data"]["amount"].clone()).collect()
}

#[tokio::test]
async fn a_campaign_arrives_once_in_full_signed_batches_of_the_chosen_type() {
    let world = World::new().await;
    let (receiver, _, secret) =
        world.endpoint(json!({ "types": ["gift.given"], "batch_size": 1_000 })).await;
    world.payers(6_200).await;
    world.earn(1, None).await;
    world.campaign(json!({ "title": "가".repeat(100) })).await;
    world.drain().await;
    world.relay().await;

    let (requests, events) = (receiver.requests(), receiver.events());
    assert_eq!(
        requests.iter().map(|request| request.events().len()).collect_vec(),
        [1_000, 1_000, 1_000, 1_000, 1_000, 1_000, 200]
    );
    assert!(requests.iter().all(|request| request.is_signed_with(&secret)));
    assert!(requests.iter().map(|request| &request.headers["webhook-id"]).all_unique());
    assert_eq!(events.iter().map(|event| event["user_id"].as_str()).unique().count(), 6_200);
    assert_eq!(events, world.all("/v1/events?types=gift.given", 1_000).await);
    assert_eq!(requests[0].body.parse::<Value>().unwrap()["type"], "events");
}

#[tokio::test]
async fn the_largest_events_make_smaller_batches_that_a_queue_can_carry() {
    let world = World::new().await;
    let (receiver, _, secret) =
        world.endpoint(json!({ "types": ["gift.given"], "batch_size": 1_000 })).await;
    world.payers(1_500).await;
    world.execute(r#"UPDATE perks.users SET id = rpad(id, 128, '"')"#).await;
    world.campaign(json!({ "title": "\\".repeat(297) + "\u{ffff}" })).await;
    world.drain().await;
    world.relay().await;
    assert_eq!(receiver.events().len(), 1_500);
    assert!(
        receiver
            .requests()
            .iter()
            .all(|request| request.is_signed_with(&secret) && request.events().len() < 1_000)
    );
}

#[tokio::test]
async fn an_endpoint_that_fails_for_a_day_then_gets_everything_in_order_and_delays_no_other() {
    let world = World::new().await;
    let ((failing, path, _), (healthy, ..)) =
        (world.endpoint(json!({ "batch_size": 2 })).await, world.endpoint(json!({})).await);
    failing.script().status = 500;
    failing.script().answer = "out of\0 order\u{ffff}".into();
    for (amount, until) in
        (1..).zip(["2027-01-01 00:01", "2027-01-01 09:00", "2027-01-01 18:00", "2027-01-02"])
    {
        world.earn(amount, None).await;
        world.relay().await;
        assert_eq!(healthy.events().len() as i64, amount);
        world.relay_until(until).await;
    }
    let shown = world.get(&path).await.ok();
    assert_has(
        &shown,
        json!({ "status": "enabled", "events_behind": 4, "failing_since": at("2027-01-01") }),
    );
    assert_has(
        &shown["attempts"][0],
        json!({ "succeeded": false, "status": 500, "answer": "out of  order " }),
    );
    assert_eq!(webhook::endpoint::count_failing(&world.jobs.db).await.unwrap(), 1);
    let tries = failing.requests();
    assert_eq!(tries.len(), 29);
    assert!(
        tries.iter().map(|request| (&request.headers["webhook-id"], &request.body)).all_equal()
    );

    failing.script().status = 200;
    world.relay_until("2027-01-02 01:05").await;
    assert_eq!(failing.events(), healthy.events());
    assert_has(&world.get(&path).await.ok(), json!({ "events_behind": 0, "failing_since": null }));
    assert_eq!(world.queues.held().messages, []);
}

#[tokio::test]
async fn three_days_of_failure_or_a_410_stop_an_endpoint_until_it_is_enabled_and_nothing_is_lost() {
    for (status, stopped) in [(503, "given_up"), (410, "gone")] {
        let world = World::new().await;
        let (receiver, path, _) = world.endpoint(json!({})).await;
        receiver.script().status = status;
        world.earn(1, None).await;
        world.relay_until("2027-01-03 23:00").await;
        assert_eq!(world.get(&path).await.ok()["status"] == "enabled", status == 503);
        world.relay_until("2027-01-04 02:00").await;
        assert_eq!(world.get(&path).await.ok()["status"], stopped);
        assert_eq!(world.queues.held().messages, []);

        receiver.script().status = 200;
        world.earn(2, None).await;
        world.relay().await;
        assert_eq!(receiver.events().len(), 0);
        world.put(&path, json!({ "enabled": true })).await.ok();
        world.run_courier().await;
        assert_eq!(amounts(&receiver), [1, 2]);
    }
}

#[tokio::test]
async fn a_redirect_is_a_failure_and_retry_after_is_respected() {
    let world = World::new().await;
    let ((receiver, path, _), elsewhere) =
        (world.endpoint(json!({})).await, Receiver::start().await);
    receiver.script().status = 307;
    receiver.script().headers.extend([("location", &*elsewhere.url), ("retry-after", "600")].map(
        |(name, value)| (name.parse::<axum::http::HeaderName>().unwrap(), value.parse().unwrap()),
    ));
    world.earn(1, None).await;
    world.relay().await;
    world.relay_until("2027-01-01 00:09").await;
    assert_eq!((receiver.requests().len(), elsewhere.requests().len()), (1, 0));
    assert_eq!(world.get(&path).await.ok()["next_try_at"], at("2027-01-01 00:10"));
}

#[tokio::test]
async fn a_lost_delivery_is_sent_again_and_a_late_or_repeated_report_moves_nothing() {
    let (world, webhook_sender) = (World::new().await, WebhookSender::new(true).unwrap());
    let (receiver, path, _) = world.endpoint(json!({ "batch_size": 1 })).await;
    for amount in 1..=3 {
        world.earn(amount, None).await;
    }
    world.deliver([Hint::NewEvents, Hint::NewEvents]).await;
    let [first] = std::mem::take(&mut world.queues.held().deliveries).try_into().unwrap();
    let mut expired = first.clone();
    expired.expires_at = chrono::Utc::now();
    assert!(webhook_sender.post(expired).await.is_none());
    let late = webhook_sender.post(first).await.unwrap();

    world.relay_until("2027-01-01 00:03").await;
    world.earn(4, None).await;
    world.deliver([Hint::NewEvents]).await;
    for _ in 0..2 {
        webhook::take_report(&world.jobs, &late).await.unwrap();
    }
    world.run_courier().await;
    assert_eq!(amounts(&receiver), [1, 1, 2, 3, 4]);
    assert_eq!(field(&receiver.events(), "id"), json!(["1", "1", "2", "3", "4"]));
    assert_eq!(world.get(&path).await.ok()["events_behind"], 0);
}

#[tokio::test]
async fn the_daily_run_delivers_what_a_lost_message_left_behind() {
    let world = World::new().await;
    let (receiver, ..) = world.endpoint(json!({})).await;
    world.run_courier().await;
    world.queues.held().refuse_messages = true;
    world.through(&world.url, 1).earn(1, None).await;
    world.queues.held().refuse_messages = false;
    world.daily_run("2027-01-01").await;
    world.run_courier().await;
    assert_eq!(amounts(&receiver), [1]);
}

#[tokio::test]
async fn a_deployed_courier_connects_to_no_private_address_whatever_it_is_handed() {
    let world = World::new().await;
    let (receiver, ..) = world.endpoint(json!({})).await;
    world.earn(1, None).await;
    world.deliver([Hint::NewEvents]).await;
    let delivery = world.queues.held().deliveries.pop().unwrap();
    let secure = receiver.url.replace("http:", "https:");
    for url in [receiver.url.clone(), secure.replace("127.0.0.1", "localhost"), secure] {
        let report = WebhookSender::new(false)
            .unwrap()
            .post(webhook::delivery::Delivery { url, ..delivery.clone() })
            .await
            .unwrap();
        assert!(report.answer.starts_with("the address must be"), "{}", report.answer);
    }
}

#[tokio::test]
async fn a_courier_that_never_reports_is_a_failure_that_backs_off() {
    let world = World::new().await;
    let (_, path, _) = world.endpoint(json!({})).await;
    world.earn(1, None).await;
    for minute in 0..60 {
        world.set_time(&format!("2027-01-01 00:{minute:02}")).await;
        world.deliver([Hint::NewEvents]).await;
    }
    assert_eq!(world.queues.held().deliveries.len(), 6);
    assert_eq!(world.get(&path).await.ok()["attempts"][0]["answer"], "the courier did not report");
    assert_eq!(webhook::endpoint::count_failing(&world.jobs.db).await.unwrap(), 1);
}

#[tokio::test]
async fn old_events_are_kept_while_an_enabled_endpoint_needs_them() {
    let world = World::new().await;
    world.earn(1, None).await;
    world.set_time("2027-02-04").await;
    let (receiver, path, _) = world.endpoint(json!({})).await;
    receiver.script().status = 500;
    world.post(&format!("{path}/replay"), json!({ "from": "2027-01-01" })).await.ok();
    world.run_courier().await;
    world.daily_run("2027-02-06").await;
    receiver.script().status = 200;
    world.run_courier().await;
    assert_eq!(amounts(&receiver), [1]);
    world.daily_run("2027-02-07").await;
    assert_eq!(world.events("points.changed").await.len(), 0);
}
