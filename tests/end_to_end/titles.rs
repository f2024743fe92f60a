//! Internal names stay inside.

use perks_tests::console::Session;
use perks_tests::world::{World, field};
use serde_json::{Value, json};

async fn names_seen_by(world: &World, user: &str) -> Value {
    let gifts = world.own_gifts(user).await;
    assert!(!gifts.to_string().contains("Churn"));
    field(gifts["data"].as_array().unwrap(), "name")
}

#[tokio::test]
async fn a_customer_sees_a_title_or_no_name_at_all() {
    let world = World::new().await;
    world.payers(1).await;
    let internal = json!({ "name": "Churn risk, grade C" });
    let campaign = world.campaign(internal.clone()).await;
    world.drain().await;
    world.redeem("u1", &world.codes(internal).await[0]).await.ok();
    assert_eq!(names_seen_by(&world, "u1").await, json!([null, null]));

    world.put(&campaign, json!({ "title": "Thank you" })).await.ok();
    world
        .put(&campaign, json!({ "title": "t", "name": "n" }))
        .await
        .refused(409, "campaign_started");
    let session = Session::of(&world).await;
    assert_eq!(session.post("/console/coupons/1", "do=title&title=Welcome").await.status, 303);
    world.campaign(json!({ "title": "New Year" })).await;
    world.drain().await;
    assert_eq!(names_seen_by(&world, "u1").await, json!(["New Year", "Welcome", "Thank you"]));
    assert!(session.page("/console/user?id=u1").await.contains("Churn risk"));
}
