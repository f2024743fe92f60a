//! The notice on a campaign, a batch or an offer that waits for a second key.

use maud::{Markup, html};
use perks_core::Result;
use perks_core::approval::{Approval, ApprovalIn};
use perks_core::words::Unit;

use crate::controls::hidden;
use crate::forms::Tone;
use crate::text;
use crate::visit::Visit;

pub const FORM: &str = "approve";

/// `could_give` is in the reward's unit, and none if nothing bounds it.
pub fn notice(v: &Visit, approval: &Approval, could_give: Option<i64>, unit: Unit) -> Markup {
    let author = approval.requested_by.as_deref().unwrap_or_default();
    let most = could_give.map_or(text::NO_BOUND.into(), |most| v.in_words(most as f64, unit));
    let warning = html! { p { (v.t(text::APPROVING_STARTS_IT)) } (hidden("revision", &approval.revision.to_string())) };
    v.card(text::value("awaiting_approval"), html! {
        p.notice.warn { (v.t(text::asks_for_approval(author, most))) }
        @if v.may_write() && author != v.key.name {
            div.actions { (v.form(FORM).folded(text::APPROVE, text::APPROVE_IT, Tone::Primary, warning)) }
        } @else { p.quiet { (v.t(text::ANOTHER_KEY_APPROVES)) } }
    })
}

pub fn read(v: &Visit) -> Result<ApprovalIn> {
    Ok(ApprovalIn { revision: Some(v.fields.exact("revision")?) })
}
