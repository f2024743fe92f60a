//! The support desk of a fault run: each day it tries to give more than its key's limit allows.

use futures_util::future::join_all;
use perks_tests::world::{World, unique};
use serde_json::json;

use super::chaos::Chaos;
use super::mirror::Mirror;

const CUSTOMERS: usize = 5;
const GIFT: usize = 7;
const GIFTS_A_DAY: usize = 3;

pub struct SupportDesk<'a> {
    chaos: &'a Chaos,
    support: World,
    /// What each customer was acknowledged to get.
    points: [usize; CUSTOMERS],
}

impl<'a> SupportDesk<'a> {
    pub async fn new(chaos: &'a Chaos) -> Self {
        let support = chaos
            .world
            .with_limits("support", json!({ "points_per_day": GIFT * GIFTS_A_DAY }))
            .await;
        for customer in 0..CUSTOMERS {
            chaos.world.user(&format!("customer{customer}"), json!({})).await;
        }
        Self { chaos, support, points: [0; CUSTOMERS] }
    }

    /// A gift that is cut off and sent again must use the limit once.
    pub async fn work_a_day(&mut self) {
        let give = async |customer| {
            let (path, key) =
                (format!("/v1/admin/users/customer{customer}/gifts"), unique().to_string());
            let gift = json!({ "reward": { "points": GIFT }, "reason": "sorry" });
            let answer = self
                .chaos
                .persist(async || self.support.post_once(&path, &key, gift.clone()).await)
                .await;
            assert!(answer.status < 300 || answer.body["code"] == "over_limit", "{answer:?}");
            (answer.status < 300).then_some(customer)
        };
        let given = Vec::from_iter(join_all((0..CUSTOMERS).map(give)).await.into_iter().flatten());
        assert_eq!(given.len(), GIFTS_A_DAY);
        given.into_iter().for_each(|customer| self.points[customer] += GIFT);
    }

    pub fn assert_all_is_as_acknowledged(&self, mirror: &Mirror) {
        let held = |customer| {
            mirror.users.get(&format!("customer{customer}")).map_or(0, |held| held.points as usize)
        };
        assert_eq!(std::array::from_fn(held), self.points);
    }
}
