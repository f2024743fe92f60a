//! What a campaign would do if it ran now.

use chrono::{DateTime, Utc};
use postgres_from_row::FromRow;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::audience::{AS_MEMBERS, Due};
use super::{Audience, Base, CampaignIn, Similar, Start, similar};
use crate::clock::Clock;
use crate::coupon::given;
use crate::db::{ALLOW_NESTED_LOOPS, NO_NESTED_LOOPS, Session, Sql, sql};
use crate::free_time::{Access, Charge, Tier};
use crate::gift::Reward;
use crate::ids::UserKey;
use crate::long_read::{self, InPieces, KeyRanges, USERS_PER_RANGE};
use crate::subscription::ChargeCounts;
use crate::values::{HoldoutPercent, UserId};
use crate::{Db, Result, page, statistics};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PreviewIn {
    pub audience: Audience,
    pub reward: Reward,
    /// The time that `birthday` and `paid_within_days` are read for; now unless given.
    #[schema(value_type = Option<String>)]
    pub scheduled_at: Option<Start>,
    pub holdout_percent: Option<HoldoutPercent>,
}

impl From<CampaignIn> for PreviewIn {
    fn from(
        CampaignIn { audience, reward, scheduled_at, holdout_percent, .. }: CampaignIn,
    ) -> Self {
        Self { audience, reward, scheduled_at: Some(scheduled_at), holdout_percent }
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Preview {
    /// Everyone in the audience, the unknown and the closed included.
    pub targets: i64,
    /// Ids that Perks does not know. They would fail.
    pub unknown: i64,
    /// They would be skipped.
    pub closed: i64,
    /// Covered by a paid period, a subscription that renews, or an organization.
    pub paying_now: i64,
    /// With a holdout: about this many would be held out, and get nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_out: Option<i64>,
    /// With a holdout: a difference this large in the share who pay would show four times in five, whatever that
    /// share is. 0.02 is two percentage points.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detectable_effect: Option<f64>,
    /// Campaigns of the last 30 days, or still to come, with this audience and this reward.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub similar_campaigns: Vec<Similar>,
    /// Present, and true, if the reward is points that have no expiry.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub points_never_expire: bool,
    /// The reward, times those who would get it: so many days, months, points or codes in all.
    pub total: i64,
    /// All zero unless the reward is free time.
    #[serde(flatten)]
    pub charges: ChargeCounts,
    pub sample: Vec<Sample>,
    /// Only when it is read in pieces, and more remain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

impl Preview {
    /// How many rewards the budget should cover so that the campaign does not pause. Closed and unknown users count,
    /// because the reservation includes them. The holdout is random, so it is taken to be four standard deviations
    /// smaller than expected: 60 users where 100 are expected.
    pub fn safe_count(&self) -> i64 {
        let held_out = self.held_out.unwrap_or(0);
        self.targets - (held_out - 4 * held_out.isqrt()).max(0)
    }

    /// Those who would get the reward.
    pub fn recipients(&self) -> i64 {
        self.targets - self.unknown - self.closed - self.held_out.unwrap_or(0)
    }
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Sample {
    pub user_id: UserId,
    pub before: Option<DateTime<Utc>>,
    pub after: Option<DateTime<Utc>>,
}

/// The members who have one kind of access.
#[derive(FromRow, Serialize, Deserialize)]
struct Group {
    unknown: bool,
    closed: bool,
    paying: bool,
    has_free_time: bool,
    #[from_row(flatten)]
    charge: Charge,
    members: i64,
    first_key: Option<UserKey>,
    last_key: Option<UserKey>,
}

/// What a preview has counted so far.
#[derive(Default, Serialize, Deserialize)]
struct Progress {
    users: KeyRanges,
    /// A list is read in the order of its ids, since those that are unknown have no key.
    listed_through: String,
    groups: Vec<Group>,
}

impl Progress {
    /// Counts the next piece of the audience, and returns whether that was the last.
    async fn count_on(&mut self, tx: &mut Session, audience: &Audience, due: Due) -> Result<bool> {
        let (mut members, mut keys) = (audience.members(tx, due), None);
        let is_last = match &audience.base {
            Base::Everyone | Base::Paid { .. } => {
                keys =
                    Some(self.users.next(USERS_PER_RANGE, long_read::highest_user_key(tx).await?));
                tx.defer(Sql::script(NO_NESTED_LOOPS));
                self.users.is_finished()
            }
            Base::List(list_id) => {
                let piece =
                    || sql!(LIST_PIECE, *list_id, self.listed_through.clone(), USERS_PER_RANGE);
                members = audience.narrowed(tx, piece().inside(AS_MEMBERS), due);
                let end =
                    piece().inside("SELECT max(user_id) FROM ({}) AS ids HAVING count(*) = $3");
                let end = tx.query(end).await?.optional_value()?;
                self.listed_through = end.unwrap_or_default();
                self.listed_through.is_empty()
            }
            // The host's own query cannot be split without running it again for each piece.
            Base::View(_) => true,
        };
        self.add(tx.query(count(members, keys)).await?.all()?);
        tx.defer(Sql::script(ALLOW_NESTED_LOOPS));
        Ok(is_last)
    }

    fn add(&mut self, groups: Vec<Group>) {
        let kind = |group: &Group| {
            (group.unknown, group.closed, group.paying, group.has_free_time, group.charge)
        };
        for new in groups {
            match self.groups.iter_mut().find(|group| kind(group) == kind(&new)) {
                Some(group) => {
                    group.members = group.members.saturating_add(new.members);
                    group.last_key = new.last_key;
                }
                None => self.groups.push(new),
            }
        }
    }

    fn members(&self, is_counted: fn(&Group) -> bool) -> i64 {
        let counted = self.groups.iter().filter(|group| is_counted(group));
        counted.map(|group| group.members).fold(0, i64::saturating_add)
    }
}

const LIST_PIECE: &str = "SELECT user_id FROM perks.list_members
    WHERE list_id = $1 AND user_id > $2 ORDER BY user_id LIMIT $3";

/// Counts the members, or only those whose keys are in a range.
fn count(mut members: Sql, keys: Option<(i64, i64)>) -> Sql {
    let filter = keys.map_or("true".into(), |(first, last)| {
        format!("key BETWEEN {} AND {}", members.bind(first), members.bind(last))
    });
    members.inside(&include_str!("preview.sql").replace("{keys}", &filter))
}

#[derive(FromRow)]
struct Sampled {
    id: UserId,
    #[from_row(flatten)]
    access: Access,
}

pub async fn preview(db: &Db, input: PreviewIn, pieces: &InPieces) -> Result<Preview> {
    let (mut so_far, mut allowance): (Progress, _) = pieces.resume()?;
    let mut tx = db.begin_in_ranges();
    let clock: Clock = tx.query(Clock::read()).await?.one()?;
    let due =
        Due { at: input.scheduled_at.unwrap_or(Start::Now).resolve(&clock)?, zone: clock.zone() };
    let audience = input.audience.checked(&mut tx, due).await?;
    if let Some(batch) = input.reward.batch() {
        given::check_can_give(&mut tx, batch, due.at).await?;
    }
    let next_cursor = loop {
        if so_far.count_on(&mut tx, &audience, due).await? {
            break None;
        } else if allowance.is_used_up() {
            break Some(page::cursor(&so_far));
        }
    };

    let open = so_far.groups.iter().filter(|group| !group.closed);
    let keys: Vec<_> = open.flat_map(|group| [group.first_key, group.last_key]).collect();
    let sampled = sql!("SELECT * FROM perks.accounts WHERE key = ANY($1) ORDER BY id", keys);
    let sample = tx.query(sampled).await?.all()?.into_iter().map(|Sampled { id, mut access }| {
        let before = access.until(clock.now);
        // A user who would be refused is shown unchanged.
        input.reward.extend(&mut access, Tier::Gift, &clock).ok();
        Sample { user_id: id, before, after: access.until(clock.now) }
    });
    let reached = so_far.members(|group| !group.unknown && !group.closed);
    let held_out = input.holdout_percent.map(|percent| reached.saturating_mul(percent.get()) / 100);
    let recipients = reached - held_out.unwrap_or(0);
    let similar_campaigns = match next_cursor {
        None => similar::find(&mut tx, &audience, input.reward, clock.now).await?,
        Some(_) => Vec::new(),
    };
    let given_time = so_far.groups.iter().filter(|group| !group.closed && input.reward.is_time());
    Ok(Preview {
        targets: so_far.members(|_| true),
        unknown: so_far.members(|group| group.unknown),
        closed: so_far.members(|group| group.closed),
        paying_now: so_far.members(|group| group.paying && !group.closed),
        held_out,
        detectable_effect: held_out
            .and_then(|held_out| statistics::detectable_difference(recipients, held_out)),
        similar_campaigns,
        points_never_expire: input.reward.never_expires(&clock.settings),
        total: recipients.saturating_mul(input.reward.size()),
        charges: ChargeCounts::of(
            given_time.map(|group| (group.charge, group.members)),
            &clock.settings,
        ),
        sample: sample.collect(),
        next_cursor,
    })
}
