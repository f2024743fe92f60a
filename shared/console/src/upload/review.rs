//! What a file holds, shown in its form with the controls that say how to read it.

use std::io::Cursor;

use itertools::Itertools;
use maud::{Markup, html};
use perks_core::message::Message;
use perks_core::words::{self, Unit};
use perks_core::{Error, Result};
use perks_files::{BadLine, FirstRows, Options, Row, UnknownWord};

use super::choices::{COLUMN, FIXED, NOT_READ, TRANSLATIONS, VALUE, options, to_open_the_file};
use super::{LINES_SHOWN, notes, read};
use crate::components::Column::{Numbers, Words};
use crate::forms::Form;
use crate::text;
use crate::visit::Visit;

/// Nothing unless a file came with the request.
pub fn review<R: Row>(v: &Visit, form: &Form) -> Markup {
    let Some(file) = &v.fields.file else { return html! {} };
    let first = perks_files::first_rows::<R>(
        Cursor::new(&file.bytes),
        &options::<R>(v).or_else(|_| to_open_the_file(v)).unwrap_or_default(),
    );
    html! {
        @if let Ok(first) = &first { (first_rows(v, first)) (columns::<R>(v, form, first)) }
        @match verdict::<R>(v, form) {
            Ok(verdict) => (verdict),
            Err(problem) => {
                (value_menus(v, form, &[]))
                @if v.refusal.is_none() { (v.alert(&problem)) }
            },
        }
        label {
            span { (v.t(TRANSLATIONS.label)) " " span.zone { (v.t(text::OPTIONAL)) } }
            textarea name=(TRANSLATIONS.name) rows="2" placeholder="user_id:null=skip" { (form.values.text(TRANSLATIONS.name)) }
        }
    }
}

fn first_rows(v: &Visit, FirstRows { headings, rows, .. }: &FirstRows) -> Markup {
    html! {
        p { strong { (v.t(text::FIRST_ROWS)) } }
        div.scroll.sheet tabindex="0" {
            table {
                thead { tr { @for heading in headings { th scope="col" { (heading) } } } }
                tbody { @for row in rows { tr { @for cell in row { td { (words::excerpt(cell)) } } } } }
            }
        }
    }
}

fn columns<R: Row>(v: &Visit, form: &Form, first: &FirstRows) -> Markup {
    let headings = first
        .headings
        .iter()
        .filter(|heading| !heading.is_empty())
        .map(|heading| (heading.clone(), heading.clone()));
    html! {
        @for (field, named) in R::FIELDS.iter().zip(&first.named) {
            @let usual = (String::new(), named.clone().unwrap_or_else(|| v.t(if field.required { text::CHOOSE_A_COLUMN } else { text::NOT_IN_THE_FILE })));
            @let others = headings.clone().filter(|(heading, _)| named.as_ref() != Some(heading));
            @let choices = [usual].into_iter().chain(others).chain([(NOT_READ.into(), v.t(text::READ_NO_COLUMN))]).collect();
            @let fixed = format!("{FIXED}{}", field.name);
            div.row {
                (form.menu(&format!("{COLUMN}{}", field.name), &v.t(text::column_for(field.name)), choices))
                @if R::FIELDS.len() > 1 {
                    label { span { (v.t(text::one_value_for(field.name))) } input name=(fixed) value=(form.values.text(&fixed)) autocomplete="off"; }
                }
            }
        }
    }
}

fn verdict<R: Row>(v: &Visit, form: &Form) -> Result<Markup> {
    let options = options::<R>(v)?;
    let (rows, bad_lines, summary) = read::<R>(v, &options)?;
    // A cell that has been given its value is no longer unknown, but its menu must stay.
    let translated = if options.values.is_empty() {
        Vec::new()
    } else {
        read::<R>(v, &Options { values: Vec::new(), ..options })?.2.unknown_words
    };
    let unknown = Vec::from_iter(
        translated
            .iter()
            .chain(&summary.unknown_words)
            .unique_by(|unknown| (unknown.word.field, &unknown.word.cell)),
    );
    if rows.is_empty() && bad_lines.is_empty() && unknown.is_empty() {
        return Err(Error::invalid("file", text::NO_ROWS));
    }
    Ok(html! {
        (value_menus(v, form, &unknown))
        (notes(v, &summary))
        @if bad_lines.is_empty() {
            p.notice.good role="status" { (v.t(text::ready_to_load(words::counted(rows.len() as i64, Unit::Row)))) }
        } @else { (lines(v, &bad_lines)) }
    })
}

/// A menu for each unknown word, and for every other word that has been given a value, since a choice that is not
/// shown would not be sent again.
fn value_menus(v: &Visit, form: &Form, unknown: &[&UnknownWord]) -> Markup {
    let menu = |name: String, label: Message, choices: &[&str]| {
        let own = [
            (String::new(), v.t(text::CHOOSE_A_VALUE)),
            ("skip".into(), v.t(text::LEAVE_THOSE_ROWS_OUT)),
        ];
        let choices =
            own.into_iter().chain(choices.iter().map(|&choice| (choice.into(), choice.into())));
        let menu = form.menu(&name, &v.t(label), choices.collect());
        (name, menu)
    };
    let for_unknown = unknown.iter().map(|UnknownWord { word, rows }| {
        let label = text::value_for(
            word.field,
            words::excerpt(&word.cell),
            words::counted(*rows, Unit::Row),
        );
        menu(format!("{VALUE}{}:{}", word.field, word.cell), label, word.choices)
    });
    let chosen =
        v.fields.values.iter().filter(|(_, value)| !value.is_empty()).filter_map(|(name, _)| {
            let (field, cell) = name.strip_prefix(VALUE)?.split_once(':')?;
            Some(menu(name.clone(), text::chosen_value_for(field, words::excerpt(cell)), &[]))
        });
    let menus = Vec::from_iter(for_unknown.chain(chosen).unique_by(|(name, _)| name.clone()));
    html! { @if !menus.is_empty() { div.row { @for (_, menu) in menus { (menu) } } } }
}

fn lines(v: &Visit, bad_lines: &[BadLine]) -> Markup {
    let shown = &bad_lines[..bad_lines.len().min(LINES_SHOWN)];
    html! {
        p.notice.warn role="status" { (v.t(text::lines_to_mend(words::number(bad_lines.len() as i64)))) }
        @if shown.len() < bad_lines.len() { p.quiet { (v.t(text::FIRST_LINES_SHOWN)) } }
        div.long { (v.table(&[Numbers(text::LINE), Words(text::WHY)], shown, |bad| html! { td.number { (bad.line) } td.wide { (v.t(bad.problem.clone())) } })) }
    }
}
