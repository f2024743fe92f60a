//! English and Korean. Text is written in English, and `ko.txt` maps it, so the core's own messages
//! are translated like everything else.

use std::collections::HashMap;
use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString)]
pub enum Language {
    #[strum(serialize = "en")]
    English,
    #[strum(serialize = "ko")]
    Korean,
}

struct Catalogue {
    exact: HashMap<&'static str, &'static str>,
    /// English with `{}` for what varies. The translation places those as `{1}`, `{2}` and so on, or
    /// as `{t1}` for one that is to be translated in turn. The first that fits is taken.
    patterns: Vec<(&'static str, &'static str)>,
}

static ENGLISH: LazyLock<Catalogue> =
    LazyLock::new(|| Catalogue::parse(include_str!("../assets/en.txt")));
static KOREAN: LazyLock<Catalogue> =
    LazyLock::new(|| Catalogue::parse(include_str!("../assets/ko.txt")));

impl Catalogue {
    fn parse(text: &'static str) -> Self {
        let entries = text.lines().filter_map(|line| line.split_once(" => "));
        let (patterns, exact): (Vec<_>, Vec<_>) =
            entries.partition(|(english, _)| english.contains("{}"));
        Self { exact: exact.into_iter().collect(), patterns }
    }

    fn translate(&self, text: &str) -> Option<String> {
        if let Some(&translation) = self.exact.get(text) {
            return Some(translation.into());
        }
        let (parts, translation) = self
            .patterns
            .iter()
            .find_map(|&(english, other)| Some((fit(english, text)?, other)))?;
        let mut pieces = translation.split(['{', '}']);
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        while let Some(slot) = pieces.next() {
            let part = parts[slot.trim_start_matches('t').parse::<usize>().ok()? - 1];
            filled += &slot
                .starts_with('t')
                .then(|| self.translate(part))
                .flatten()
                .unwrap_or_else(|| part.into());
            filled += pieces.next().unwrap_or_default();
        }
        Some(filled)
    }
}

/// What stands in `text` where the pattern has `{}`.
fn fit<'a>(pattern: &str, text: &'a str) -> Option<Vec<&'a str>> {
    let (start, rest) = pattern.split_once("{}")?;
    let (between, end) =
        rest.rsplit_once("{}").map_or((None, rest), |(between, end)| (Some(between), end));
    let mut text = text.strip_prefix(start)?.strip_suffix(end)?;
    let mut parts = Vec::new();
    for separator in between.into_iter().flat_map(|between| between.split("{}")) {
        let (part, after) = text.split_once(separator)?;
        parts.push(part);
        text = after;
    }
    parts.push(text);
    Some(parts)
}

impl Language {
    /// `en.txt` rewords the few that are written for programs or for the command line.
    pub fn translate(self, text: &str) -> String {
        let catalogue = if self == Self::Korean { &KOREAN } else { &ENGLISH };
        catalogue.translate(text).unwrap_or_else(|| text.to_owned())
    }
}
