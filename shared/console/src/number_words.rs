//! Numbers in words, which nobody reads with a zero too many.

use num2words::Num2Words;

use crate::language::Language;

impl Language {
    pub fn spell(self, number: i64) -> String {
        match self {
            Self::English => Num2Words::new(number).to_words().unwrap_or_default(),
            Self::Korean => korean(number.unsigned_abs()),
        }
    }
}

/// As on a cheque, with every 일 written out.
fn korean(number: u64) -> String {
    const DIGITS: [&str; 10] = ["영", "일", "이", "삼", "사", "오", "육", "칠", "팔", "구"];
    let below_ten_thousand = |group: u64| -> String {
        let places = [(1_000, "천"), (100, "백"), (10, "십"), (1, "")]
            .map(|(place, name)| (group / place % 10, name));
        places
            .iter()
            .filter(|(digit, _)| *digit > 0)
            .map(|&(digit, name)| [DIGITS[digit as usize], name].concat())
            .collect()
    };
    let groups = [(16, "경"), (12, "조"), (8, "억"), (4, "만"), (0, "")]
        .map(|(zeros, name)| (number / 10_u64.pow(zeros) % 10_000, name));
    let spoken = Vec::from_iter(
        groups
            .iter()
            .filter(|(group, _)| *group > 0)
            .map(|&(group, name)| below_ten_thousand(group) + name),
    );
    if spoken.is_empty() { DIGITS[0].into() } else { spoken.join(" ") }
}

#[cfg(test)]
mod tests {
    use super::Language::{English, Korean};

    #[test]
    fn numbers_are_spelled_in_each_languages_own_groups() {
        assert_eq!(English.spell(1_000_000_000), "one billion");
        for (number, words) in [
            (0, "영"),
            (30, "삼십"),
            (10_001, "일만 일"),
            (1_000_000_000, "일십억"),
            (120_003_400, "일억 이천만 삼천사백"),
        ] {
            assert_eq!(Korean.spell(number), words);
        }
    }
}
