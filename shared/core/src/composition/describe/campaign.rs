//! A campaign's audience and schedule, in words.

use crate::campaign::lists::List;
use crate::campaign::{Audience, Base, BirthdayFilter, Every, Repeat, Window};
use crate::ids::ListId;
use crate::message;
use crate::message::Message;
use crate::words::{Unit, bound, counted, decimal, money, time};
use chrono_tz::Tz;

/// `lists` are those that it names.
pub fn audience(Audience { base, filters }: &Audience, lists: &[List], zone: Tz) -> Message {
    let named = |id: ListId| {
        lists
            .iter()
            .find(|list| list.id == id)
            .map_or_else(|| id.0.into(), |found| list(found, zone))
    };
    let paying = filters.paying.map(|paying| match paying {
        true => message!("filter_paying", "paying now"),
        false => message!("filter_not_paying", "not paying now"),
    });
    let birthday = filters.birthday.map(|birthday| match birthday {
        BirthdayFilter::Today => message!("filter_birthday_today", "birthday on that day"),
        BirthdayFilter::ThisMonth => message!("filter_birthday_month", "birthday in that month"),
    });
    let except = filters.except_list_id.map(|id| {
        let list = named(id);
        message!("filter_except", "not on the list {list}", list)
    });
    [paying, birthday, except].into_iter().flatten().fold(audience_base(base, named, zone), and)
}

/// Lists are named after their files, so two often share a name.
pub fn list(list: &List, zone: Tz) -> Message {
    let (name, size, date) =
        (&list.name, counted(list.size, Unit::User), time(list.created_at, zone));
    message!("list_with_size", "{name} ({size}, {date})", name, size, date)
}

pub(super) fn and(first: Message, second: Message) -> Message {
    message!("and_also", "{first}; {second}", first, second)
}

fn audience_base(base: &Base, named: impl Fn(ListId) -> Message, zone: Tz) -> Message {
    match base {
        Base::Everyone => message!("audience_everyone", "Everyone"),
        Base::Paid { window, min_total, currency } => {
            let when = match *window {
                Window::Between(from, through) => {
                    let (from, through) = (
                        bound(from.start(zone), zone, false),
                        bound(through.end(zone), zone, true),
                    );
                    message!("window_between", "from {from} through {through}", from, through)
                }
                Window::LastDays(days) => {
                    let days = counted(days.get(), Unit::Day);
                    message!("window_last_days", "in the last {days}", days)
                }
            };
            match min_total.map(|total| money(total.get(), currency.as_ref())) {
                Some(total) => {
                    message!("audience_paid_at_least", "Paid at least {total} {when}", total, when)
                }
                None => message!("audience_paid", "Paid {when}", when),
            }
        }
        Base::List(id) => {
            let list = named(*id);
            message!("audience_list", "The list {list}", list)
        }
        Base::View(view) => {
            let view = &**view;
            message!("audience_view", "The view {view}", view)
        }
    }
}

pub fn repeat(repeat: Repeat, zone: Tz) -> Message {
    let every = match repeat.every {
        Every::Day => message!("every_day", "Every day"),
        Every::Week => message!("every_week", "Every week"),
        Every::Month => message!("every_month", "Every month"),
        Every::Year => message!("every_year", "Every year"),
    };
    let until = repeat.until.map(|until| bound(until.end(zone), zone, true));
    let until = until.map(|until| message!("repeat_until", "through {until}", until));
    let days = repeat.once_per_user_days.map(|days| counted(days.get(), Unit::Day));
    let once =
        days.map(|days| message!("repeat_once_in", "each user at most once in {days}", days));
    [until, once].into_iter().flatten().fold(every, and)
}

/// What a holdout of this size could show.
pub fn detectable(effect: f64) -> Message {
    let points = decimal(100.0 * effect, 1);
    message!(
        "detectable",
        "It can show a change of {points} percentage points or more in how many users pay. A smaller one may go unnoticed.",
        points
    )
}
