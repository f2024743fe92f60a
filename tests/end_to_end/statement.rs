//! The statement for a period, and the points outstanding beside it.

use std::collections::BTreeMap;

use chrono::TimeDelta;
use perks_tests::console::{Session, assert_says};
use perks_tests::old_ledger::row;
use perks_tests::player::{Player, Step, step};
use perks_tests::process::Dev;
use perks_tests::world::{World, includes, seoul, text};
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};

const FIGURES: [&str; 7] =
    ["opening", "earned", "refunded", "spent", "expired", "taken_back", "closing"];

fn figures(line: &Value) -> [i64; 7] {
    FIGURES.map(|name| line[name].as_i64().unwrap())
}

fn by_source(statement: &Value) -> Vec<(String, [i64; 7])> {
    statement["by_source"]
        .as_array()
        .unwrap()
        .iter()
        .map(|line| (text(&line["source"]), figures(line)))
        .collect()
}

#[tokio::test]
async fn january_is_the_same_before_and_after_the_sweep_and_whatever_happens_later() {
    let world = World::new().await;
    world.earn(1_000, Some("2027-02-01")).await;
    world.earn(500, None).await;
    world.spend(300, "o").await.ok();
    world.refund(Some(100), "o").await.ok();
    assert_eq!(
        figures(&world.statement("2027-01-01", "2027-01-31").await),
        [0, 1_500, 100, 300, 0, 0, 1_300]
    );

    world.set_time("2027-02-01").await;
    let january = world.statement("2027-01-01", "2027-01-31").await;
    assert_eq!(figures(&january), [0, 1_500, 100, 300, 800, 0, 500]);
    world.daily_run("2027-02-01").await;
    world.refund(None, "o").await.ok();
    world.erase("ann").await.ok();
    for day in ["2027-02-02", "2027-02-03"] {
        assert_eq!(world.statement("2027-01-01", "2027-01-31").await, january);
        assert_eq!(
            figures(&world.statement("2027-02-01", "2027-02-28").await),
            [500, 0, 200, 0, 200, 500, 0]
        );
        world.daily_run(day).await;
    }
    world
        .get("/v1/admin/points/statement?from=2027-02-01&through=2027-01-31")
        .await
        .invalid("through");
}

/// A user with points from every source, of which the campaign's are spent first and the coupon's expire.
async fn every_source() -> World {
    let world = World::converting(&[row("u0", 0, 70), row("u0", 1, -30)]).await;
    world.activate(json!({})).await.ok();
    let payment = json!({ "user_id": "ann", "paid_at": "2026-06-01", "status": "PAID" });
    world.put("/v1/payments/p", payment).await.ok();
    world
        .campaign(json!({ "title": "Welcome", "reward": { "points": 300, "expires_in_days": 5 } }))
        .await;
    world.drain().await;
    let code =
        world.codes(json!({ "reward": { "points": 50, "expires_in_days": 9 } })).await.remove(0);
    world.redeem("ann", &code).await.ok();
    world.points("earn", json!({ "amount": 1_000, "order_id": "e" })).await.ok();
    world.adjust(8).await;
    world.spend(310, "s").await.ok();
    world.refund(Some(4), "s").await.ok();
    world.adjust(-2).await;
    world.points("clawback", json!({ "order_id": "e", "amount": 100 })).await.ok();
    world.set_time("2027-02-01").await;
    world
}

#[tokio::test]
async fn points_are_spent_and_expire_under_the_source_of_their_lot_even_one_that_names_none() {
    let world = every_source().await;
    let expected = [
        ("orders", [0, 1_000, 0, 0, 0, 100, 900]),
        ("coupons", [0, 50, 4, 10, 42, 0, 2]),
        ("old_ledger", [40, 0, 0, 0, 0, 0, 40]),
        ("staff", [0, 8, 0, 0, 0, 2, 6]),
        ("campaign:1", [0, 300, 0, 300, 0, 0, 0]),
    ];
    for _ in 0..2 {
        assert_eq!(
            by_source(&world.statement("2027-01-01", "2027-01-31").await),
            expected.map(|(source, line)| (source.into(), line))
        );
        world.daily_run("2027-02-01").await;
        world
            .execute("UPDATE perks.lots SET source = NULL; UPDATE perks.books SET time_zone = NULL")
            .await;
    }
    let own = world.send(world.as_user("ann", "GET", "/v1/me/points/ledger"), "").await.ok();
    let oldest = own["data"].as_array().unwrap().last().unwrap();
    assert!(
        includes(oldest, &json!({ "source": "campaign", "title": "Welcome" }))
            && !own.to_string().contains("Chuseok")
    );
}

#[tokio::test]
async fn an_auditor_rebuilds_it_from_the_ledgers_export_and_staff_get_it_everywhere() {
    let world = every_source().await;
    world.sweep().await;
    let dev = Dev::start(&["--database-url", &world.url]);
    let mut rebuilt = BTreeMap::<String, i64>::new();
    for row in csv::Reader::from_reader(dev.run(&["export", "ledger"]).as_bytes()).deserialize() {
        let row: BTreeMap<String, String> = row.unwrap();
        let lots: Vec<Value> = serde_json::from_str(&row["lots"]).unwrap();
        let is_of_an_order =
            ["USE", "REFUND"].contains(&&*row["kind"]) && !row["order_id"].is_empty();
        if !lots.is_empty() && (is_of_an_order || row["kind"] == "EXPIRED") {
            lots.iter().for_each(|lot| {
                *rebuilt.entry(text(&lot["source"])).or_default() +=
                    lot["amount"].as_i64().unwrap();
            });
        } else {
            *rebuilt.entry(row["source"].clone()).or_default() +=
                row["amount"].parse::<i64>().unwrap();
        }
    }
    let statement = dev.run(&["statement", "--json"]).parse().unwrap();
    assert_eq!(
        rebuilt,
        by_source(&statement).into_iter().map(|(source, line)| (source, line[6])).collect()
    );

    assert!(dev.run(&["statement", "--from", "2027-01-01"]).contains("Campaign 1: Chuseok"));
    let exported =
        dev.run(&["export", "statement", "--from", "2027-01-01", "--through", "2027-01-31"]);
    assert!(
        exported.contains("total,2027-01-01 to 2027-01-31,Asia/Seoul,40,1358,4,310,42,102,948,0"),
        "{exported}"
    );
    assert_eq!(
        dev.run(&["export", "log", "--through", "2027-01-31"]).matches("points.adjust").count(),
        2
    );
    let viewer = Session::of(&world.with_role("viewer").await).await;
    assert_says(
        &viewer.page("/console/statement").await,
        &["/console/statement/figures?from=2026-03-01"],
    );
    assert_says(
        &viewer.page("/console/statement/figures?from=2027-01-01").await,
        &["<dt>Closing</dt><dd>948</dd>", "<svg", "what=statement"],
    );
    for what in ["statement", "log"] {
        assert!(
            viewer
                .page(&format!("/console/download/file?what={what}&number=1&format=xlsx"))
                .await
                .starts_with("PK")
        );
    }
}

#[tokio::test]
async fn calling_a_migration_off_takes_its_rows_out_of_the_totals() {
    let world = World::new().await;
    world.earn(5, None).await;
    world.step("begin", json!({})).await.ok();
    world.import(&[row("bob", 0, 70)]).await.ok();
    world.daily_run("2027-01-01").await;
    assert_eq!(world.statement("2027-01-01", "2027-01-31").await["closing"], 75);
    world.step("abort", json!({})).await.ok();
    assert_eq!(world.statement("2027-01-01", "2027-01-31").await["closing"], 5);
}

#[tokio::test]
async fn any_periods_closing_is_the_next_opening_and_the_models_balances_at_that_instant() {
    let world = World::new().await;
    let mut random = TestRunner::new(Config { rng_seed: RngSeed::Fixed(16), ..Config::default() });
    world.set_time("2027-01-20").await;
    let mut players = ["a", "b", "c"].map(|user| Player::new(user.into(), seoul("2027-01-20")));
    let total = |players: &[Player], of: fn(&Player) -> i64| {
        players.iter().flat_map(Player::with_guest).map(of).sum::<i64>()
    };
    // Each noon and midnight, with what the models had then.
    let mut known = Vec::new();
    for player in &players {
        world.user(&player.user, json!({})).await;
    }
    for day in 0..24 {
        // Some days pass with no write and no sweep.
        for _ in 0..if day % 8 < 5 { 45 } else { 0 } {
            match (0..players.len(), step()).new_tree(&mut random).unwrap().current() {
                (_, Step::Sweep | Step::Wait(_)) => {}
                (which, step) => {
                    players[which]
                        .play(step, &async |path, key, body| {
                            world.post_once(&path, &key, body).await
                        })
                        .await;
                }
            }
        }
        if day % 5 == 4 {
            world.deliver([perks_core::job::Hint::Daily]).await;
            world.drain().await;
        }
        known.push((
            players[0].in_days(0) + TimeDelta::hours(12),
            total(&players, |player| player.model.net()),
        ));
        let pending = total(&players, |player| player.model.pending());
        players.iter_mut().for_each(Player::begin_next_day);
        known.push((players[0].in_days(0), total(&players, |player| player.model.closing)));
        world.set_instant(players[0].in_days(0)).await;

        let today = (players[0].in_days(-1) + TimeDelta::hours(9)).date_naive().to_string();
        let statement = world.statement(&today, &today).await;
        assert_eq!(
            [&statement["closing"], &statement["pending"]],
            [known[known.len() - 1].1, pending],
            "{today}"
        );
        let outstanding = world.get("/v1/admin/points/outstanding").await.ok();
        assert_eq!(outstanding["debt"], total(&players, |player| player.model.debt));
        assert_eq!(
            outstanding["total"],
            total(&players, |player| player.model.balance() + player.model.on_hold())
        );
        let afresh = hex::encode(r#"[{"through":0},{}]"#);
        assert_eq!(
            world.get(&format!("/v1/admin/points/outstanding?cursor={afresh}")).await.ok(),
            outstanding
        );
    }
    for _ in 0..60 {
        let (first, length) =
            (0..known.len() - 1, 1..30_usize).new_tree(&mut random).unwrap().current();
        let [(from, opening), (end, closing)] =
            [first, (first + length).min(known.len() - 1)].map(|position| known[position]);
        let statement = world.statement(&text(&json!(from)), &text(&json!(end))).await;
        let [opened, earned, refunded, spent, expired, taken_back, closed] = figures(&statement);
        assert_eq!(
            [opened, closed, opened + earned + refunded - spent - expired - taken_back],
            [opening, closing, closing],
            "{from} {end}"
        );
        assert_eq!(by_source(&statement).iter().map(|(_, line)| line[6]).sum::<i64>(), closing);
        assert_eq!(statement["by_month"].as_array().unwrap().last().unwrap()["closing"], closing);
    }
    world.audit().await;
}

#[tokio::test]
async fn the_ledger_names_who_gave_points_and_who_revoked_them() {
    let world = World::new().await;
    world.user("ann", json!({})).await;
    let gift = world.give("ann", json!({ "points": 5 })).await;
    world.with_role("operator").await.revoke_gift(&gift).await;
    let entries = world.all("/v1/admin/points/ledger", 9).await;
    assert_eq!(entries[0]["actor"], "owner");
    assert!(text(&entries[1]["actor"]).starts_with("operator"));
}
