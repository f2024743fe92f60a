//! Issuing, redeeming, recalling and importing codes.

use perks_tests::commands::{dev, file, name};
use perks_tests::coupons::{BATCHES, batch};
use perks_tests::routes::{filled, operations};
use perks_tests::world::{World, at, field, merged, text};
use serde_json::{Value, json};

fn shared(code: &str, cap: i64) -> Value {
    json!({ "count": null, "prefix": null, "code": code, "max_redemptions": cap })
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crowd_gets_no_more_from_a_code_than_its_cap() {
    let world = World::new().await;
    // Half are known, and so race through the quick path.
    world.payers(10).await;
    for (changes, cap) in [(json!({}), 1), (shared("WELCOME", 7), 7)] {
        let code = world.codes(changes).await.remove(0);
        let outcomes =
            world.redeem_at_once((1..=20).map(|user| (format!("u{user}"), code.clone()))).await;
        assert_eq!(outcomes, [vec!["coupon_used"; 20 - cap], vec!["ok"; cap]].concat());
    }
    world.audit().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn one_user_redeeming_at_once_gets_each_code_once_within_the_limits() {
    let world = World::new().await;
    let (first, second) = (world.codes(json!({ "count": 9 })).await, world.codes(json!({})).await);
    for (user, codes, outcomes, until) in [
        ("same-code", [&first[0], &first[0]], ["ok", "ok"], "2027-01-08"),
        ("two-batches", [&first[1], &second[0]], ["ok", "ok"], "2027-01-15"),
        ("one-batch", [&first[2], &first[3]], ["coupon_limit_reached", "ok"], "2027-01-08"),
    ] {
        world.user(user, json!({})).await;
        assert_eq!(
            world.redeem_at_once(codes.map(|code| (user.into(), code.clone()))).await,
            outcomes
        );
        assert_eq!(
            world.tier(user).await,
            json!({ "tier": "coupon", "premium": true, "access_until": at(until), "next_charge_at": null })
        );
    }
    assert_eq!(world.get(&format!("{BATCHES}/1")).await.ok()["counts"]["unused"], 6);
    world.audit().await;
}

#[tokio::test]
async fn a_code_is_found_however_it_is_typed_and_its_revocation_moves_the_next_gift_up() {
    let world = World::new().await;
    world.codes(shared("FALL-7K3M9QX2", 1)).await;
    world.redeem("ann", " fall 7k3m9qx2 ").await.ok();
    world.give("ann", json!({ "days": 30 })).await;
    assert_eq!(world.tier("ann").await["tier"], "coupon");

    world.set_time("2027-01-04").await;
    assert_eq!(world.revoke_code(" fall 7k3m9qx2 ").await["status"], "REVOKED");
    world.drain().await;
    assert_eq!(
        world.tier("ann").await,
        json!({ "tier": "gift", "premium": true, "access_until": at("2027-02-03"), "next_charge_at": null })
    );
    world.redeem("ann", "FALL-7K3M9QX2").await.refused(409, "coupon_disabled");
    let history = world.all("/v1/admin/users/ann/history", 9).await;
    assert_eq!(
        (&history[0]["revoked"]["reason"], &history[0]["name"]),
        (&json!("leaked"), &json!("Autumn fair"))
    );
}

#[tokio::test]
async fn each_refusal_has_its_own_code_and_leaves_the_coupon_unspent() {
    let world = World::new().await;
    let codes =
        world.codes(json!({ "valid_from": "2027-03-01", "valid_until": "2027-03-31" })).await;
    world.redeem("ann", "FALL-NOSUCH").await.refused(404, "coupon_not_found");
    world.redeem("ann", &codes[0]).await.refused(409, "coupon_not_started");

    world.set_time("2027-03-31 23:59:59").await;
    for (user, facts, refusal) in [
        ("payer", json!({ "paid_until": "2027-06-01" }), "already_subscribed"),
        ("school", json!({ "organization": true }), "already_subscribed"),
        ("gone", json!({ "closed": true }), "user_closed"),
    ] {
        world.user(user, facts).await;
        world.redeem(user, &codes[0]).await.refused(409, refusal);
    }
    let success = world.redeem("ann", &codes[0]).await.ok();
    world.set_time("2027-04-01").await;
    world.redeem("bob", &codes[1]).await.refused(409, "coupon_expired");
    assert_eq!(world.redeem("ann", &codes[0]).await.ok(), success);

    world.put(&format!("{BATCHES}/1"), json!({ "valid_until": "2027-04-30" })).await.ok();
    world.redeem("bob", &codes[1]).await.ok();
    assert_eq!(world.revoke_code(&codes[2]).await["status"], "DISABLED");
    world.redeem("cy", &codes[2]).await.refused(409, "coupon_disabled");
}

#[tokio::test]
async fn subscribers_can_have_points_and_time_that_is_meant_to_queue() {
    let world = World::new().await;
    world.user("ann", json!({ "paid_until": "2027-01-31" })).await;
    let queued = world.codes(json!({ "allow_subscribers": true })).await;
    let redeemed = world.redeem("ann", &queued[0]).await.ok();
    assert_eq!(
        (&redeemed["tier"], &redeemed["access_until"]),
        (&json!("premium"), &at("2027-02-08"))
    );
    assert_eq!(world.get("/v1/admin/users/ann").await.ok()["paid_until"], at("2027-02-01"));

    let points = world.codes(json!({ "reward": { "points": 500, "expires_in_days": 10 } })).await;
    world.redeem("ann", &points[0]).await.ok();
    world.spend(200, "o1").await.ok();
    assert_eq!(
        world.revoke_code(&points[0]).await["redemptions"][0]["revoked"]["removed_points"],
        300
    );
    assert_eq!(world.wallet("ann").await, (0, 0));
    world.audit().await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_sixth_attempt_in_a_minute_is_turned_away_across_instances_even_with_a_right_code() {
    let world = World::new().await;
    let code = world.codes(json!({})).await.remove(0);
    let guesses =
        world.redeem_at_once((0..12).map(|guess| ("ann".into(), format!("GUESS{guess}")))).await;
    assert_eq!(guesses, [vec!["coupon_not_found"; 5], vec!["too_many_attempts"; 7]].concat());

    world.set_time("2027-01-01 00:00:45").await;
    let sixth = world.redeem("ann", &code).await;
    sixth.refused(429, "too_many_attempts");
    assert_eq!(sixth.headers["retry-after"], "15");
    world.set_time("2027-01-01 00:01:00").await;
    world.redeem("ann", &code).await.ok();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_revocation_that_races_a_redemption_never_leaves_a_live_benefit() {
    let world = World::new().await;
    world.payers(2).await;
    // Whichever goes first is held inside its transaction until the other has queued behind it.
    for (user, redemption_is_first, hold, status) in [
        ("u1", true, "SELECT FROM perks.users FOR UPDATE", 200),
        ("u2", false, "LOCK perks.recalls IN SHARE MODE", 409),
    ] {
        let code = world.codes(json!({})).await.remove(0);
        let (redeem, revoke) = (world.redeem(user, &code), world.revoke_code(&code));
        let redeemed = if redemption_is_first {
            world.in_order(hold, redeem, revoke).await.0
        } else {
            world.in_order(hold, revoke, redeem).await.1
        };
        assert_eq!(redeemed.status, status, "{}", redeemed.body);
        assert_eq!(world.tier(user).await["tier"], "free");
    }
    assert_eq!(world.count("SELECT count(*) FROM perks.revocations").await, 1);
    world.audit().await;
}

#[tokio::test]
async fn issuing_survives_collisions_and_a_kill_and_gives_exactly_its_count() {
    let world = World::new().await;
    world.codes(shared("TAKEN", 1)).await;
    // One draw in fifty comes out as a code that exists, and the second page waits for a lock.
    world
        .execute(
            "CREATE SEQUENCE draws;
             CREATE FUNCTION collide() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER AS $$ BEGIN
                 IF NEW.serial = 50500 THEN PERFORM pg_advisory_xact_lock(1); END IF;
                 IF nextval('draws') % 50 = 0 THEN NEW.folded = 'TAKEN'; NEW.spelling = 'TAKEN'; END IF;
                 RETURN NEW;
             END $$;
             CREATE TRIGGER collide BEFORE INSERT ON perks.coupons FOR EACH ROW EXECUTE FUNCTION collide()",
        )
        .await;
    let issue =
        async || world.post_once(BATCHES, "print-run", batch(json!({ "count": 51_000 }))).await;
    let stall = world.holding("SELECT pg_advisory_xact_lock(1)").await;
    tokio::select! {
        _ = issue() => panic!("it should have stalled"),
        () = world.until_blocked(1) => drop(stall),
    }
    let created = issue().await.ok();
    assert_eq!(issue().await.ok(), created);

    let listed = world.all(&format!("{BATCHES}/{}/codes", text(&created["id"])), 1_000).await;
    let distinct: std::collections::HashSet<_> =
        listed.iter().map(|coupon| text(&coupon["code"])).collect();
    assert_eq!(
        (distinct.len(), world.count("SELECT count(*) FROM perks.coupons").await),
        (51_000, 51_001)
    );
    world.audit().await;
}

#[tokio::test]
async fn a_request_that_cannot_be_met_safely_stores_nothing() {
    let world = World::new().await;
    world.codes(shared("WELCOME", 1)).await;
    world.post(BATCHES, batch(shared("we1-come", 1))).await.refused(409, "code_taken");
    for (changes, field) in [
        (json!({ "count": 244, "length": 5 }), "count"),
        (json!({ "count": 250_001 }), "count"),
        (json!({ "prefix": "가을" }), "prefix"),
        (json!({ "valid_until": "2026-12-31" }), "valid_until"),
        (json!({ "code": "BOTH", "max_redemptions": 1 }), "code"),
    ] {
        world.post(BATCHES, batch(changes)).await.invalid(field);
    }
    assert_eq!(world.count("SELECT count(*) FROM perks.batches").await, 1);

    // Batches that look alike share the odds of a guess.
    let id =
        text(&world.post(BATCHES, batch(json!({ "count": 200, "length": 5 }))).await.ok()["id"]);
    world
        .post(BATCHES, batch(json!({ "count": 44, "length": 5, "prefix": "fa11" })))
        .await
        .invalid("count");
    assert_eq!(
        world.post(&format!("{BATCHES}/{id}/codes"), json!({ "count": 43 })).await.ok()["count"],
        243
    );
}

#[tokio::test]
async fn a_recall_has_a_range_a_scope_and_a_dry_run() {
    let world = World::new().await;
    let codes = world.codes(json!({ "count": 6, "per_user_limit": 2 })).await;
    for (user, serial) in [("ann", 1), ("bob", 4), ("bob", 5)] {
        world.redeem(user, &codes[serial - 1]).await.ok();
    }
    let recall = async |changes| {
        world
            .post(&format!("{BATCHES}/1/revoke"), merged(json!({ "reason": "leaked" }), changes))
            .await
    };
    let statuses = async || field(&world.all(&format!("{BATCHES}/1/codes"), 4).await, "status");
    recall(json!({})).await.invalid("scope");
    recall(json!({ "scope": "all", "serials": { "from": 5, "to": 7 } })).await.invalid("serials");
    let dry = recall(json!({ "scope": "all", "dry_run": true })).await.ok();
    assert_eq!(dry, json!({ "dry_run": true, "disabled": 3, "revoked": 3, "job_id": null }));

    recall(json!({ "scope": "unused", "serials": { "from": 1, "to": 2 } })).await.ok();
    assert_eq!(statuses().await, json!(["USED", "DISABLED", "UNUSED", "USED", "USED", "UNUSED"]));
    recall(json!({ "scope": "all", "serials": { "from": 4, "to": 6 } })).await.ok();
    world.redeem("cy", &codes[5]).await.refused(409, "coupon_disabled");
    world.settle().await;
    assert_eq!(
        (world.tier("ann").await["tier"].clone(), world.tier("bob").await["tier"].clone()),
        (json!("coupon"), json!("free"))
    );
    let counts = json!({ "issued": 6, "unused": 1, "used": 3, "disabled": 2, "revoked": 2 });
    assert_eq!(world.get(&format!("{BATCHES}/1")).await.ok()["counts"], counts);
    world.audit().await;
}

#[tokio::test]
async fn a_viewer_never_sees_an_unused_code() {
    let world = World::new().await;
    let codes = [world.codes(json!({})).await, world.codes(shared("WELCOME", 9)).await].concat();
    world.redeem("ann", &codes[0]).await.ok();
    world.redeem("ann", "WELCOME").await.ok();
    world.revoke_code(&codes[1]).await;

    let viewer = world.with_role("viewer").await;
    let mut seen = viewer.get("/v1/admin/users/ann/history").await.ok().to_string();
    for (_, path) in operations().into_iter().filter(|(method, _)| method == "GET") {
        for id in ["1", "2"] {
            seen += &viewer.get(&filled(&path.replace("{id}", id))).await.body.to_string();
        }
    }
    for code in &codes {
        seen += &viewer
            .post("/v1/admin/coupons/lookup", json!({ "code": code }))
            .await
            .ok()
            .to_string();
    }
    assert_eq!(
        codes.iter().map(|code| seen.contains(code)).collect::<Vec<_>>(),
        [true, false, false, false]
    );
}

#[tokio::test]
async fn a_look_alike_in_another_batch_does_not_lift_the_limit_for_each_user() {
    let world = World::new().await;
    for (id, codes) in [(1, ["G0LD", "SOON"]), (2, ["GOLD", "S00N"])] {
        world.codes(json!({ "count": 0, "reward": { "points": 5 } })).await;
        let rows = codes.map(|code| json!({ "code": code, "status": "UNUSED" }));
        world.post(&format!("{BATCHES}/{id}/import"), json!({ "rows": rows })).await.ok();
    }
    for (user, first, second) in [("ann", "S00N", "GOLD"), ("bob", "G0LD", "SOON")] {
        let success = world.redeem(user, first).await.ok();
        world.redeem(user, second).await.refused(409, "coupon_limit_reached");
        assert_eq!(world.redeem(user, first).await.ok(), success);
    }
}

#[tokio::test]
async fn an_apps_idempotency_key_is_its_users_own() {
    let world = World::new().await;
    world.codes(shared("WELCOME", 9)).await;
    for user in ["ann", "bob"] {
        let request =
            world.as_user(user, "POST", "/v1/me/coupons/redeem").header("idempotency-key", "1");
        world.send(request, json!({ "code": "WELCOME" })).await.ok();
        assert_eq!(world.tier(user).await["tier"], "coupon");
    }
}

#[tokio::test]
async fn imported_codes_keep_their_state_and_collisions_are_named() {
    let dev = dev().await;
    let client = dev.client();
    for changes in [json!({ "count": 0 }), shared("WELCOME", 1)] {
        client.post::<Value>(&["admin", "coupon-batches"], &batch(changes)).await.unwrap();
    }
    let codes = file(
        "code,status,redeemed_at\nAB0,unused,\nABO,unused,2025-01-05\nOLD-1,disabled,\nwelcome,unused,\nA-B0,unused,\nNEW-O1,active,\n",
    );
    for _ in 0..2 {
        let output = dev
            .command(&[
                "import",
                "codes",
                name(&codes),
                "--batch",
                "1",
                "--map",
                "used=redeemed_at",
            ])
            .output()
            .unwrap();
        let collisions =
            "welcome collides with serial 1 of batch 2\nA-B0 collides with serial 1 of batch 1\n";
        assert_eq!(
            (output.status.success(), String::from_utf8(output.stdout).unwrap()),
            (false, collisions.into())
        );
    }
    for (typed, outcome) in [
        ("abo", "coupon_used"),
        ("old1", "coupon_disabled"),
        ("ab0", "coupon"),
        ("new 0l", "coupon"),
    ] {
        let redeemed = client
            .post::<Value>(&["users", typed, "coupons", "redeem"], &json!({ "code": typed }))
            .await;
        let said = redeemed
            .map_or_else(|error| error.to_string(), |reply| format!("({})", text(&reply["tier"])));
        assert!(said.ends_with(&format!("({outcome})")), "{typed}: {said}");
    }
    dev.run(&["audit"]);
}

#[tokio::test]
async fn a_shared_code_gives_each_user_once_and_its_cap_can_change() {
    let world = World::new().await;
    let thrice = merged(shared("HELLO", 1), json!({ "per_user_limit": 3 }));
    world.post(BATCHES, batch(thrice)).await.invalid("per_user_limit");
    world.codes(shared("HELLO", 1)).await;
    let set_cap = async |id, cap| {
        world.put(&format!("{BATCHES}/{id}"), json!({ "max_redemptions": cap })).await
    };
    world.redeem("ann", "HELLO").await.ok();
    world.redeem("bob", "HELLO").await.refused(409, "coupon_used");
    assert_eq!(set_cap(1, 2).await.ok()["max_redemptions"], 2);
    world.redeem("bob", "HELLO").await.ok();
    set_cap(1, 1).await.invalid("max_redemptions");
    world.codes(json!({})).await;
    set_cap(2, 5).await.invalid("max_redemptions");
    world.audit().await;
}

#[tokio::test]
async fn a_shared_code_that_was_recalled_before_anybody_used_it_can_be_made_again() {
    let world = World::new().await;
    let make = async || world.post(BATCHES, batch(shared("HELLO", 5))).await;
    for _ in 0..2 {
        make().await.ok();
        make().await.refused(409, "code_taken");
        world.revoke_code("HELLO").await;
    }
    make().await.ok();
    world.redeem("ann", "he110").await.ok();
    world.revoke_code("HELLO").await;
    make().await.refused(409, "code_taken");
    world.drain().await;
    world.audit().await;
}

#[tokio::test]
async fn codes_and_grants_stop_while_aws_is_down_and_the_daily_run_takes_back_the_rest() {
    let world = World::new().await;
    world.payers(1).await;
    let campaign = world.campaign(json!({})).await;
    world.drain().await;
    let codes = world.codes(json!({})).await;
    world.redeem("ann", &codes[0]).await.ok();
    let set_down = |is_down| {
        let mut held = world.queues.held();
        (held.refuse_schedules, held.refuse_messages) = (is_down, is_down);
    };
    set_down(true);
    world
        .post(&format!("{BATCHES}/1/revoke"), json!({ "scope": "all", "reason": "leaked" }))
        .await
        .ok();
    world.act(&campaign, "revoke").await.ok();
    world.redeem("bob", &codes[1]).await.refused(409, "coupon_disabled");

    set_down(false);
    world.deliver([perks_core::job::Hint::Daily]).await;
    world.drain().await;
    assert_eq!([&world.tier("ann").await["tier"], &world.tier("u1").await["tier"]], ["free"; 2]);
}
