//! Asking once more before something large is given.

use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use perks_core::daily_limits::{self, DailyLimits, Worth};
use perks_core::gift::Reward;
use perks_core::message::Message;
use perks_core::values::Budget;
use perks_core::words::{self, Unit};
use perks_core::{Result, settings};

use crate::components::plain;
use crate::controls::{all_carried, hidden};
use crate::forms::Tone;
use crate::text::{self, Text};
use crate::visit::Visit;

/// The most that is given with no question.
const ORDINARY: Worth = Worth { points: 10_000, days: 31 };
const CONFIRMED: &str = "confirmed";

impl Visit {
    /// Whether the form that was sent gives so much that it must be confirmed first.
    pub fn must_confirm(&self, worth: Worth) -> bool {
        (worth.points > ORDINARY.points || worth.days > ORDINARY.days)
            && !self.fields.is_ticked(CONFIRMED)
    }

    /// A confirmation page. Its button posts the original form again, marked as confirmed.
    pub fn confirmation(
        &self,
        button: Text,
        facts: &[(Text, Markup)],
        warning: Markup,
    ) -> Response {
        let form = self.form(self.form_name()).post(
            button,
            Tone::Primary,
            html! { (all_carried(&self.fields)) (hidden(CONFIRMED, "1")) },
        );
        let page = html! {
            (warning)
            section.card.narrow { (self.facts(facts)) div.actions { (form) (self.button_link(text::GO_BACK, &self.uri.to_string())) } }
        };
        self.page(text::CHECK_AND_CONFIRM, page).into_response()
    }

    /// A confirmation page if the reward, given `times` times, is large. `None` for `times` means no limit.
    pub async fn confirm_giving(
        &self,
        button: Text,
        to: (Text, &str),
        reward: Reward,
        times: Option<i64>,
    ) -> Result<Option<Response>> {
        if !self.must_confirm(reward.worth().times(times.unwrap_or(i64::MAX))) {
            return Ok(None);
        }
        let in_all = times.map_or(text::NO_BOUND.into(), |times| {
            self.in_words(reward.size() as f64 * times as f64, reward.unit())
        });
        let facts = [
            (to.0, plain(to.1)),
            (text::REWARD, plain(self.t(reward))),
            (text::IN_ALL, html! { strong { (self.t(in_all)) } }),
        ];
        let never_expires = reward.never_expires(&settings::get(self.db()).await?);
        Ok(Some(self.confirmation(button, &facts, self.if_points_never_expire(never_expires))))
    }

    pub fn if_points_never_expire(&self, never_expire: bool) -> Markup {
        html! { @if never_expire { p.notice.warn { (self.t(text::POINTS_NEVER_EXPIRE)) } } }
    }

    /// In figures and in words, to one decimal.
    pub fn in_words(&self, amount: f64, unit: Unit) -> Message {
        let rounded = (amount * 10.0).round() / 10.0;
        let (whole, tenths) =
            (self.language.spell(rounded as i64), (rounded.fract() * 10.0).round() as i64);
        let spelled = if tenths == 0 {
            whole.into()
        } else {
            text::with_tenths(whole, self.language.spell(tenths))
        };
        text::amount_in_words(words::measured(rounded, unit), spelled)
    }

    /// Nothing for a key that has no limits.
    pub async fn left_today(&self) -> Result<Markup> {
        let limits = self.key.limits;
        if limits == DailyLimits::default() {
            return Ok(html! {});
        }
        let given = daily_limits::given_today(self.db(), &self.key.name).await?;
        Ok(html! { p.quiet { (self.t(text::left_today(self.left_of(limits, given)))) } })
    }

    pub fn left_of(&self, limits: DailyLimits, given: Worth) -> String {
        let left = |limit: Option<Budget>, given: i64, unit| {
            limit.map(|limit| self.t(words::counted((limit.get() - given).max(0), unit)))
        };
        let left = [
            left(limits.points_per_day, given.points, Unit::Point),
            left(limits.days_per_day, given.days, Unit::Day),
        ];
        Vec::from_iter(left.into_iter().flatten()).join(", ")
    }
}
