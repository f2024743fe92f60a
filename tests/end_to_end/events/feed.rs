//! Which changes make which events, and reading them in order.

use itertools::Itertools;
use perks_core::job::Hint;
use perks_tests::old_ledger::row;
use perks_tests::world::{World, assert_has, at, field, race, text};
use serde_json::{Value, json};

async fn all_events(world: &World) -> Vec<Value> {
    world.all("/v1/events", 2).await
}

#[tokio::test]
async fn each_entry_of_the_ledger_is_an_event_with_the_totals_after_it() {
    let world = World::new().await;
    world.points("earn", json!({ "amount": 100, "order_id": "e" })).await.ok();
    world.earn(5, Some("2027-01-10")).await;
    world.spend(3, "s").await.ok();
    world.refund(Some(1), "s").await.ok();
    world.daily_run("2027-01-10").await;
    world.adjust(-90).await;
    world.points("clawback", json!({ "order_id": "e" })).await.ok();

    let events = all_events(&world).await;
    let points = events.iter().filter(|event| event["type"] == "points.changed");
    let shown = points.map(|event| {
        ["amount", "balance", "debt"].map(|name| event["data"][name].as_i64().unwrap())
    });
    assert_eq!(
        shown.collect_vec(),
        [
            [100, 100, 0],
            [5, 105, 0],
            [-3, 102, 0],
            [1, 103, 0],
            [-3, 100, 0],
            [-90, 10, 0],
            [-100, 0, 90]
        ]
    );
    assert_eq!(
        events[2],
        json!({
            "id": "3", "type": "points.changed", "user_id": "ann", "at": at("2027-01-01"),
            "data": { "kind": "USE", "amount": -3, "order_id": "s", "balance": 102, "debt": 0 },
        })
    );
    world.audit().await;
}

#[tokio::test]
async fn a_refused_or_replayed_request_makes_no_event() {
    let world = World::new().await;
    for _ in 0..2 {
        world.post_once("/v1/users/ann/points/earn", "k", json!({ "amount": 5 })).await.ok();
        world.user("ann", json!({ "paid_until": "2027-03-01" })).await;
    }
    assert_eq!(world.spend(6, "s").await.status, 409);
    assert_eq!(world.redeem("ann", "NO-SUCH-CODE").await.status, 404);
    world.user("ann", json!({ "label": "Ann Kim" })).await;
    assert_eq!(
        field(&all_events(&world).await, "type"),
        json!(["points.changed", "access.changed"])
    );
}

#[tokio::test]
async fn a_gift_of_points_is_one_event_with_its_title_and_balance_and_nothing_that_is_for_staff() {
    let world = World::new().await;
    world.payers(1).await;
    world.user("u1", json!({ "label": "Private Person" })).await;
    world.post("/v1/users/u1/points/earn", json!({ "amount": 7, "reason": "Private" })).await.ok();
    let reward = json!({ "points": 30, "expires_in_days": 10 });
    let campaign = world
        .campaign(json!({ "name": "Private", "title": "Happy New Year", "reward": reward }))
        .await;
    world.drain().await;
    world.post(&format!("{campaign}/revoke"), json!({ "reason": "Private" })).await.ok();
    world.drain().await;

    let events = all_events(&world).await;
    assert_has(
        &events[1..],
        json!([
            { "type": "gift.given", "user_id": "u1", "data": {
                "source": "campaign", "campaign_id": "1", "title": "Happy New Year", "reward": reward, "balance": 37,
            } },
            { "type": "campaign.completed", "user_id": null, "data": { "campaign_id": "1", "granted": 1 } },
            { "type": "gift.revoked", "data": {
                "gift_id": events[1]["data"]["gift_id"], "title": "Happy New Year", "removed_points": 30, "balance": 7,
            } },
        ]),
    );
    assert_eq!(events[1]["data"]["expires_at"], at("2027-01-11"));
    assert!(!json!(events).to_string().contains("Private"));
}

#[tokio::test]
async fn a_code_says_that_it_was_redeemed_and_what_it_gave_but_never_shows_itself() {
    let world = World::new().await;
    let code =
        world.codes(json!({ "title": "Book fair", "reward": { "days": 7 } })).await.remove(0);
    world.redeem("ann", &code).await.ok();
    let events = all_events(&world).await;
    assert_has(
        &events,
        json!([
            { "type": "coupon.redeemed", "data": { "batch_id": "1", "title": "Book fair", "gift_id": events[1]["data"]["gift_id"] } },
            { "type": "gift.given", "data": { "source": "coupon", "seconds": 7 * 86_400, "access_until": at("2027-01-08") } },
        ]),
    );
    assert!(!json!(events).to_string().contains(&code));
}

#[tokio::test]
async fn a_hosts_charge_moves_with_the_gift_and_a_providers_when_it_is_confirmed() {
    let world = World::new().await;
    for (user, billed_by) in [("ann", "host"), ("bob", "provider")] {
        world
            .subscribe(
                user,
                "monthly",
                json!({ "paid_until": at("2027-02-01"), "billed_by": billed_by }),
            )
            .await;
    }
    let gift = world.give("ann", json!({ "days": 3 })).await;
    world.revoke_gift(&gift).await;
    world.give("bob", json!({ "days": 5 })).await;
    let deferral =
        world.post("/v1/users/bob/subscriptions/monthly/deferrals", json!({})).await.ok();
    assert_eq!(world.events("charge.moved").await.len(), 2);
    for _ in 0..2 {
        world
            .post(&format!("/v1/deferrals/{}/confirm", text(&deferral["id"])), json!({}))
            .await
            .ok();
    }
    let moved =
        |user, from, to| json!({ "user_id": user, "data": { "from": at(from), "to": at(to) } });
    assert_has(
        &world.events("charge.moved").await,
        json!([
            moved("ann", "2027-02-01", "2027-02-04"),
            moved("ann", "2027-02-04", "2027-02-01"),
            moved("bob", "2027-02-01", "2027-02-06")
        ]),
    );
    let subscribed = |user| json!({ "user_id": user, "data": { "premium": true, "next_charge_at": at("2027-02-01") } });
    assert_has(
        &world.events("access.changed").await,
        json!([subscribed("ann"), subscribed("bob")]),
    );
}

#[tokio::test]
async fn imports_make_events_and_so_does_calling_a_migration_off() {
    let world = World::new().await;
    let user = |id, until| json!({ "user_id": id, "paid_until": at(until) });
    let users =
        [user("zed", "2027-03-01"), json!({ "user_id": "nobody" }), user("Amy", "2027-04-01")];
    world.post("/v1/admin/imports/users", json!({ "rows": users })).await.ok();
    for event in world.events("access.changed").await {
        assert_eq!(
            event["data"]["access_until"],
            world.tier(&text(&event["user_id"])).await["access_until"]
        );
    }
    world.step("begin", json!({})).await.ok();
    let rows = [row("ann", 0, 30), row("ann", 1, -10)];
    for _ in 0..2 {
        world.import(&rows).await.ok();
    }
    world.step("abort", json!({})).await.ok();
    world.drain().await;
    let changed = |amount, balance| json!({ "user_id": "ann", "data": { "amount": amount, "balance": balance } });
    assert_has(&all_events(&world).await[2..], json!([changed(20, 20), changed(-20, 0)]));
}

#[tokio::test]
async fn a_transaction_that_commits_after_a_later_one_was_read_is_still_delivered() {
    let world = World::new().await;
    let (receiver, ..) = world.endpoint(json!({})).await;
    let earn = async |user| {
        world.post(&format!("/v1/users/{user}/points/earn"), json!({ "amount": 1 })).await.ok()
    };
    // A trigger holds the first write up once it has drawn its place in the outbox.
    world
        .execute(
            "CREATE FUNCTION public.stall() RETURNS trigger LANGUAGE plpgsql
             AS 'BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NULL; END';
             CREATE TRIGGER stall AFTER INSERT ON perks.outbox FOR EACH ROW WHEN (new.id = 1) EXECUTE FUNCTION public.stall()",
        )
        .await;
    let stall = world.holding("SELECT pg_advisory_xact_lock(7)").await;
    let (_, first) = tokio::join!(earn("slow"), async {
        world.until_blocked(1).await;
        earn("quick").await;
        world.relay().await;
        let first = world.get("/v1/events").await.ok();
        drop(stall);
        first
    });
    world.relay().await;
    let second =
        world.get(&format!("/v1/events?cursor={}", text(&first["resume_cursor"]))).await.ok();
    assert_eq!([&first["data"][0]["user_id"], &second["data"][0]["user_id"]], ["quick", "slow"]);
    assert_eq!(field(&receiver.events(), "user_id"), json!(["quick", "slow"]));
}

#[tokio::test(flavor = "multi_thread")]
async fn readers_that_race_writers_each_see_every_event_once_and_in_its_users_order() {
    let world = World::new().await;
    let writers = race((0..200).map(|n| {
        let world = world.clone();
        async move {
            world
                .post(&format!("/v1/users/u{}/points/earn", n % 4), json!({ "amount": 1 }))
                .await
                .ok()
        }
    }));
    let readers = race((0..3).map(|_| {
        let world = world.clone();
        async move {
            let (mut events, mut path) = (Vec::new(), "/v1/events".to_owned());
            while events.len() < 200 {
                let page = world.get(&path).await.ok();
                events.extend(page["data"].as_array().unwrap().clone());
                path = format!("/v1/events?cursor={}", text(&page["resume_cursor"]));
            }
            events
        }
    }));
    let (_, seen) = tokio::time::timeout(std::time::Duration::from_secs(60), async {
        tokio::join!(writers, readers)
    })
    .await
    .unwrap();
    assert!(seen.iter().all_equal());
    for events in
        seen[0].iter().cloned().into_group_map_by(|event| text(&event["user_id"])).values()
    {
        assert!(events.iter().map(|event| event["data"]["balance"].as_i64().unwrap()).eq(1..=50));
    }
}

#[tokio::test]
async fn a_cursor_whose_next_events_are_gone_is_refused_and_one_that_had_read_them_goes_on() {
    let world = World::new().await;
    let cursor = async || text(&world.get("/v1/events?cursor=now").await.ok()["resume_cursor"]);
    let before = cursor().await;
    world.earn(1, None).await;
    let after = cursor().await;
    world.daily_run("2027-02-04").await;
    assert_eq!(world.all(&format!("/v1/events?cursor={before}"), 9).await.len(), 1);

    world.earn(2, None).await;
    world.daily_run("2027-02-05").await;
    world.get(&format!("/v1/events?cursor={before}")).await.refused(410, "cursor_expired");
    for path in ["/v1/events".into(), format!("/v1/events?cursor={after}")] {
        assert_has(&world.all(&path, 9).await, json!([{ "id": "2" }]));
    }
    for (query, name) in
        [("cursor=3939", "cursor"), ("cursor=zz", "cursor"), ("types=gift.lost", "types")]
    {
        world.get(&format!("/v1/events?{query}")).await.invalid(name);
    }
    world.audit().await;
}

#[tokio::test]
async fn writes_wake_nobody_until_there_is_an_endpoint_and_then_share_a_message() {
    let world = World::new().await;
    world.earn(1, None).await;
    assert_eq!(world.queues.held().messages, []);

    world.endpoint(json!({})).await;
    world.relay_until("2027-01-02").await;
    let function = world.through(&world.url, 1);
    let started = std::time::Instant::now();
    for _ in 0..20 {
        function.earn(1, None).await;
    }
    let sent = world.queues.held().messages.clone();
    assert!(
        sent.iter().all(|message| *message == (Hint::NewEvents, std::time::Duration::from_secs(5)))
    );
    assert!((1..=1 + started.elapsed().as_secs() as usize / 3).contains(&sent.len()));
    world.relay_until("2027-01-03").await;
    assert_eq!(world.queues.held().messages, []);
    assert_eq!(world.queues.held().schedules, []);
}
