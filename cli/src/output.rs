//! Printing a result for a person or, with `--json`, for a program.

use std::io::{IsTerminal, Write};

use anyhow::{Result, ensure};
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
        Ok(writeln!(std::io::stdout(), "{}", printable(&text))?)
    }
}

/// For a command that cannot be undone.
#[derive(Clone, Copy, clap::Args)]
pub struct Consent {
    /// Do not ask first
    #[arg(long, short, global = true)]
    yes: bool,
}

impl Consent {
    /// On a terminal, says what the command would do and asks. A script is not asked.
    pub async fn ask(self, what_it_would_do: impl AsyncFnOnce() -> Result<String>) -> Result<()> {
        if self.yes || !std::io::stdin().is_terminal() {
            return Ok(());
        }
        eprint!("{}\n\nGo ahead? [y/N] ", printable(&what_it_would_do().await?));
        let answer = std::io::stdin().lines().next().transpose()?.unwrap_or_default();
        ensure!(answer.trim().to_lowercase().starts_with('y'), "nothing was changed");
        Ok(())
    }
}

/// Writes out the characters that would steer a terminal or reorder its text. The escapes are JSON's,
/// so JSON keeps its meaning.
pub fn printable(text: &str) -> String {
    let steers = |c: char| {
        c.is_control() && c != '\n'
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    text.chars().fold(String::with_capacity(text.len()), |mut shown, c| {
        if steers(c) {
            shown += &format!("\\u{:04x}", u32::from(c));
        } else {
            shown.push(c);
        }
        shown
    })
}

/// A line break in somebody's text must not pass for another row.
fn one_line(text: &str) -> String {
    printable(&text.split(['\r', '\n', '\t']).collect::<Vec<_>>().join(" "))
}

pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let mut rows = rows.into_iter().peekable();
    if rows.peek().is_none() {
        return "None.".into();
    }
    plain_table()
        .set_header(header)
        .add_rows(rows.map(|row| row.map(|cell| one_line(&cell))))
        .trim_fmt()
}

/// Names and values, leaving out those that are empty.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let filled = facts.into_iter().filter(|(_, value)| !value.is_empty());
    plain_table()
        .add_rows(filled.map(|(name, value)| [name.to_owned(), one_line(&value)]))
        .trim_fmt()
}

fn plain_table() -> Table {
    let mut table = Table::new();
    table.load_style(presets::NOTHING);
    table
}
