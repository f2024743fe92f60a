//! A warm function keeps the plans that it made while its tables were small. None of them may read
//! other users' rows once a campaign or an import has filled those tables.

use std::collections::{BTreeSet, HashMap};

use itertools::Itertools;
use perks_core::access::Connector;
use perks_core::connector::{self, webhook};
use perks_core::settings;
use perks_tests::coupons::{BATCHES, batch};
use perks_tests::old_ledger::row;
use perks_tests::process::connect;
use perks_tests::proxy::Proxy;
use perks_tests::world::{World, merged, text, unique};
use serde_json::{Value, json};

const STRANGERS: i64 = 20_000;

/// Rows of other users in every table that grows, with the statistics left as they were.
fn strangers() -> String {
    let each = format!("FROM generate_series(1000001, 1000000 + {STRANGERS}) AS n");
    format!(
        "INSERT INTO perks.users (key, id, free_from) OVERRIDING SYSTEM VALUE SELECT n, n, 'epoch' {each};
         INSERT INTO perks.payments (id, user_key, paid_at, status) SELECT n, n, 'epoch', 'TEST' {each};
         INSERT INTO perks.billing_changes SELECT n, 1, 'epoch', NULL, true, false, '' {each};
         INSERT INTO perks.gifts (user_key, campaign_id, batch_id, serial, number, given_at, length_micros, reward)
         SELECT n, 999, 999, n, 1, 'epoch', 1, '{{}}' {each};
         INSERT INTO perks.revocations (user_key, campaign_id, gift_number, revoked_at, removed_micros, actor, reason)
         SELECT n, 999, 1, 'epoch', 0, '', '' {each};
         INSERT INTO perks.lots (user_key, number, original, remaining, live, created_at) SELECT n, 1, 1, 1, true, 'epoch' {each};
         INSERT INTO perks.ledger (user_key, kind, amount, created_at, order_id, legacy_id) SELECT n, 'EARN', 1, 'epoch', n, 'old' || n {each};
         INSERT INTO perks.coupons (batch_id, serial, code, spelling, folded) SELECT 999, n, n, n, n {each};
         INSERT INTO perks.job_exceptions (job_id, user_id, status, message) SELECT 999, n, 'skipped', '' {each};
         INSERT INTO perks.subscriptions (user_key, id, biller, paid_until, renews, is_stopped, is_deferrable)
         SELECT n, n, 'stripe', 'epoch', false, false, false {each};
         INSERT INTO perks.deferrals (user_key, number, subscription_id, biller, starts_at, ends_at, created_at, status, cause)
         SELECT n, 1, n, 'stripe', 'epoch', now(), 'epoch', 'cancelled', 'ended' {each};
         INSERT INTO perks.subscription_log (user_key, at, entry) SELECT n, 'epoch', '{{}}' {each};
         INSERT INTO perks.provider_events (id, connector) SELECT n, 'stripe' {each};
         INSERT INTO perks.stripe_charges SELECT n, n, 'epoch' {each};
         INSERT INTO perks.notices SELECT n, 'epoch', 1, 1, 'epoch' {each};
         INSERT INTO perks.events SELECT n - 1000000 - {STRANGERS}, 'epoch', 1, 'old', NULL, '' {each};
         INSERT INTO perks.holds (user_key, amount, captured, created_at, expires_at, order_id, parts, actor)
         SELECT n, 1, 0, 'epoch', '2999-01-01', n, '[]', '' {each};
         INSERT INTO perks.pending_points (user_key, amount, created_at, is_expiry_stated, actor) SELECT n, 1, 'epoch', false, '' {each};
         INSERT INTO perks.merges SELECT n, 0, 'epoch', 0, 0, n, n, '' {each};
         INSERT INTO perks.admin_log (actor, action, subject, detail) SELECT '', '', n, '{{}}' {each};
         INSERT INTO perks.holdouts SELECT n, 999, 'epoch' {each};
        INSERT INTO perks.transfers SELECT n, 'epoch', n {each};
         INSERT INTO perks.idempotency SELECT int4send(n), '', '' {each}"
    )
}

/// Imports and campaigns for one user, and then their requests.
async fn run_bulk_work_for(world: &World, user: &str) {
    world.import(&[row(user, 0, 50)]).await.ok();
    let list = world.post("/v1/admin/lists", json!({ "name": "n", "user_ids": [user] })).await.ok();
    let batch = world.post(BATCHES, batch(json!({}))).await.ok()["id"].take();
    let repeat = json!({ "every": "day", "once_per_user_days": 9 });
    for plan in [
        json!({ "reward": { "days": 1 } }),
        json!({ "reward": { "points": 1 } }),
        json!({ "reward": { "code_from_batch": batch }, "repeat": repeat, "budget": 9, "holdout_percent": 1 }),
    ] {
        let campaign =
            world.campaign(merged(plan, json!({ "audience": { "list_id": list["id"] } }))).await;
        world.drain().await;
        let run = world.runs(&campaign).await.pop().unwrap_or(campaign.clone());
        world.get(&format!("{run}/grants")).await.ok();
        world.get(&format!("{campaign}/users/{user}")).await.ok();
        world.post(&format!("{campaign}/revoke"), json!({ "reason": "r" })).await.ok();
    }
    world.drain().await;
    let payment = json!({ "id": format!("old-{user}"), "user_id": user, "paid_at": "2020-01-01", "status": "TEST" });
    world.post("/v1/admin/imports/payments", json!({ "rows": [payment] })).await.ok();
    let users = json!([{ "user_id": user, "label": "l" }, { "user_id": format!("new-{user}") }]);
    world.post("/v1/admin/imports/users", json!({ "rows": users })).await.ok();
    run_requests_for(world, user).await;
}

/// What is asked for one user at a time.
async fn run_requests_for(world: &World, user: &str) {
    let post = async |path: &str, body| world.post(path, body).await.ok();
    world.user(user, json!({ "paid_until": "2020-01-01" })).await;
    let payment = json!({ "user_id": user, "paid_at": "2020-01-01" });
    for status in ["PAID", "REFUNDED"] {
        world
            .put(
                &format!("/v1/payments/{user}"),
                merged(payment.clone(), json!({ "status": status })),
            )
            .await
            .ok();
    }
    let order = unique().to_string();
    for action in ["earn", "spend", "refund", "clawback"] {
        let path = format!("/v1/users/{user}/points/{action}");
        post(&path, json!({ "amount": 5, "order_id": order })).await;
    }
    for reward in [json!({ "days": 1 }), json!({ "points": 1 })] {
        let code = world.codes(json!({ "reward": reward })).await.remove(0);
        world.redeem(user, &code).await.ok();
        post("/v1/admin/coupons/revoke", json!({ "code": code, "reason": "r" })).await;
        let gift = world.give(user, reward).await;
        post(&format!("/v1/admin/gifts/{gift}/revoke"), json!({ "reason": "r" })).await;
    }
    let key = format!("offer{}", unique());
    world.offer(json!({ "key": key })).await;
    post(&format!("/v1/users/{user}/offers/{key}/claim"), json!({ "reference": "r" })).await;
    let for_new_users = world.codes(json!({ "only_new_users": true })).await.remove(0);
    world.redeem(user, &for_new_users).await.refused(409, "not_a_new_user");
    merge_and_erase(world).await;
    report_and_move_a_charge(world, user).await;
    for page in ["tier", "subscriptions", "points", "points/lots", "points/ledger"] {
        world.get(&format!("/v1/users/{user}/{page}")).await.ok();
    }
    for page in ["history", "notices", &format!("points/orders/{order}"), "points/lots/1/entries"] {
        world.get(&format!("/v1/admin/users/{user}/{page}")).await.ok();
    }
    world.own_gifts(user).await;
    world.get("/v1/events?limit=5").await.ok();
    world.get("/v1/events?cursor=now").await.ok();
    let points = format!("/v1/admin/users/{user}/points");
    let adjusted = post(&format!("{points}/adjust"), json!({ "amount": 1, "reason": "r" })).await;
    post(
        &format!("{points}/adjustments/{}/revoke", text(&adjusted["id"])),
        json!({ "reason": "r" }),
    )
    .await;
}

/// A guest with a hold and pending points is merged into a member, who finishes both and is erased.
async fn merge_and_erase(world: &World) {
    let [guest, member] = ["guest", "member"].map(|name| format!("{name}{}", unique()));
    let post = async |action: &str, body| {
        world.post(&format!("/v1/users/{guest}/points/{action}"), body).await.ok()
    };
    post("earn", json!({ "amount": 5, "order_id": "e" })).await;
    post("earn", json!({ "amount": 5, "order_id": "p", "available_at": "on_confirm" })).await;
    post("hold", json!({ "amount": 5, "order_id": "h" })).await;
    world.give(&guest, json!({ "days": 1 })).await;
    world.merge(&guest, &member).await.ok();
    for (action, order) in [("capture", "h"), ("confirm", "p"), ("clawback", "e")] {
        post(action, json!({ "order_id": order })).await;
    }
    world.erase(&member).await.ok();
}

/// A store's purchase and its transfer, a Stripe payment and its refund, and a deferral with its answer.
async fn report_and_move_a_charge(world: &World, user: &str) {
    let (now, buyer) = (world.now().await, format!("buyer-{}", unique()));
    settings::record_provider_keys(&world.jobs.db, false, true).await.unwrap();
    world.give(user, json!({ "days": 1 })).await;
    let (at, end) = (now.timestamp_millis(), (now + chrono::TimeDelta::days(1)).timestamp_millis());
    let from_a_store = [
        json!({
            "type": "RENEWAL", "app_user_id": buyer, "store": "PLAY_STORE", "product_id": "p", "transaction_id": buyer,
            "event_timestamp_ms": at, "purchased_at_ms": at, "expiration_at_ms": end,
        }),
        json!({ "type": "TRANSFER", "transferred_from": [buyer], "transferred_to": [user], "event_timestamp_ms": at }),
    ];
    let from_stripe = [
        (
            "invoice.paid",
            json!({ "id": format!("in_{buyer}"), "customer": user, "amount_paid": 1, "currency": "usd" }),
        ),
        ("charge.refunded", json!({ "id": buyer, "invoice": format!("in_{buyer}") })),
    ];
    let from_stripe = from_stripe.map(|(kind, object)| {
        (Connector::Stripe, json!({ "type": kind, "created": 1, "data": { "object": object } }))
    });
    for (connector, body) in from_a_store
        .map(|event| (Connector::RevenueCat, json!({ "event": event })))
        .into_iter()
        .chain(from_stripe)
    {
        webhook::receive(&world.jobs, &Default::default(), connector, body.to_string().as_bytes())
            .await
            .unwrap();
    }
    settings::record_provider_keys(&world.jobs.db, false, false).await.unwrap();
    world.drain().await;
    let round = world.queues.held().rounds.pop().unwrap();
    connector::take_report(&world.jobs, &round.undone("no key")).await.unwrap();
    world.post(&format!("/v1/deferrals/{}/cancel", round.deferrals[0].0), json!({})).await.ok();
    world.subscribe(user, &buyer, json!({ "paid_until": "2020-01-01", "renews": false })).await;
}

/// A function with one connection, warmed up after so many users were served and these tables were
/// filled. The other tables have been filled since.
async fn warm_function(served: usize, large: &[&str]) -> World {
    let world = World::converting(&[]).await;
    world.drain().await;
    for user in 0..served {
        run_bulk_work_for(&world, &format!("early{user}")).await;
    }
    let strangers = strangers();
    let is_large =
        |insert: &&str| large.iter().any(|table| insert.contains(&format!("perks.{table} ")));
    let (before, since): (Vec<_>, Vec<_>) = strangers.split(';').partition(is_large);
    world.execute(&before.join(";")).await;
    world.execute("VACUUM ANALYZE").await;

    let world = world.through(&world.url, 1);
    run_bulk_work_for(&world, "ann").await;
    world.execute(&since.join(";")).await;
    world
}

/// A connection's counts reach the server's statistics when it ends.
async fn report_statistics(world: &World) {
    let functions =
        "pg_stat_activity WHERE datname = current_database() AND application_name = 'perks'";
    world.execute(&format!("SELECT pg_terminate_backend(pid, 5000) FROM {functions}")).await;
}

/// The tables and indexes of which as many rows have been read as there are strangers.
async fn read_whole(world: &World) -> Vec<String> {
    report_statistics(world).await;
    assert!(world.count("SELECT sum(idx_tup_read) FROM pg_stat_user_indexes").await > 0);
    let read = "SELECT indexrelname::text FROM pg_stat_user_indexes WHERE idx_tup_read >= $1
                UNION ALL
                SELECT relname FROM pg_stat_user_tables WHERE seq_tup_read >= $1 AND schemaname = 'perks'";
    world.sql.query(read, &[&STRANGERS]).await.unwrap().iter().map(|row| row.get(0)).collect()
}

#[tokio::test]
async fn no_request_reads_a_table_whole_that_was_small_when_it_was_planned() {
    for (served, large) in
        [(8, &[][..]), (0, &["users"]), (0, &["users", "ledger"]), (0, &["users", "gifts"])]
    {
        let world = warm_function(served, large).await;
        run_requests_for(&world, "bob").await;
        assert_eq!(read_whole(&world).await, [""; 0], "{served} served, {large:?} large");
    }
}

#[tokio::test]
async fn no_import_or_campaign_reads_a_whole_table() {
    let world = warm_function(1, &[]).await;
    run_bulk_work_for(&world, "bob").await;
    assert_eq!(read_whole(&world).await, [""; 0]);
}

/// A join that read one side again for each row of the other would read millions of rows here.
#[tokio::test]
async fn an_audience_is_read_in_linear_time_before_its_users_are_analyzed() {
    const USERS: i64 = 3_000;
    let world = World::new().await;
    world.payers(USERS as usize).await;
    // Release 0.1.0 told those with a pooler to turn these off.
    for join in ["hashjoin", "mergejoin"] {
        world.execute(&format!("ALTER DATABASE {} SET enable_{join} = off", world.database)).await;
    }
    let ids = Vec::from_iter((1..=USERS).map(|n| format!("u{n}")));
    for ids in [&ids[..], &ids[..1_000]] {
        world.post("/v1/admin/lists", json!({ "name": "n", "user_ids": ids })).await.ok();
    }
    let bases = [
        json!({ "everyone": true }),
        json!({ "paid_within_days": 365 }),
        json!({ "list_id": "1" }),
    ];
    let filters = [json!({}), json!({ "paying": false }), json!({ "except_list_id": "2" })];
    let mut read_before = 0;
    for (base, filter) in bases.into_iter().cartesian_product(filters) {
        let (audience, function) = (merged(base, filter), world.through(&world.url, 1));
        let preview = json!({ "audience": audience, "reward": { "days": 1 } });
        function.post("/v1/admin/campaigns/preview", preview).await.ok();
        function.campaign(json!({ "audience": audience })).await;
        assert!(!function.produce().await.is_empty());
        report_statistics(&world).await;
        let read = "SELECT sum(seq_tup_read + coalesce(idx_tup_fetch, 0)) FROM pg_stat_user_tables";
        let read = world.count(read).await - read_before;
        assert!((USERS..30 * USERS).contains(&read), "{read} rows for {audience}");
        read_before += read;
    }
}

/// The scans in a plan, of tables that grow, that do not start from their index's first column.
fn unkeyed_scans(plan: &Value, first_columns: &HashMap<String, String>, found: &mut Vec<String>) {
    let (table, index) =
        (plan["Relation Name"].as_str().unwrap_or_default(), plan["Index Name"].as_str());
    if let Some((index, column)) = index.and_then(|index| first_columns.get_key_value(index)) {
        // A plan spells out a function that an index is on.
        let column = if column.contains('(') { "COALESCE.*" } else { column };
        let is_keyed = regex::Regex::new(&format!(r"\({column} [=<>]")).unwrap();
        if !is_keyed.is_match(plan["Index Cond"].as_str().unwrap_or_default()) {
            found.push(index.clone());
        }
    } else if plan["Node Type"] == "Seq Scan" && strangers().contains(&format!("perks.{table} ")) {
        found.push(table.into());
    }
    for child in plan["Plans"].as_array().into_iter().flatten() {
        unkeyed_scans(child, first_columns, found);
    }
}

/// Each unkeyed scan in the plans that a warm function would keep for these statements.
async fn explain(world: &World, statements: &[String]) -> BTreeSet<String> {
    let sql = connect(&world.url).await;
    sql.batch_execute(perks_core::db::BEGIN_KEYED).await.unwrap();
    let indexes = "SELECT indexrelid::regclass::text, indrelid::regclass::text, pg_get_indexdef(indexrelid, 1, true) FROM pg_index";
    let first_columns = sql
        .query(indexes, &[])
        .await
        .unwrap()
        .into_iter()
        .filter(|row| strangers().contains(&format!("{} ", row.get::<_, &str>(1))))
        .map(|row| (row.get::<_, &str>(0).replace("perks.", ""), row.get(2)))
        .collect();
    let mut unkeyed = BTreeSet::new();
    for (number, statement) in statements.iter().enumerate() {
        let nulls = vec!["NULL"; sql.prepare(statement).await.unwrap().params().len()].join(", ");
        let arguments = if nulls.is_empty() { nulls } else { format!("({nulls})") };
        sql.batch_execute(&format!("PREPARE keyed{number} AS {statement}")).await.unwrap();
        let plan = sql
            .query_one(&format!("EXPLAIN (FORMAT JSON) EXECUTE keyed{number} {arguments}"), &[])
            .await;
        let mut found = Vec::new();
        unkeyed_scans(&plan.unwrap().get::<_, Value>(0)[0]["Plan"], &first_columns, &mut found);
        unkeyed.extend(
            found.into_iter().map(|scan| {
                format!("{scan} in {}", statement.split_whitespace().take(22).join(" "))
            }),
        );
    }
    unkeyed
}

#[tokio::test]
async fn every_keyed_statement_uses_its_key_on_empty_stale_and_fresh_statistics() {
    let world = World::converting(&[]).await;
    world.drain().await;
    let proxy = Proxy::to(&world.database).await;
    let statements =
        proxy.statements_of(run_bulk_work_for(&world.through(&proxy.url, 1), "ann")).await;
    let is_keyed = |statement: &String| {
        !statement.contains("FROM targets")
            && !statement.contains("CURSOR")
            && !statement.contains("pg_catalog")
    };
    let statements: Vec<_> = statements.into_iter().filter(is_keyed).collect();
    assert!(statements.len() > 60);

    let empty = World::new().await;
    let points_campaign = async {
        empty.payers(5_000).await;
        empty.campaign(json!({ "reward": { "points": 1 } })).await;
        empty.drain().await;
        empty.execute("VACUUM ANALYZE").await;
    };
    let mut unkeyed = vec![("never analyzed", explain(&empty, &statements).await)];
    empty.execute("VACUUM ANALYZE").await;
    unkeyed.push(("analyzed while empty", explain(&empty, &statements).await));
    points_campaign.await;
    unkeyed.push(("after a points campaign", explain(&empty, &statements).await));
    empty.execute(&strangers()).await;
    unkeyed.push(("stale", explain(&empty, &statements).await));
    empty.execute("VACUUM ANALYZE").await;
    unkeyed.push(("fresh", explain(&empty, &statements).await));
    unkeyed.retain(|(_, scans)| !scans.is_empty());
    assert!(unkeyed.is_empty(), "{unkeyed:#?}");
}
