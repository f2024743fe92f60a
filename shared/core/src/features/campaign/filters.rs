//! The filters that narrow an audience. Each is one SQL condition, which both selects users and explains their absence.

use chrono::NaiveDate;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::birthday::Birthday;
use crate::db::{NO_NESTED_LOOPS, Session, Sql};
use crate::ids::ListId;
use crate::message::Message;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Filters {
    pub paying: Option<bool>,
    pub except_list_id: Option<ListId>,
    pub birthday: Option<BirthdayFilter>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum BirthdayFilter {
    Today,
    ThisMonth,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[derive(Serialize, Deserialize, ToSchema, strum::Display, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum WhyNot {
    #[strum(to_string = "the user matches, but the campaign has not frozen its audience")]
    NotFrozen,
    #[strum(to_string = "the user matches now, but did not when the audience was frozen")]
    MatchedTooLate,
    #[strum(to_string = "Perks does not know this user")]
    UnknownUser,
    #[strum(to_string = "the user is closed")]
    IsClosed,
    #[strum(to_string = "the user has no payment in the window")]
    NoPaymentInWindow,
    #[strum(to_string = "the user's payments in the window were refunded, cancelled or tests")]
    NoPaidPayment,
    #[strum(to_string = "the user paid less than the minimum total in the window")]
    BelowMinTotal,
    #[strum(to_string = "the user is not on the list")]
    NotOnList,
    #[strum(to_string = "the user is not in the view")]
    NotInView,
    #[strum(to_string = "the user is paying, and the campaign is for those who are not")]
    IsPaying,
    #[strum(to_string = "the user is not paying, and the campaign is for those who are")]
    NotPaying,
    #[strum(to_string = "the user is on the list of those to leave out")]
    OnExceptList,
    #[strum(to_string = "Perks does not know the user's birthday")]
    NoBirthday,
    #[strum(to_string = "the user's birthday is not on the campaign's day, or in its month")]
    NotTheirBirthday,
    #[strum(to_string = "another run reached the user too recently")]
    ReachedRecently,
}

impl From<WhyNot> for Message {
    fn from(reason: WhyNot) -> Self {
        Self::of_variant(&reason)
    }
}

impl Filters {
    /// What a user must meet, each with the reason to give if they do not. The conditions read the columns of
    /// `perks.access_ends`, which are null beside an `unknown_id`.
    pub(super) fn conditions(
        self,
        tx: &mut Session,
        query: &mut Sql,
        day: NaiveDate,
    ) -> Vec<(WhyNot, String)> {
        let mut conditions = Vec::new();
        if let Some(filter) = self.birthday {
            let birthdays = query.bind(match filter {
                BirthdayFilter::Today => Birthday::on(day),
                BirthdayFilter::ThisMonth => Birthday::in_month_of(day),
            });
            conditions.push((WhyNot::NoBirthday, "birthday IS NOT NULL".into()));
            conditions.push((WhyNot::NotTheirBirthday, format!("birthday = ANY({birthdays})")));
        }
        conditions.extend(self.paying.map(|paying| match paying {
            true => (WhyNot::NotPaying, "is_paying".into()),
            false => (WhyNot::IsPaying, "is_paying IS NOT true".into()),
        }));
        if let Some(list) = self.except_list_id {
            tx.defer(Sql::script(NO_NESTED_LOOPS));
            let list = query.bind(list);
            let unlisted = format!(
                "NOT EXISTS (
                    SELECT FROM perks.list_members LEFT JOIN perks.merges ON merged_id = user_id
                    WHERE list_id = {list} AND coalesce(current_id, user_id) = coalesce(users.id, unknown_id)
                )"
            );
            conditions.push((WhyNot::OnExceptList, unlisted));
        }
        conditions
    }
}
