//! Printing a result for a person or, with `--json`, for a program.

use std::io::Write;

use anyhow::Result;
use comfy_table::{Table, presets};
use serde::Serialize;

#[derive(Clone, Copy, clap::Args)]
pub struct Output {
    /// Print the API's JSON instead
    #[arg(long, global = true)]
    json: bool,
}

impl Output {
    pub fn print<T: Serialize>(
        self,
        value: &T,
        for_a_person: impl FnOnce(&T) -> String,
    ) -> Result<()> {
        let text =
            if self.json { serde_json::to_string_pretty(value)? } else { for_a_person(value) };
        Ok(writeln!(std::io::stdout(), "{text}")?)
    }
}

pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut rows = rows.into_iter().peekable();
    if rows.peek().is_none() {
        return "None.".into();
    }
    plain_table().set_header(header).add_rows(rows).trim_fmt()
}

/// Names and values, leaving out those that are empty.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let filled = facts.into_iter().filter(|(_, value)| !value.is_empty());
    plain_table().add_rows(filled.map(|(name, value)| [name.to_owned(), value])).trim_fmt()
}

fn plain_table() -> Table {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table
}
