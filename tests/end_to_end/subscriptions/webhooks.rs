//! The providers' webhooks: who may send them, what they change, and what is kept.

use axum::http::Request;
use chrono::{TimeDelta, Utc};
use itertools::Itertools;
use perks_tests::billing::{Billing, SECRET, proof};
use perks_tests::providers::{Store, signature};
use perks_tests::world::{World, assert_has, at, field, merged, seoul, text, unique};
use serde_json::{Value, json};

fn seconds(time: &str) -> i64 {
    seoul(time).timestamp()
}

fn event(kind: &str, created: i64, object: Value) -> Value {
    json!({ "id": format!("evt_{}", unique()), "type": kind, "created": created, "data": { "object": object } })
}

/// About ann's `sub_1`, in the shape from before March 2025.
pub fn stripe_event(status: &str, created: i64, [start, end]: [i64; 2]) -> Value {
    let subscription = json!({
        "id": "sub_1", "status": status, "customer": "cus_1", "metadata": { "user_id": "ann" },
        "current_period_start": start, "current_period_end": end,
    });
    event("customer.subscription.updated", created, subscription)
}

/// Ann's purchase of January, with any `changes`.
fn store_event(changes: Value) -> Value {
    let [start, end] = ["2027-01-01", "2027-02-01"].map(|day| seconds(day) * 1_000);
    let purchase = json!({
        "id": unique().to_string(), "type": "INITIAL_PURCHASE", "event_timestamp_ms": start, "app_user_id": "ann",
        "aliases": ["somebody-else"], "environment": "PRODUCTION", "store": "APP_STORE", "product_id": "premium",
        "transaction_id": "t1", "original_transaction_id": "t1", "purchased_at_ms": start, "expiration_at_ms": end,
        "currency": "USD", "price_in_purchased_currency": 19.99, "a_new_field": {},
    });
    json!({ "event": merged(purchase, changes) })
}

/// Sends the events in every order, with their ids made anew for each. `check` gets the suffix of those ids.
async fn in_every_order(store: Store, events: &[Value], check: impl AsyncFn(&Billing, &str)) {
    let billing = Billing::new().await;
    billing.set_time("2027-02-02").await;
    let ids = regex::Regex::new(r#""(ann|bob|cy|(?:sub|in|pi|ch|cus|evt)_\d+|t\d|\d+)""#).unwrap();
    for (number, order) in events.iter().permutations(events.len()).enumerate() {
        let suffix = format!("-{number}");
        for event in order {
            let event = ids
                .replace_all(&event.to_string(), format!(r#""${{1}}{suffix}""#))
                .parse()
                .unwrap();
            assert_ne!(billing.hook(store, &event).await.ok()["outcome"], "kept");
        }
        check(&billing, &suffix).await;
    }
    assert_eq!(billing.get("/v1/admin/billing/trouble").await.ok()["kept_webhooks"], 0);
    billing.audit().await;
}

#[tokio::test]
async fn only_a_webhook_with_the_right_proof_is_taken() {
    let (billing, unconnected) = (Billing::new().await, World::new().await);
    let body = stripe_event(
        "active",
        seconds("2027-01-01"),
        [seconds("2027-01-01"), seconds("2027-02-01")],
    )
    .to_string();
    let right = signature(SECRET, &body, Utc::now());
    for (store, header, status) in [
        (Store::Stripe, String::new(), 401),
        (Store::Stripe, signature("another", &body, Utc::now()), 401),
        (Store::Stripe, signature(SECRET, "{}", Utc::now()), 401),
        (Store::Stripe, signature(SECRET, &body, Utc::now() - TimeDelta::seconds(310)), 401),
        (Store::Apple, format!("Bearer {SECRET}"), 401),
        (Store::Stripe, right.replace(",v1", ",v1=00,v0=11,v1"), 200),
    ] {
        assert_eq!(billing.tier("ann").await["tier"], "free");
        let (path, name, _) = proof(store, &body);
        assert_eq!(
            billing.send(Request::post(path).header(name, &header), &body).await.status,
            status,
            "{header}"
        );
        assert_eq!(
            unconnected.send(Request::post(path).header(name, &header), &body).await.status,
            401
        );
    }
    assert_eq!(billing.hook(Store::Stripe, &body.parse().unwrap()).await.ok()["outcome"], "repeat");
}

#[tokio::test]
async fn a_month_that_is_past_due_or_deleted_is_not_paid_time_in_any_order() {
    let (january, february, march) =
        (seconds("2027-01-01"), seconds("2027-02-01"), seconds("2027-03-01"));
    for status in ["past_due", "unpaid", "canceled"] {
        let events = [
            stripe_event("active", january, [january, february]),
            stripe_event("active", february, [february, march]),
            stripe_event(status, february, [february, march]),
        ];
        in_every_order(Store::Stripe, &events, async |billing, suffix| {
            assert_eq!(billing.tier(&format!("ann{suffix}")).await["tier"], "free", "{status}");
        })
        .await;
    }
}

#[tokio::test]
async fn a_first_payment_wins_its_tie_with_the_incomplete_subscription() {
    let period = [seconds("2027-02-01"), seconds("2027-03-01")];
    let events = ["incomplete", "active"].map(|status| stripe_event(status, period[0], period));
    in_every_order(Store::Stripe, &events, async |billing, suffix| {
        assert_has(
            &billing.tier(&format!("ann{suffix}")).await,
            json!({ "tier": "premium", "next_charge_at": at("2027-03-01") }),
        );
    })
    .await;
}

#[tokio::test]
async fn a_stripe_refund_finds_its_payment_in_any_order_and_either_api_version() {
    let (paid, refunded) = (seconds("2027-01-01"), seconds("2027-01-05"));
    let invoice =
        json!({ "id": "in_1", "customer": "cus_1", "amount_paid": 9900, "currency": "krw" });
    let current = vec![
        event("invoice.paid", paid, invoice.clone()),
        event(
            "invoice_payment.paid",
            paid,
            json!({ "invoice": "in_1", "payment": { "payment_intent": "pi_1" } }),
        ),
        event(
            "charge.refunded",
            refunded,
            json!({ "id": "ch_1", "payment_intent": "pi_1", "refunded": true }),
        ),
    ];
    let older = vec![
        event("invoice.paid", paid, merged(invoice, json!({ "charge": "ch_1" }))),
        event(
            "charge.refunded",
            refunded,
            json!({ "id": "ch_1", "invoice": "in_1", "refunded": true }),
        ),
    ];
    for events in [current, older] {
        in_every_order(Store::Stripe, &events, async |billing, suffix| {
            let payment = format!("SELECT amount FROM perks.payments WHERE id = 'in_1{suffix}' AND status = 'REFUNDED'");
            assert_eq!(billing.count(&payment).await, 9900);
        })
        .await;
    }
}

#[tokio::test]
async fn a_stripe_subscription_is_its_customers_until_it_names_a_user() {
    let billing = Billing::new().await;
    let period = [seconds("2027-01-01"), seconds("2027-02-01")];
    let unnamed = |created| {
        let mut event = stripe_event("active", created, period);
        event["data"]["object"]["metadata"] = json!({});
        event
    };
    for (event, holder) in [
        (unnamed(period[0]), "cus_1"),
        (stripe_event("active", period[0] + 1, period), "ann"),
        (unnamed(period[0] + 2), "ann"),
    ] {
        billing.hook(Store::Stripe, &event).await.ok();
        for user in ["ann", "cus_1"] {
            assert_eq!(billing.tier(user).await["premium"], user == holder);
        }
    }
    billing.audit().await;
}

#[tokio::test]
async fn a_transfer_moves_the_subscription_and_nothing_else_in_any_order() {
    let on = |day: &str| seconds(day) * 1_000;
    let transfer = |from: &str, to: &str, day| {
        let transfer =
            json!({ "transferred_from": [from], "transferred_to": ["$RCAnonymousID:1", to] });
        json!({ "event": merged(transfer, json!({ "id": unique().to_string(), "type": "TRANSFER", "event_timestamp_ms": on(day) })) })
    };
    let events = [
        store_event(json!({ "expiration_at_ms": on("2028-01-01") })),
        transfer("ann", "bob", "2027-01-10"),
        transfer("bob", "cy", "2027-01-20"),
    ];
    in_every_order(Store::Apple, &events, async |billing, suffix| {
        for user in ["ann", "bob", "cy"] {
            assert_eq!(billing.tier(&format!("{user}{suffix}")).await["premium"], user == "cy", "{user}{suffix}");
        }
        let paid = format!("SELECT amount FROM perks.payments JOIN perks.users ON key = user_key WHERE users.id = 'ann{suffix}'");
        assert_eq!(billing.count(&paid).await, 1999);
    })
    .await;
}

#[tokio::test]
async fn a_store_subscription_stays_with_its_user_through_what_is_not_about_it() {
    let later = seconds("2027-01-10") * 1_000;
    let year = json!({ "expiration_at_ms": seconds("2028-01-01") * 1_000 });
    let events = [
        store_event(year.clone()),
        store_event(merged(
            year,
            json!({ "type": "UNCANCELLATION", "event_timestamp_ms": later, "app_user_id": "$RCAnonymousID:1" }),
        )),
        store_event(
            json!({ "type": "TRANSFER", "event_timestamp_ms": later + 1, "store": "PLAY_STORE", "transferred_from": ["ann"], "transferred_to": ["bob"] }),
        ),
        store_event(json!({ "store": "STRIPE", "original_transaction_id": "t9" })),
    ];
    in_every_order(Store::Apple, &events, async |billing, suffix| {
        let own = billing.all(&format!("/v1/users/ann{suffix}/subscriptions"), 10).await;
        assert_eq!(field(&own, "biller"), json!(["app_store"]), "{suffix}");
    })
    .await;
}

#[tokio::test]
async fn a_change_of_plan_leaves_the_new_plan_as_the_one_that_renews() {
    let on = |time| seconds(time) * 1_000;
    let bought = |at, purchased_at, until, transaction: &str| json!({ "event_timestamp_ms": on(at), "purchased_at_ms": on(purchased_at), "expiration_at_ms": on(until), "transaction_id": transaction });
    let upgrade = bought("2027-01-31T18:00", "2027-01-31T18:00", "2028-01-31", "t3");
    let at_apple = [bought("2027-01-31T16:00", "2027-02-01", "2027-03-01", "t2"), upgrade.clone()];
    let at_google = [
        json!({ "store": "PLAY_STORE" }),
        json!({ "store": "PLAY_STORE", "type": "PRODUCT_CHANGE", "event_timestamp_ms": on("2027-01-31T18:00") }),
        merged(upgrade, json!({ "store": "PLAY_STORE", "original_transaction_id": "t3" })),
    ];
    for events in [&at_apple[..], &at_google] {
        in_every_order(
            Store::Apple,
            &Vec::from_iter(events.iter().cloned().map(store_event)),
            async |billing, suffix| {
                assert_eq!(
                    billing.tier(&format!("ann{suffix}")).await["next_charge_at"],
                    at("2028-01-31")
                );
            },
        )
        .await;
    }
}

#[tokio::test]
async fn each_kind_of_store_event_leaves_the_access_that_it_should() {
    let [later, graced] = ["2027-01-10", "2027-02-15"].map(|day| seconds(day) * 1_000);
    for (changes, access_until, next_charge_at) in [
        (
            json!({ "type": "CANCELLATION", "cancel_reason": "UNSUBSCRIBE" }),
            at("2027-02-01"),
            Value::Null,
        ),
        (json!({ "type": "SUBSCRIPTION_PAUSED" }), at("2027-02-01"), Value::Null),
        (
            json!({ "type": "CANCELLATION", "cancel_reason": "CUSTOMER_SUPPORT", "price_in_purchased_currency": -19.99 }),
            Value::Null,
            Value::Null,
        ),
        (json!({ "type": "EXPIRATION" }), Value::Null, Value::Null),
        (
            json!({ "type": "BILLING_ISSUE", "grace_period_expiration_at_ms": graced }),
            at("2027-02-15"),
            at("2027-02-15"),
        ),
        (
            json!({ "type": "EXPIRATION", "transaction_id": "t0", "purchased_at_ms": 1 }),
            at("2027-02-01"),
            at("2027-02-01"),
        ),
    ] {
        let billing = Billing::new().await;
        billing.set_time("2027-01-10").await;
        billing.hook(Store::Apple, &store_event(json!({}))).await.ok();
        billing
            .hook(
                Store::Apple,
                &store_event(merged(changes.clone(), json!({ "event_timestamp_ms": later }))),
            )
            .await
            .ok();
        assert_has(
            &billing.tier("ann").await,
            json!({ "access_until": access_until, "next_charge_at": next_charge_at }),
        );
        let refunds = billing
            .count(
                "SELECT count(*) FROM perks.payments WHERE status = 'REFUNDED' AND amount = 1999",
            )
            .await;
        assert_eq!(refunds == 1, changes["cancel_reason"] == "CUSTOMER_SUPPORT");
    }
}

#[tokio::test]
async fn a_sandbox_purchase_gives_nothing_and_a_one_off_only_with_an_entitlement() {
    let billing = Billing::new().await;
    let one_off = json!({ "type": "NON_RENEWING_PURCHASE", "expiration_at_ms": null });
    for (changes, is_premium, payments) in [
        (json!({ "environment": "SANDBOX" }), false, 0),
        (one_off.clone(), false, 1),
        (
            merged(one_off, json!({ "entitlement_ids": ["premium"], "transaction_id": "t2" })),
            true,
            2,
        ),
    ] {
        billing.hook(Store::Apple, &store_event(changes)).await.ok();
        assert_has(
            &billing.tier("ann").await,
            json!({ "premium": is_premium, "access_until": null, "next_charge_at": null }),
        );
        assert_eq!(billing.count("SELECT count(*) FROM perks.payments").await, payments);
    }
}

#[tokio::test]
async fn what_cannot_be_understood_is_kept_with_its_reason_until_it_can() {
    let billing = Billing::new().await;
    assert_eq!(
        billing.hook(Store::Stripe, &event("customer.created", 1, json!({}))).await.ok()["outcome"],
        "ignored"
    );
    let mut broken = store_event(json!({ "purchased_at_ms": "soon" }));
    for (minute, (store, body)) in [
        (Store::Apple, broken.clone()),
        (Store::Apple, store_event(json!({ "type": "SOMETHING_NEW\0" }))),
        (Store::Apple, store_event(json!({ "expiration_at_ms": i64::MAX }))),
        (Store::Stripe, stripe_event("dormant", 1, [1, 2])),
        (Store::Stripe, json!([])),
        (Store::Stripe, event("charge.refunded", 1, json!({ "id": "ch_9", "refunded": true }))),
    ]
    .into_iter()
    .enumerate()
    {
        billing.set_time(&format!("2027-01-01T00:0{minute}")).await;
        billing.hook(store, &body).await.ok();
    }
    let kept = billing.all("/v1/admin/billing/webhooks", 2).await;
    let problems = field(&kept, "problem");
    for (position, start) in [
        "purchased_at_ms",
        "type: SOMETHING_NEW",
        "expiration_at_ms",
        "status",
        "type",
        "Perks does not know the payment",
    ]
    .iter()
    .enumerate()
    {
        assert!(text(&problems[position]).starts_with(start), "{problems}");
    }
    assert_eq!(
        (&kept[0]["body"], billing.count("SELECT count(*) FROM perks.users").await),
        (&json!(broken.to_string()), 0)
    );

    broken["event"]["purchased_at_ms"] = 1.into();
    assert_eq!(billing.hook(Store::Apple, &broken).await.ok()["outcome"], "applied");
    assert_eq!(billing.post("/v1/admin/billing/dismiss", json!({})).await.ok()["kept_webhooks"], 5);
}

#[tokio::test]
async fn a_renewal_under_an_anonymous_id_is_a_payment_of_the_subscriptions_holder() {
    let billing = Billing::new().await;
    billing.hook(Store::Apple, &store_event(json!({}))).await.ok();
    let renewal =
        json!({ "type": "RENEWAL", "app_user_id": "$RCAnonymousID:1", "transaction_id": "t2" });
    billing.hook(Store::Apple, &store_event(renewal)).await.ok();
    assert_eq!(
        field(&billing.all("/v1/admin/users/ann/payments", 9).await, "id"),
        json!(["t2", "t1"])
    );
    assert_eq!(billing.count("SELECT count(*) FROM perks.users").await, 1);
}

#[tokio::test]
async fn a_dismissed_webhook_that_fails_again_is_listed_again() {
    let (billing, unknown) = (Billing::new().await, store_event(json!({ "type": "NEW_KIND" })));
    for _ in 0..2 {
        billing.hook(Store::Apple, &unknown).await.ok();
        assert_eq!(billing.get("/v1/admin/billing/trouble").await.ok()["kept_webhooks"], 1);
        billing.post("/v1/admin/billing/dismiss", json!({})).await.ok();
    }
}

#[tokio::test]
async fn after_a_merge_the_courier_asks_for_the_id_that_revenuecat_has_the_subscription_under() {
    let bought = store_event(json!({ "store": "PLAY_STORE" }));
    let transfer = store_event(json!({
        "type": "TRANSFER", "store": "PLAY_STORE", "transferred_from": ["ann"], "transferred_to": ["member"],
        "event_timestamp_ms": seconds("2027-01-02") * 1_000,
    }));
    for (before, after, customer) in [
        (Some(&bought), None, "ann"),
        (None, Some(&bought), "ann"),
        (Some(&bought), Some(&transfer), "member"),
    ] {
        let billing = Billing::new().await;
        billing.set_time("2027-01-30").await;
        billing.user("ann", json!({})).await;
        if let Some(event) = before {
            billing.hook(Store::Google, event).await.ok();
        }
        billing.merge("ann", "member").await.ok();
        if let Some(event) = after {
            billing.hook(Store::Google, event).await.ok();
        }
        billing.give("member", json!({ "days": 7 })).await;
        assert_eq!(&*billing.next_round().await.unwrap().deferrals[0].1.customer_id, customer);
    }
}
