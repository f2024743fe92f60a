//! Planning or editing a campaign: a form, then a preview that states the count, then the write.

use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use perks_core::campaign::{
    self, Audience, Campaign, CampaignEdit, CampaignIn, Preview, PreviewIn, Start, lists,
};
use perks_core::gift::Reward;
use perks_core::ids::CampaignId;
use perks_core::long_read::InPieces;
use perks_core::page::Paging;
use perks_core::{Error, Result, words};

use super::files;
use crate::fields::Fields;
use crate::forms::{Form, Tone, hidden};
use crate::parts::{text, user_link};
use crate::upload;
use crate::visit::{Visit, done, or_first_reply};

/// The controls of the form, which the confirmation carries along.
const CONTROLS: [&str; 16] = [
    "name",
    "title",
    "description",
    "audience",
    "paid_from",
    "paid_through",
    "min_total",
    "currency",
    "list_id",
    "view",
    "size",
    "unit",
    "expires_in_days",
    "when",
    "scheduled_at",
    "max_targets",
];

pub async fn show(v: &Visit) -> Result<Markup> {
    let mut form = v.form("preview");
    let editing: Option<CampaignId> = v.fields.optional("id")?;
    if !v.form_name().is_empty() {
        form.values = v.fields.clone();
    } else if let Some(id) = editing {
        fill(v, &mut form, &campaign::get(v.db(), id).await?);
    }
    let sealed =
        lists::list(v.db(), &Paging::default()).await?.data.into_iter().filter(|list| list.sealed);
    let lists: Vec<_> = sealed
        .map(|list| (list.id.to_string(), format!("{} ({})", list.name, words::number(list.size))))
        .collect();
    let views: Vec<_> =
        campaign::views(v.db()).await?.into_iter().map(|view| (view.clone(), view)).collect();
    let mut audiences =
        vec![("paid", "Everyone who paid in a period"), ("file", "The users in a file")];
    audiences.extend((!lists.is_empty()).then_some(("list", "A list that was uploaded before")));
    audiences.extend((!views.is_empty()).then_some(("view", "A view that your engineers made")));

    let controls = html! {
        (form.names())
        (form.input("text", "description", "Description?"))
        h2 { (v.t("Audience")) }
        (form.choice("audience", "Who gets it", &audiences))
        (form.when("audience", "paid", html! {
            (form.input("date", "paid_from", "First day"))
            (form.input("date", "paid_through", "Last day"))
            (form.input("number", "min_total", "Least total paid, in won, cents or the like?"))
            (form.input("text", "currency", "Its currency, such as KRW?"))
        }))
        (form.when("audience", "file", html! {
            (form.file())
            (form.input("text", "column", "Column of ids, if not user_id?"))
        }))
        (form.when("audience", "list", form.select("list_id", "List", lists)))
        (form.when("audience", "view", form.select("view", "View", views)))
        (form.input("number", "max_targets", "Pause if there are more users than?"))
        h2 { (v.t("Reward")) }
        (form.reward())
        h2 { (v.t("Start")) }
        div.row {
            (form.choice("when", "When", &[("later", "At a set time"), ("now", "At once")]))
            (form.when("when", "later", form.input("datetime-local", "scheduled_at", "Start")))
        }
    };
    let title = if editing.is_some() { "Edit the campaign" } else { "New campaign" };
    Ok(v.page(
        title,
        html! { section.card.narrow { (form.post("Preview", Tone::Primary, controls)) } },
    ))
}

fn fill(v: &Visit, form: &mut Form, campaign: &Campaign) {
    let shown = |number: Option<i64>| number.map_or_else(String::new, |number| number.to_string());
    form.start_with("name", &campaign.name);
    form.start_with("title", campaign.title.as_deref().unwrap_or_default());
    form.start_with("description", campaign.description.as_deref().unwrap_or_default());
    form.start_with("max_targets", shown(campaign.max_targets));
    form.start_with("scheduled_at", campaign.scheduled_at.with_timezone(&v.zone).format("%FT%T"));
    form.start_with("size", campaign.reward.size());
    match campaign.reward {
        Reward::Days { .. } => form.start_with("unit", "days"),
        Reward::Months { .. } => form.start_with("unit", "months"),
        Reward::Points { expires_in_days, .. } => {
            form.start_with("unit", "points");
            form.start_with("expires_in_days", shown(expires_in_days.map(|days| days.get())));
        }
    }
    match &campaign.audience {
        Audience::Paid { paid_from, paid_through, min_total, currency } => {
            form.start_with("paid_from", words::as_typed(paid_from.start(v.zone), v.zone, false));
            form.start_with(
                "paid_through",
                words::as_typed(paid_through.end(v.zone), v.zone, true),
            );
            form.start_with("min_total", shown(min_total.map(|total| total.get())));
            currency.iter().for_each(|currency| form.start_with("currency", currency));
        }
        Audience::List { list_id } => {
            form.start_with("audience", "list");
            form.start_with("list_id", list_id);
        }
        Audience::View { view } => {
            form.start_with("audience", "view");
            form.start_with("view", view);
        }
    }
}

fn plan(v: &Visit, fields: &Fields) -> Result<CampaignIn> {
    Ok(CampaignIn {
        name: fields.required("name")?,
        title: fields.optional("title")?,
        description: fields.optional("description")?,
        audience: match fields.text("audience") {
            "list" => Audience::List { list_id: fields.required("list_id")? },
            "view" => Audience::View { view: fields.required("view")? },
            _ if fields.text("min_total").is_empty() && !fields.text("currency").is_empty() => {
                return Err(Error::invalid("min_total", "is required"));
            }
            _ => Audience::Paid {
                paid_from: fields.required("paid_from")?,
                paid_through: fields.required("paid_through")?,
                min_total: fields.optional("min_total")?,
                currency: fields.optional("currency")?,
            },
        },
        reward: v.reward()?,
        scheduled_at: if fields.text("when") == "now" {
            Start::Now
        } else {
            fields.required("scheduled_at")?
        },
        max_targets: fields.optional("max_targets")?,
    })
}

pub async fn act(v: &Visit) -> Result<Response> {
    match v.form_name() {
        "preview" => preview(v).await,
        "confirm" => confirm(v).await,
        _ => Ok(show(v).await?.into_response()),
    }
}

async fn preview(v: &Visit) -> Result<Response> {
    let mut fields = v.fields.clone();
    if fields.text("audience") == "file" {
        match files::upload_list(v).await? {
            Ok((list, summary)) => {
                fields.set("list_id", list.id);
                fields.set("left_out", summary.left_out().join("\n"));
            }
            Err(refused) => return Ok(upload::refuse(v, &refused)),
        }
        fields.set("audience", "list");
    }
    let plan = plan(v, &fields)?;
    let start = match plan.scheduled_at {
        Start::Now => text(v.t("At once")),
        Start::At(moment) if moment.start(v.zone) <= v.now => {
            return Err(Error::invalid("scheduled_at", "must be in the future"));
        }
        Start::At(moment) => v.zoned(v.time(moment.start(v.zone))),
    };
    let preview = campaign::preview(
        v.db(),
        PreviewIn { audience: plan.audience.clone(), reward: plan.reward },
        &InPieces::starting_at(fields.optional("cursor")?),
    )
    .await?;
    if let Some(cursor) = &preview.next_cursor {
        return Ok(still_counting(v, &fields, preview.targets, cursor).into_response());
    }
    Ok(confirmation(v, &fields, &plan, &preview, start).into_response())
}

fn carried(fields: &Fields) -> Markup {
    html! { @for name in CONTROLS { (hidden(name, fields.text(name))) } }
}

/// The browser sends this form by itself, until the whole audience has been counted.
fn still_counting(v: &Visit, fields: &Fields, so_far: i64, cursor: &str) -> Markup {
    let controls = html! { (carried(fields)) (hidden("cursor", cursor)) };
    v.page(
        "Counting the audience",
        html! {
            section.card data-continue {
                (v.figures(&[("So far", so_far)]))
                (v.form("preview").post("Go on counting", Tone::Quiet, controls))
            }
        },
    )
}

fn confirmation(
    v: &Visit,
    fields: &Fields,
    plan: &CampaignIn,
    preview: &Preview,
    start: Markup,
) -> Markup {
    let button =
        format!("Give {} to {}", plan.reward, words::counted(preview.recipients(), "user"));
    let sample = v.table(&["User", "@Access before", "@Access after"], &preview.sample, |sample| {
        html! {
            td { (user_link(&sample.user_id)) }
            td { time { (v.time(sample.before)) } }
            td { time { (v.time(sample.after)) } }
        }
    });
    v.page("Check and confirm", html! {
        @if preview.recipients() == 0 { p.notice.warn { (v.t("Nobody would get this now. Check the audience.")) } }
        @for note in fields.text("left_out").lines() { p.notice.warn { (v.t(note)) } }
        @if preview.unknown > 0 {
            p.notice.warn { (v.t("Perks does not know some of these ids. They will fail, and be listed.")) }
        }
        section.card {
            (v.figures(&[
                ("Targets", preview.targets),
                ("Unknown", preview.unknown),
                ("Closed", preview.closed),
                ("Paying now", preview.paying_now),
            ]))
            (v.facts(&[
                ("Name", text(&*plan.name)),
                ("Title that customers see", text(plan.title.as_deref().unwrap_or_default())),
                ("Audience", text(v.t(words::audience(&plan.audience, v.zone)))),
                ("Reward", text(v.t(plan.reward))),
                ("In all", text(v.t(plan.reward.times(preview.recipients())))),
                ("Start", start),
            ]))
            p.quiet { (v.t("The audience is fixed when the campaign starts.")) }
            div.actions {
                (v.form("confirm").post(&button, Tone::Primary, carried(fields)))
                (v.form("change").post("Change something", Tone::Quiet, carried(fields)))
            }
        }
        @if !plan.reward.is_points() { (v.card("A sample, if it ran now", sample)) }
    })
}

async fn confirm(v: &Visit) -> Result<Response> {
    let plan = plan(v, &v.fields)?;
    let saved = match v.fields.optional("id")? {
        None => campaign::create(&v.jobs, &v.call(), plan).await,
        Some(id) => {
            let edit = CampaignEdit {
                name: Some(plan.name),
                title: Some(plan.title),
                description: Some(plan.description),
                audience: Some(plan.audience),
                reward: Some(plan.reward),
                scheduled_at: Some(plan.scheduled_at),
                max_targets: Some(plan.max_targets),
            };
            campaign::edit(&v.jobs, &v.call(), id, edit).await
        }
    };
    done(Ok(()), &format!("/console/campaigns/{}", or_first_reply(saved)?.id))
}
