//! The operator of a fault run, and their own account of what they were told had been done.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use perks_tests::world::{plan, text, unique};
use rand::RngExt;
use serde_json::{Value, json};

use super::chaos::Chaos;
use super::mirror::Mirror;

/// Nobody plays these users' wallets, so a campaign of points can race with anything.
pub const BYSTANDERS: usize = 50;
const CROWD: usize = 8;
const CAP: usize = 5;

pub struct Operator<'a> {
    chaos: &'a Chaos,
    players: usize,
    bystanders: Vec<String>,
    list: Value,
    /// What was acknowledged and still stands.
    days_for_all: i64,
    bystander_points: i64,
    redeemers: Vec<String>,
}

impl<'a> Operator<'a> {
    pub async fn new(chaos: &'a Chaos, players: usize) -> Self {
        let bystanders: Vec<_> = (1..=BYSTANDERS).map(|n| format!("u{}", players + n)).collect();
        let list = json!({ "name": "Bystanders", "user_ids": bystanders });
        let list = chaos.post("/v1/admin/lists", list).await.ok()["id"].clone();
        Self {
            chaos,
            players,
            bystanders,
            list,
            days_for_all: 0,
            bystander_points: 0,
            redeemers: Vec::new(),
        }
    }

    /// A campaign for everyone, one of points, a batch that a crowd redeems, and sometimes their undoing.
    pub async fn work_a_day(&mut self) {
        let days = self.create("campaigns", plan(json!({ "reward": { "days": 1 } }))).await;
        let points = json!({ "audience": { "list_id": self.list }, "reward": { "points": 10 } });
        let points = self.create("campaigns", plan(points)).await;
        let code = format!("CODE{:08}", unique());
        let shared = json!({
            "name": "Fair", "reward": { "days": 1 }, "code": code, "max_redemptions": CAP,
            "allow_subscribers": true,
        });
        let batch = self.create("coupon-batches", shared).await;
        let redeemers = self.redeem_in_a_crowd(&code).await;
        self.chaos.post("/v1/admin/points/sweep", json!({})).await.ok();
        self.erase_somebody().await;

        if self.lets_stand(&days, json!({ "reason": "a mistake" })).await {
            self.days_for_all += 1;
        }
        if self.lets_stand(&points, json!({ "reason": "a mistake" })).await {
            self.bystander_points += 10;
        }
        if self.lets_stand(&batch, json!({ "scope": "all", "reason": "leaked" })).await {
            self.redeemers.extend(redeemers);
        }
    }

    async fn erase_somebody(&self) {
        let (user, chaos) = (format!("leaver{}", unique()), self.chaos);
        chaos
            .post(&format!("/v1/users/{user}/points/earn"), json!({ "amount": 9, "reason": user }))
            .await
            .ok();
        chaos
            .post(
                &format!("/v1/users/{user}/points/hold"),
                json!({ "amount": 4, "order_id": user }),
            )
            .await
            .ok();
        assert!(
            [200, 404]
                .contains(&chaos.persist(async || chaos.world.erase(&user).await).await.status)
        );
    }

    /// Returns its path.
    async fn create(&self, kind: &str, body: Value) -> String {
        let path = format!("/v1/admin/{kind}");
        format!("{path}/{}", text(&self.chaos.post(&path, body).await.ok()["id"]))
    }

    async fn redeem_in_a_crowd(&self, code: &str) -> BTreeSet<String> {
        let attempt = async |_| {
            let user =
                format!("u{}", self.chaos.random.borrow_mut().random_range(1..=self.players));
            let path = format!("/v1/users/{user}/coupons/redeem");
            let answer = self.chaos.post(&path, json!({ "code": code })).await;
            assert!([200, 409, 429].contains(&answer.status), "{answer:?}");
            (answer.status == 200).then_some(user)
        };
        let redeemers =
            BTreeSet::from_iter(join_all((0..CROWD).map(attempt)).await.into_iter().flatten());
        assert!(redeemers.len() <= CAP);
        redeemers
    }

    async fn lets_stand(&self, path: &str, revocation: Value) -> bool {
        let stands = self.chaos.random.borrow_mut().random_bool(0.6);
        if !stands {
            self.chaos.post(&format!("{path}/revoke"), revocation).await.ok();
        }
        stands
    }

    pub async fn assert_all_is_as_acknowledged(&self, mirror: &Mirror) {
        let named = "SELECT FROM perks.users WHERE id ~ 'leaver' UNION ALL SELECT FROM perks.ledger WHERE reason ~ 'leaver'
                     UNION ALL SELECT FROM perks.events WHERE items ~ 'leaver'";
        assert!(self.chaos.sql(named).await.is_empty());
        assert!(!self.redeemers.is_empty());
        for user in &self.bystanders {
            assert_eq!(self.chaos.world.wallet(user).await, (self.bystander_points, 0), "{user}");
            assert_eq!(mirror.users[user].points, self.bystander_points, "{user}");
        }
        for row in self
            .chaos
            .sql("SELECT id, free_micros / 86400000000 FROM perks.users WHERE id LIKE 'u%'")
            .await
        {
            let (user, days): (&str, i64) = (row.get(0), row.get(1));
            let coupons = self.redeemers.iter().filter(|redeemer| *redeemer == user).count();
            assert_eq!(
                [days, mirror.users[user].free_days()],
                [self.days_for_all + coupons as i64; 2],
                "{user}"
            );
        }
    }
}
