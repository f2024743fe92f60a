//! Charts as inline SVG, coloured by the style sheet.

use maud::{Markup, html};
use perks_core::statistics::Comparison;
use perks_core::words;

const WIDTH: f64 = 520.0;
const PLOT_HEIGHT: f64 = 140.0;
const TOP: f64 = 20.0;
const MOST_LABELS: usize = 7;

/// A bar for each label. The tallest carries its value, and the others show theirs on hover.
pub fn bars(title: &str, bars: &[(String, i64)]) -> Markup {
    let tallest = bars.iter().map(|&(_, value)| value).max().unwrap_or(0).max(1);
    let first_tallest = bars.iter().position(|&(_, value)| value == tallest);
    let (slot, base) = ((WIDTH - 40.0) / bars.len().max(1) as f64, TOP + PLOT_HEIGHT);
    let thickness = (slot * 0.7).min(56.0);
    html! {
        svg.chart viewBox={ "0 0 " (WIDTH) " " (base + 24.0) } role="img" aria-label=(title) {
            @for (index, (label, value)) in bars.iter().enumerate() {
                @let (middle, height) = (20.0 + slot * (index as f64 + 0.5), PLOT_HEIGHT * *value as f64 / tallest as f64);
                rect x=(middle - thickness / 2.0) y=(base - height) width=(thickness) height=(height) rx="2" {
                    title { (label) ": " (words::number(*value)) }
                }
                @if first_tallest == Some(index) || bars.len() <= MOST_LABELS {
                    text.value x=(middle) y=(base - height - 6.0) { (words::number(*value)) }
                }
                @if (bars.len() - 1 - index).is_multiple_of(bars.len().div_ceil(MOST_LABELS)) {
                    text x=(middle) y=(base + 18.0) { (label) }
                }
            }
            line x1="0" x2=(WIDTH) y1=(base) y2=(base) {}
        }
    }
}

/// Spans end to end, each as a style class and a length.
pub fn strip(spans: &[(&str, i64)]) -> Markup {
    let total = spans.iter().map(|&(_, length)| length).sum::<i64>().max(1) as f64;
    let placed = spans.iter().scan(0.0, |start, &(class, length)| {
        let (from, share) = (*start, 100.0 * length as f64 / total);
        *start += share;
        Some((class, from, share))
    });
    html! {
        svg.strip aria-hidden="true" {
            @for (class, from, share) in placed {
                rect class=(class) x={ (from) "%" } width={ (share) "%" } height="100%" {}
            }
        }
    }
}

/// An estimate and its interval on a line, with a mark at zero.
pub fn interval(title: &str, comparison: Comparison, label: impl Fn(f64) -> String) -> Markup {
    let Comparison { low, difference, high, .. } = comparison;
    let (least, most) = (low.min(0.0), high.max(0.0));
    let x = |value: f64| {
        110.0 + (WIDTH - 220.0) * if most > least { (value - least) / (most - least) } else { 0.5 }
    };
    html! {
        svg.chart.interval.clear[comparison.is_clear()] viewBox={ "0 0 " (WIDTH) " 84" } role="img"
            aria-label={ (title) ": " (label(difference)) " (" (label(low)) " – " (label(high)) ")" } {
            line x1=(x(0.0)) x2=(x(0.0)) y1="24" y2="62" {}
            text x=(x(0.0)) y="78" { "0" }
            rect x=(x(low)) y="37" width=(x(high) - x(low)) height="10" rx="5" {}
            circle cx=(x(difference)) cy="42" r="7" {}
            text.value x=(x(difference)) y="18" { (label(difference)) }
            text.before x=(x(low) - 10.0) y="46" { (label(low)) }
            text.after x=(x(high) + 10.0) y="46" { (label(high)) }
        }
    }
}
