//! The edge with SQS and Scheduler, against a loopback server that answers as they do.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use aws_sdk_sqs::config::{Credentials, Region, SharedCredentialsProvider};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use perks_aws::worker::handle;
use perks_aws::{Addresses, AwsDispatch};
use perks_core::ids::JobId;
use perks_core::job::{Dispatch, Hint, Worker};
use perks_tests::loopback;
use perks_tests::world::{World, field, seoul};
use serde_json::{Value, json};
use tokio::time::Instant;

type Seen = Arc<Mutex<Vec<(String, Value)>>>;

/// Turns down two entries of any full batch, and any schedule that it has seen before.
async fn stand_in() -> (AwsDispatch, Seen) {
    let seen = Seen::default();
    let record = seen.clone();
    let answer = async move |request: Request| {
        let path = request.uri().path().to_owned();
        let body = axum::body::to_bytes(request.into_body(), usize::MAX).await.unwrap();
        let body: Value = serde_json::from_slice(&body).unwrap();
        let mut seen = record.lock().unwrap();
        let repeated = seen.iter().any(|(earlier, _)| *earlier == path);
        seen.push((path, body.clone()));
        let Some(entries) = body["Entries"].as_array() else {
            let conflict =
                (StatusCode::CONFLICT, [("x-amzn-errortype", "ConflictException")], "{}");
            return if repeated {
                conflict.into_response()
            } else {
                r#"{"ScheduleArn":"a"}"#.into_response()
            };
        };
        let failure = |id| json!({ "Id": id, "Code": "InternalError", "SenderFault": false });
        let failed = if entries.len() == 10 { vec![failure("3"), failure("8")] } else { vec![] };
        json!({ "Successful": [], "Failed": failed }).to_string().into_response()
    };
    let url = loopback::serve(axum::Router::new().fallback(answer)).await;

    let config = aws_config::SdkConfig::builder()
        .behavior_version(aws_config::BehaviorVersion::latest())
        .credentials_provider(SharedCredentialsProvider::new(Credentials::new(
            "a", "b", None, None, "test",
        )))
        .region(Region::new("ap-northeast-2"))
        .endpoint_url(&url)
        .http_client(perks_aws::http_client());
    let addresses = Addresses {
        queue_url_prefix: format!("{url}/1/perks-"),
        function_arn_prefix: "arn:function:perks-".into(),
        schedule_group: "perks".into(),
        schedule_role_arn: "arn:role".into(),
        dead_letter_arn: "arn:queue".into(),
    };
    (AwsDispatch::new(addresses).with_config(&config.build()), seen)
}

#[tokio::test]
async fn entries_that_sqs_turns_down_with_a_200_are_sent_again() {
    let (dispatch, seen) = stand_in().await;
    let hints: Vec<_> =
        (0..10).map(|number| Hint::Chunk { job: JobId(1), number, round: 0 }).collect();
    dispatch.send(Worker::GrantConsumer, &hints, Duration::ZERO).await.unwrap();
    let seen = seen.lock().unwrap();
    let again = field(seen[1].1["Entries"].as_array().unwrap(), "MessageBody");
    assert_eq!(again, json!([3, 8].map(|number| serde_json::to_string(&hints[number]).unwrap())));
    assert_eq!(seen.len(), 2);
}

#[tokio::test]
async fn a_schedule_is_legal_deletes_itself_and_may_be_asked_for_twice() {
    let (dispatch, seen) = stand_in().await;
    for _ in 0..2 {
        dispatch
            .schedule(
                Worker::GrantProducer,
                Hint::Advance { job: JobId(i64::MAX) },
                seoul("2027-10-06 01:58"),
            )
            .await
            .unwrap();
    }
    let (path, schedule) = seen.lock().unwrap().remove(0);
    let name = path.strip_prefix("/schedules/").unwrap();
    assert!(
        name.len() <= 64 && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    );
    assert_eq!(schedule["ScheduleExpression"], "at(2027-10-05T16:58:00)");
    assert_eq!(schedule["ScheduleExpressionTimezone"], "UTC");
    assert_eq!(schedule["ActionAfterCompletion"], "DELETE");
    assert_eq!(schedule["Target"]["Arn"], "arn:function:perks-grant-producer");
}

/// The ids, from 1, of the messages that a batch reports as failed.
async fn failures(world: &World, bodies: &[String], time: Duration) -> Value {
    let record = |(id, body): (u32, _)| json!({ "messageId": id.to_string(), "body": body });
    let event = json!({ "Records": (1..).zip(bodies).map(record).collect::<Vec<_>>() });
    let reply =
        handle(&world.jobs, serde_json::from_value(event).unwrap(), Instant::now() + time).await;
    field(json!(reply.unwrap())["batchItemFailures"].as_array().unwrap(), "itemIdentifier")
}

async fn ten_chunks(world: &World) -> Vec<String> {
    world.payers(2).await;
    for _ in 0..10 {
        world.campaign(json!({})).await;
    }
    world.produce().await.iter().map(|hint| json!(hint).to_string()).collect()
}

#[tokio::test]
async fn only_the_messages_that_failed_are_reported_and_an_outage_fails_no_user() {
    let world = World::new().await;
    let mut bodies = ten_chunks(&world).await;
    bodies[6] = "not JSON".into();
    world
        .execute(
            "CREATE FUNCTION outage() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
             CREATE TRIGGER outage BEFORE INSERT ON perks.gifts
             FOR EACH ROW WHEN (NEW.campaign_id = 4) EXECUTE FUNCTION outage()",
        )
        .await;
    assert_eq!(failures(&world, &bodies, Duration::from_secs(60)).await, json!(["4", "7"]));
    assert_eq!(world.count("SELECT count(*) FROM perks.gifts").await, 16);
    assert_eq!(world.count("SELECT count(*) FROM perks.job_exceptions").await, 0);
}

#[tokio::test]
async fn at_the_deadline_the_chunk_in_hand_rolls_back_and_the_rest_are_handed_back() {
    let world = World::new().await;
    let bodies = ten_chunks(&world).await;
    let stall = world.holding("LOCK perks.gifts IN SHARE MODE").await;
    assert_eq!(
        failures(&world, &bodies[..3], Duration::from_millis(300)).await,
        json!(["1", "2", "3"])
    );
    drop(stall);
    assert_eq!(world.count("SELECT sum(gift_count) FROM perks.users").await, 0);
    world.settle().await;
    assert_eq!(world.count("SELECT sum(gift_count) FROM perks.users").await, 20);
}
