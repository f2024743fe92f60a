//! Planning, copying or editing a campaign: a form, then a preview that states the count, then the write.

use axum::response::{IntoResponse, Response};
use itertools::Itertools;
use maud::{Markup, html};
use perks_core::campaign::{self, Campaign, CampaignIn, Every, PreviewIn, Repeat, Start};
use perks_core::coupon::batch::{self, BatchFilter};
use perks_core::ids::CampaignId;
use perks_core::long_read::InPieces;
use perks_core::page::Paging;
use perks_core::time::Moment;
use perks_core::values::{Amount, Days, HoldoutPercent, Note};
use perks_core::{Result, limits, words};

use super::campaign_preview::confirmation;
use super::{audience, lists};
use crate::controls::{Choice, Optional, Required, all_carried};
use crate::fields::Fields;
use crate::forms::{BUDGET, Form, NAME, TITLE, Tone};
use crate::visit::{Visit, done};
use crate::{reward, text, upload};

const DESCRIPTION: Optional<Note> = Optional::text("description", text::DESCRIPTION);
const MAX_TARGETS: Optional<Amount> = Optional::number("max_targets", text::MAX_TARGETS);
const HOLDOUT: Optional<HoldoutPercent> =
    Optional::number("holdout_percent", text::PERCENT_TO_HOLD_OUT);
const SCHEDULED_AT: Required<Start> = Required::new("datetime-local", "scheduled_at", text::START);
const UNTIL: Optional<Moment> = Optional::date("until", text::LAST_DAY);
const ONCE_IN: Optional<Days> = Optional::number("once_per_user_days", text::DAYS_BETWEEN_GIFTS);

const STARTS_NOW: Choice<bool> = Choice {
    name: "when",
    label: text::WHEN,
    options: &[(false, "later", text::AT_A_SET_TIME), (true, "now", text::AT_ONCE)],
};
const EVERY: Choice<Option<Every>> = Choice {
    name: "every",
    label: text::REPEAT,
    options: &[
        (None, "never", text::ONLY_ONCE),
        (Some(Every::Day), "day", text::DAILY),
        (Some(Every::Week), "week", text::WEEKLY),
        (Some(Every::Month), "month", text::MONTHLY),
        (Some(Every::Year), "year", text::YEARLY),
    ],
};

const LEFT_OUT: &str = "left_out";

pub async fn show(v: &Visit) -> Result<Markup> {
    let mut form = v.form("preview");
    let editing: Option<CampaignId> = v.fields.exact_if_any("id")?;
    if !v.form_name().is_empty() {
        form.values = v.fields.clone();
    } else if let Some(id) = editing.or(v.fields.exact_if_any("copy")?) {
        let stored = campaign::get(v.db(), id).await?;
        fill(v, &mut form, &stored);
        form.start_with(
            SCHEDULED_AT,
            editing.map(|_| stored.scheduled_at.with_timezone(&v.zone).format("%FT%T")),
        );
    }
    let batches =
        batch::list(v.db(), BatchFilter::default(), &Paging::new(None, limits::PAGE_ROWS))
            .await?
            .data
            .into_iter();
    let batches = batches
        .filter(|batch| !batch.shared && batch.valid_until.is_none_or(|until| until > v.now));
    let batches =
        batches.map(|batch| (batch.id, format!("{} ({})", batch.name, v.t(batch.reward))));
    let audience = audience::controls(v, &form).await?;
    let controls = html! {
        (form.input(NAME)) (form.input(TITLE))
        (form.input(DESCRIPTION))
        h2 { (v.t(text::AUDIENCE)) }
        (audience)
        h2 { (v.t(text::REWARD)) }
        (reward::controls_with_codes(&form, batches.collect()))
        h2 { (v.t(text::START)) }
        div.row { (form.choice(STARTS_NOW)) (form.when(STARTS_NOW, false, form.input(SCHEDULED_AT))) (form.choice(EVERY)) }
        (form.when_any(EVERY, |every| every.is_some(), html! { (form.input(UNTIL)) (form.input(ONCE_IN)) (form.hint(text::ONCE_IN_HINT)) }))
        h2 { (v.t(text::LIMITS)) }
        div.row { (form.input(BUDGET)) (form.input(MAX_TARGETS)) }
        h2 { (v.t(text::MEASURING)) }
        (form.hint(text::HOLDOUT_HINT))
        (form.input(HOLDOUT))
    };
    let title = if editing.is_some() { text::EDIT_THE_CAMPAIGN } else { text::NEW_CAMPAIGN };
    Ok(v.page(
        title,
        html! { section.card.narrow { (form.post(text::PREVIEW, Tone::Primary, controls)) } },
    ))
}

fn fill(v: &Visit, form: &mut Form, campaign: &Campaign) {
    form.start_with(NAME, Some(&campaign.name));
    form.start_with(TITLE, campaign.title.as_ref());
    form.start_with(DESCRIPTION, campaign.description.as_ref());
    form.start_with(MAX_TARGETS, campaign.max_targets);
    form.start_with(BUDGET, campaign.budget);
    form.start_with(HOLDOUT, campaign.holdout_percent);
    if let Some(Repeat { every, until, once_per_user_days }) = campaign.repeat {
        form.start_with_option(EVERY, Some(every));
        form.start_with(UNTIL, until.map(|until| words::as_typed(until.end(v.zone), v.zone, true)));
        form.start_with(ONCE_IN, once_per_user_days);
    }
    reward::fill(form, campaign.reward);
    audience::fill(v, form, &campaign.audience);
}

fn plan(fields: &Fields) -> Result<CampaignIn> {
    let (until, once_per_user_days) = (UNTIL.read(fields)?, ONCE_IN.read(fields)?);
    Ok(CampaignIn {
        name: NAME.read(fields)?,
        title: TITLE.read(fields)?,
        description: DESCRIPTION.read(fields)?,
        audience: audience::read(fields)?,
        reward: reward::read(fields)?,
        scheduled_at: if STARTS_NOW.read(fields)? {
            Start::Now
        } else {
            SCHEDULED_AT.read(fields)?
        },
        max_targets: MAX_TARGETS.read(fields)?,
        repeat: EVERY.read(fields)?.map(|every| Repeat { every, until, once_per_user_days }),
        budget: BUDGET.read(fields)?,
        holdout_percent: HOLDOUT.read(fields)?,
    })
}

pub async fn act(v: &Visit) -> Result<Response> {
    match v.form_name() {
        "preview" if !upload::is_preview(v) => preview(v).await,
        "confirm" => confirm(v).await,
        _ => Ok(show(v).await?.into_response()),
    }
}

async fn preview(v: &Visit) -> Result<Response> {
    let mut fields = v.fields.clone();
    if audience::is_a_file(&fields)? {
        let (list, summary) = upload::load::list(v).await?;
        audience::choose_list(&mut fields, list.id);
        // As a field, so that it is still there when counting the audience takes several requests.
        fields.set(LEFT_OUT, summary.left_out().into_iter().map(|note| v.t(note)).join("\n"));
    }
    let plan = plan(&fields)?;
    if matches!(plan.scheduled_at, Start::At(moment) if moment.start(v.zone) <= v.now) {
        return Err(SCHEDULED_AT.refuse(text::MUST_NOT_BE_IN_THE_PAST));
    }
    let pieces = InPieces::starting_at(fields.exact_if_any("cursor")?);
    let mut preview = campaign::preview(v.db(), PreviewIn::from(plan.clone()), &pieces).await?;
    if let Some(cursor) = &preview.next_cursor {
        let so_far = v.figures(&[(text::SO_FAR, preview.targets)]);
        return Ok(v
            .still_counting(text::COUNTING_THE_AUDIENCE, so_far, all_carried(&fields), cursor)
            .into_response());
    }
    let editing = fields.exact_if_any("id")?;
    let left_out = fields.values.remove(LEFT_OUT).unwrap_or_default();
    preview.similar_campaigns.retain(|similar| Some(similar.id) != editing);
    let audience = lists::audience(v, &plan.audience).await?;
    Ok(confirmation(v, all_carried(&fields), audience, &plan, &preview, &left_out).into_response())
}

async fn confirm(v: &Visit) -> Result<Response> {
    let plan = plan(&v.fields)?;
    let saved = match v.fields.exact_if_any("id")? {
        None => campaign::create(&v.jobs, &v.call(), plan).await,
        Some(id) => campaign::edit(&v.jobs, &v.call(), id, plan.into()).await,
    };
    Ok(done(&format!("/console/campaigns/{}", saved?.reply()?.id)))
}
