//! Mending a mistake.

use perks_tests::world::World;
use serde_json::json;

#[tokio::test]
async fn a_dry_run_says_what_would_go_and_a_list_limits_who_loses_it() {
    let world = World::new().await;
    world.payers(5).await;
    let campaign = world.campaign(json!({ "reward": { "points": 100 } })).await;
    let list = world.list(&["u1", "member", "not-a-user"]).await;
    let revoke = async |body| world.post(&format!("{campaign}/revoke"), body).await;
    revoke(json!({ "reason": "staff", "list_id": list })).await.refused(409, "campaign_granting");
    world.drain().await;
    world.post("/v1/users/u1/points/spend", json!({ "amount": 30, "order_id": "o" })).await.ok();
    world.merge("u2", "member").await.ok();
    revoke(json!({ "reason": "staff", "list_id": "9" })).await.invalid("list_id");

    for (list, gifts, outstanding) in [(json!(null), 5, 470), (list.clone(), 2, 170)] {
        let cost = revoke(json!({ "reason": "staff", "list_id": list, "dry_run": true }))
            .await
            .ok()["cost"]
            .take();
        assert_eq!([&cost["gifts"], &cost["used"], &cost["outstanding"]], [gifts, 30, outstanding]);
    }
    world.drain().await;
    assert_eq!(world.progress(&campaign).await, ("COMPLETED".into(), [0, 5, 0, 0, 0]));

    for _ in 0..2 {
        assert!(
            revoke(json!({ "reason": "staff", "list_id": list })).await.ok()["job_id"].is_string()
        );
        world.drain().await;
        assert_eq!(world.progress(&campaign).await, ("COMPLETED".into(), [0, 3, 0, 0, 2]));
        assert_eq!(world.cost(&campaign).await, json!([500, 30, 0, 170, 300]));
    }
    assert_eq!(
        [world.wallet("u1").await.0, world.wallet("member").await.0, world.wallet("u3").await.0],
        [0, 0, 100]
    );
    world.act(&campaign, "revoke").await.ok();
    world.drain().await;
    assert_eq!(world.cost(&campaign).await, json!([500, 30, 0, 470, 0]));
    world.audit().await;
}
