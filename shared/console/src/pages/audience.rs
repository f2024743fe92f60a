//! The controls that say who a campaign is for.

use maud::{Markup, html};
use perks_core::campaign::lists::MemberRow;
use perks_core::campaign::{self, Audience, Base, BirthdayFilter, Filters, Window};
use perks_core::ids::ListId;
use perks_core::time::Moment;
use perks_core::values::{AmountOrZero, Currency, Days, Name};
use perks_core::{Result, words};

use super::lists;
use crate::controls::{Choice, Optional, Required};
use crate::fields::Fields;
use crate::forms::Form;
use crate::visit::Visit;
use crate::{text, upload};

const PAID_FROM: Required<Moment> = Required::date("paid_from", text::FIRST_DAY);
const PAID_THROUGH: Required<Moment> = Required::date("paid_through", text::LAST_DAY);
const PAID_WITHIN: Required<Days> = Required::number("paid_within_days", text::HOW_MANY_DAYS_BACK);
const MIN_TOTAL: Optional<AmountOrZero> = Optional::number("min_total", text::MIN_TOTAL);
const CURRENCY: Optional<Currency> = Optional::text("currency", text::MIN_TOTAL_CURRENCY);
const LIST: Required<ListId> = Required::text("list_id", text::LIST);
const VIEW: Required<Name> = Required::text("view", text::VIEW);
const EXCEPT: Optional<ListId> = Optional::text("except_list_id", text::LEAVE_OUT_A_LIST);

const WHO: Choice<Who> = Choice {
    name: "audience",
    label: text::WHO_GETS_IT,
    options: &[
        (Who::Paid, "paid", text::PAID_IN_PERIOD),
        (Who::PaidLately, "paid_lately", text::PAID_LATELY),
        (Who::Everyone, "everyone", text::EVERYONE),
        (Who::File, "file", text::USERS_IN_FILE),
        (Who::List, "list", text::EARLIER_LIST),
        (Who::View, "view", text::ENGINEERS_VIEW),
    ],
};
const PAYING: Choice<Option<bool>> = Choice {
    name: "paying",
    label: text::PAYING_NOW,
    options: &[
        (None, "any", text::DOES_NOT_MATTER),
        (Some(false), "no", text::ONLY_NOT_PAYING),
        (Some(true), "yes", text::ONLY_PAYING),
    ],
};
const BIRTHDAY: Choice<Option<BirthdayFilter>> = Choice {
    name: "birthday",
    label: text::BIRTHDAY,
    options: &[
        (None, "any", text::DOES_NOT_MATTER),
        (Some(BirthdayFilter::Today), "today", text::ON_THAT_DAY),
        (Some(BirthdayFilter::ThisMonth), "this_month", text::IN_THAT_MONTH),
    ],
};

#[derive(Clone, Copy, PartialEq)]
enum Who {
    Paid,
    PaidLately,
    Everyone,
    File,
    List,
    View,
}

pub async fn controls(v: &Visit, form: &Form<'_>) -> Result<Markup> {
    let (lists, views) = (lists::options(v).await?, campaign::views(v.db()).await?);
    let views =
        Vec::from_iter(views.into_iter().filter_map(|view| Some((view.parse().ok()?, view))));
    let bases = form.choice_among(WHO, |who| match who {
        Who::List => !lists.is_empty(),
        Who::View => !views.is_empty(),
        _ => true,
    });
    Ok(html! {
        (bases)
        (form.when(WHO, Who::Paid, html! { (form.input(PAID_FROM)) (form.input(PAID_THROUGH)) }))
        (form.when(WHO, Who::PaidLately, form.input(PAID_WITHIN)))
        (form.when_any(WHO, |who| matches!(who, Who::Paid | Who::PaidLately), html! { (form.input(MIN_TOTAL)) (form.input(CURRENCY)) }))
        (form.when(WHO, Who::File, upload::controls(v, form, html! {}, upload::review::<MemberRow>(v, form))))
        (form.when(WHO, Who::List, form.select(LIST, lists.clone())))
        (form.when(WHO, Who::View, form.select(VIEW, views)))
        div.row { (form.choice(PAYING)) (form.choice(BIRTHDAY)) (form.select_or(EXCEPT, text::LEAVE_NOBODY_OUT, lists)) }
        (lists::upload_hint(v))
    })
}

pub fn fill(v: &Visit, form: &mut Form, Audience { base, filters }: &Audience) {
    form.start_with_option(PAYING, filters.paying);
    form.start_with_option(BIRTHDAY, filters.birthday);
    form.start_with(EXCEPT, filters.except_list_id);
    match base {
        Base::Everyone => form.start_with_option(WHO, Who::Everyone),
        Base::Paid { window, min_total, currency } => {
            form.start_with(MIN_TOTAL, *min_total);
            form.start_with(CURRENCY, currency.as_ref());
            match *window {
                Window::Between(from, through) => {
                    form.start_with(
                        PAID_FROM,
                        Some(words::as_typed(from.start(v.zone), v.zone, false)),
                    );
                    form.start_with(
                        PAID_THROUGH,
                        Some(words::as_typed(through.end(v.zone), v.zone, true)),
                    );
                }
                Window::LastDays(days) => {
                    form.start_with_option(WHO, Who::PaidLately);
                    form.start_with(PAID_WITHIN, Some(days));
                }
            }
        }
        Base::List(id) => {
            form.start_with_option(WHO, Who::List);
            form.start_with(LIST, Some(id));
        }
        Base::View(view) => {
            form.start_with_option(WHO, Who::View);
            form.start_with(VIEW, Some(view));
        }
    }
}

pub fn is_a_file(fields: &Fields) -> Result<bool> {
    Ok(WHO.read(fields)? == Who::File)
}

/// Once its file has been stored as a list.
pub fn choose_list(fields: &mut Fields, id: ListId) {
    fields.set(WHO.name, WHO.posted_for(Who::List));
    fields.set(LIST.name, id);
}

pub fn read(fields: &Fields) -> Result<Audience> {
    let paid = |window| match (MIN_TOTAL.read(fields)?, CURRENCY.read(fields)?) {
        (None, Some(_)) => Err(MIN_TOTAL.refuse(text::MUST_BE_FILLED)),
        (min_total, currency) => Ok(Base::Paid { window, min_total, currency }),
    };
    let base = match WHO.read(fields)? {
        Who::Everyone => Base::Everyone,
        Who::Paid => paid(Window::Between(PAID_FROM.read(fields)?, PAID_THROUGH.read(fields)?))?,
        Who::PaidLately => paid(Window::LastDays(PAID_WITHIN.read(fields)?))?,
        Who::File | Who::List => Base::List(LIST.read(fields)?),
        Who::View => Base::View(VIEW.read(fields)?),
    };
    let filters = Filters {
        paying: PAYING.read(fields)?,
        birthday: BIRTHDAY.read(fields)?,
        except_list_id: EXCEPT.read(fields)?,
    };
    Ok(Audience { base, filters })
}
