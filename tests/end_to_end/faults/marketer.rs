//! The marketer of a fault run: a daily campaign and an offer that both run out of budget, and a code a day.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use perks_tests::world::{merged, plan, text};
use rand::RngExt;
use serde_json::{Value, json};

use super::chaos::Chaos;
use super::mirror::Mirror;

const READERS: usize = 40;
const INVITERS: usize = 12;
const POINTS: usize = 10;

pub struct Marketer<'a> {
    chaos: &'a Chaos,
    days: usize,
    points_campaign: String,
    code_campaign: String,
    /// The users and references of the claims that were acknowledged.
    claims: BTreeSet<(String, String)>,
}

impl<'a> Marketer<'a> {
    /// The campaign's budget holds a run on about half of the days, and the offer's two claims a day.
    pub async fn new(chaos: &'a Chaos, days: usize) -> Self {
        let create = async |kind: &str, body: Value| {
            chaos.post(&format!("/v1/admin/{kind}"), body).await.ok()["id"].take()
        };
        let readers = Vec::from_iter((0..READERS).map(|n| format!("reader{n}")));
        let rows = Vec::from_iter(readers.iter().map(|user| json!({ "user_id": user })));
        chaos.post("/v1/admin/imports/users", json!({ "rows": rows })).await.ok();
        let list = create("lists", json!({ "name": "Readers", "user_ids": readers })).await;
        let batch = create(
            "coupon-batches",
            json!({ "name": "Own codes", "reward": { "days": 1 }, "count": 0 }),
        )
        .await;
        let offer = json!({ "key": "invited", "title": "t", "reward": { "points": POINTS }, "per_user_limit": days, "budget": 2 * days * POINTS });
        create("offers", offer).await;
        let daily = async |changes| {
            let daily = json!({ "audience": { "list_id": list }, "scheduled_at": "2027-01-02 00:10", "repeat": { "every": "day" } });
            format!(
                "/v1/admin/campaigns/{}",
                text(&create("campaigns", plan(merged(daily, changes))).await)
            )
        };
        let points = json!({ "reward": { "points": POINTS }, "holdout_percent": 25, "budget": days / 2 * READERS * POINTS });
        let codes = json!({ "reward": { "code_from_batch": batch }, "repeat": { "every": "day", "once_per_user_days": 2 } });
        Self {
            chaos,
            days,
            points_campaign: daily(points).await,
            code_campaign: daily(codes).await,
            claims: BTreeSet::new(),
        }
    }

    pub async fn work_a_day(&mut self, day: usize) {
        let claim = async |_| {
            let (user, friend) = (
                self.chaos.random.borrow_mut().random_range(0..INVITERS),
                format!("friend{}", day / 2),
            );
            let answer = self
                .chaos
                .post(
                    &format!("/v1/users/inviter{user}/offers/invited/claim"),
                    json!({ "reference": friend }),
                )
                .await;
            assert!(answer.status == 200 || answer.body["code"] == "budget_spent", "{answer:?}");
            (answer.status == 200).then(|| (format!("inviter{user}"), friend))
        };
        let acknowledged = join_all((0..6).map(claim)).await;
        self.claims.extend(acknowledged.into_iter().flatten());
    }

    pub async fn assert_all_is_as_acknowledged(&self, mirror: &Mirror) {
        let world = &self.chaos.world;
        let points_of = |user: &str| mirror.users.get(user).map_or(0, |held| held.points as usize);
        assert_eq!(self.claims.len(), 2 * self.days);
        for user in (0..INVITERS).map(|n| format!("inviter{n}")) {
            assert_eq!(
                points_of(&user),
                POINTS * self.claims.iter().filter(|claim| claim.0 == user).count(),
                "{user}"
            );
        }

        let campaign = world.get(&self.points_campaign).await.ok();
        let number = |name: &str| campaign[name].as_u64().unwrap() as usize;
        assert_eq!(
            [number("runs"), world.runs(&self.code_campaign).await.len()],
            [self.days - 1; 2]
        );
        let (points, granted_runs) = (
            Vec::from_iter((0..READERS).map(|n| points_of(&format!("reader{n}")))),
            number("runs") - number("paused_runs"),
        );
        assert_eq!(BTreeSet::from_iter(points.iter().copied()), [0, granted_runs * POINTS].into());
        assert_eq!(points.iter().sum::<usize>(), number("given"));
        assert_eq!(number("budget") / (number("given") / granted_runs), granted_runs);

        let codes = Vec::from_iter(mirror.users.values().flat_map(|held| &held.codes));
        assert_eq!(
            world.get(&self.code_campaign).await.ok()["given"],
            BTreeSet::from_iter(&codes).len()
        );
        assert!((READERS * (self.days - 1) / 3..=READERS * self.days / 2).contains(&codes.len()));
    }
}
