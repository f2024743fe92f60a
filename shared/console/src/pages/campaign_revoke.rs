//! Revoking a campaign: from whom and why, then what that would take back, then the write.

use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use perks_core::campaign::{self, RevokeIn, Revoked};
use perks_core::ids::{CampaignId, ListId};
use perks_core::long_read::InPieces;
use perks_core::{Result, describe, words};

use super::lists;
use crate::components::plain;
use crate::controls::{Optional, carried};
use crate::forms::{REASON, Tone};
use crate::text;
use crate::visit::{Visit, done};

const LIST: Optional<ListId> = Optional::text("list_id", text::FROM_WHOM);

pub async fn show(v: &Visit) -> Result<Markup> {
    let (campaign, lists) =
        (campaign::get(v.db(), v.fields.exact("id")?).await?, lists::options(v).await?);
    let form = v.form("dry-run");
    let controls = html! { (form.select_or(LIST, text::EVERYONE_WHO_GOT_IT, lists)) (lists::upload_hint(v)) (form.input(REASON)) };
    Ok(v.page(text::REVOKE_THE_CAMPAIGN, html! {
        section.card.narrow { h2 { (campaign.name) " · " (v.zoned(v.time(campaign.scheduled_at))) } (form.post(text::SEE_WHAT_IT_WOULD_DO, Tone::Primary, controls)) }
    }))
}

pub async fn act(v: &Visit) -> Result<Response> {
    let (id, is_for_real): (CampaignId, _) = (v.fields.exact("id")?, v.form_name() == "revoke");
    let input = RevokeIn {
        reason: REASON.read(&v.fields)?,
        list_id: LIST.read(&v.fields)?,
        dry_run: Some(!is_for_real),
    };
    let pieces = InPieces::starting_at(v.fields.exact_if_any("cursor")?);
    let revoked = campaign::revoke(&v.jobs, &v.call(), id, &input, &pieces).await?.reply()?;
    let page = format!("/console/campaigns/{id}");
    Ok(if is_for_real {
        done(&page)
    } else {
        charge_counts(v, &input, revoked, &page).await?.into_response()
    })
}

async fn charge_counts(
    v: &Visit,
    input: &RevokeIn,
    Revoked { campaign, cost, next_cursor, .. }: Revoked,
    page: &str,
) -> Result<Markup> {
    let carried = carried(&v.fields, &[LIST.name, REASON.name]);
    let Some(cost) = cost else {
        return Ok(v.still_counting(
            text::COUNTING_THE_GIFTS,
            html! {},
            carried,
            &next_cursor.unwrap_or_default(),
        ));
    };
    let amount = |amount| words::measured(amount, campaign.reward.unit());
    let (whom, effect) = match input.list_id {
        Some(id) => (
            v.t(describe::list(&campaign::lists::get(v.db(), id).await?, v.zone)),
            text::REVOKE_FOR_A_LIST_WARNING,
        ),
        None => (v.t(text::EVERYONE_WHO_GOT_IT), text::REVOKE_WARNING),
    };
    Ok(v.page(text::CHECK_AND_CONFIRM, html! {
        section.card {
            h2 { (campaign.name) }
            (v.figures_in_words([
                (text::WOULD_BE_TAKEN_BACK, v.t(amount(cost.outstanding))),
                (text::ALREADY_USED, v.t(amount(cost.used))),
                (text::EXPIRED, v.t(amount(cost.expired))),
                (text::GRANTS, words::number(cost.gifts)),
            ]))
            (v.facts(&[(text::WOULD_BE_TAKEN_BACK, plain(v.t(v.in_words(cost.outstanding, campaign.reward.unit())))), (text::FROM_WHOM, plain(whom)), (text::REASON, plain(&*input.reason))]))
            p.quiet { (v.t(effect)) }
            div.actions {
                (v.form("revoke").post(text::take_back(amount(cost.outstanding)), Tone::Danger, carried))
                (v.button_link(text::GO_BACK, page))
            }
        }
    }))
}
