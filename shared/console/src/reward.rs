//! The controls that say what a gift, a campaign or a coupon gives.

use std::str::FromStr;

use maud::{Markup, html};
use perks_core::Result;
use perks_core::gift::Reward;
use perks_core::ids::BatchId;
use perks_core::message::Message;
use perks_core::values::{Amount, Days};
use perks_core::words::Unit;

use crate::controls::{Choice, Optional, Required};
use crate::fields::Fields;
use crate::forms::Form;
use crate::text;

const UNIT: Choice<Unit> = Choice {
    name: "unit",
    label: text::OF_WHAT,
    options: &[
        (Unit::Day, "days", text::FREE_DAYS),
        (Unit::Month, "months", text::FREE_MONTHS),
        (Unit::Point, "points", text::POINTS),
        (Unit::Code, "code", text::A_CODE_EACH),
    ],
};
const LIFETIME: Optional<Days> = Optional::number("expires_in_days", text::DAYS_UNTIL_THEY_EXPIRE);

const BATCH: Required<BatchId> = Required::text("code_from_batch", text::BATCH_TO_GIVE_FROM);

/// Its limits depend on the unit.
const fn size<T: FromStr<Err = Message>>() -> Required<T> {
    Required::number("size", text::HOW_MUCH)
}

pub fn controls(form: &Form) -> Markup {
    controls_with_codes(form, Vec::new())
}

/// A campaign can also give a code of one of these batches.
pub fn controls_with_codes(form: &Form, batches: Vec<(BatchId, String)>) -> Markup {
    html! {
        div.row {
            (form.when_any(UNIT, |unit| unit != Unit::Code, form.input(size::<Amount>())))
            (form.choice_among(UNIT, |&unit| unit != Unit::Code || !batches.is_empty()))
            @if !batches.is_empty() { (form.when(UNIT, Unit::Code, form.select(BATCH, batches))) }
            (form.when(UNIT, Unit::Point, form.input(LIFETIME)))
        }
    }
}

pub fn fill(form: &mut Form, reward: Reward) {
    form.start_with(size::<Amount>(), Some(reward.size()));
    form.start_with_option(UNIT, reward.unit());
    form.start_with(BATCH, reward.batch());
    if let Reward::Points { expires_in_days, .. } = reward {
        form.start_with(LIFETIME, expires_in_days.map(Days::get));
    }
}

pub fn read(fields: &Fields) -> Result<Reward> {
    Ok(match UNIT.read(fields)? {
        Unit::Point => {
            Reward::Points { points: size().read(fields)?, expires_in_days: LIFETIME.read(fields)? }
        }
        Unit::Code => Reward::Code { code_from_batch: BATCH.read(fields)? },
        Unit::Month => Reward::Months { months: size().read(fields)? },
        _ => Reward::Days { days: size().read(fields)? },
    })
}
