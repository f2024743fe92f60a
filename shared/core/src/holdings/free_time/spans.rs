//! Sets of half-open intervals of microseconds.

use postgres_types::{FromSql, Json, Type};

use crate::db::record::Decoded;

type Span = (i64, i64);

/// In order, with a gap between any two.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Spans(Vec<Span>);

pub(super) fn length(spans: impl Iterator<Item = Span>) -> i64 {
    spans.map(|(start, end)| end - start).sum()
}

/// The parts that lie between two points.
pub(super) fn clipped(
    spans: impl Iterator<Item = Span>,
    from: i64,
    to: i64,
) -> impl Iterator<Item = Span> {
    spans.map(move |(start, end)| (start.max(from), end.min(to))).filter(|(start, end)| start < end)
}

/// The earliest parts that add up to at most this length.
pub(super) fn first(
    spans: impl Iterator<Item = Span>,
    mut length: i64,
) -> impl Iterator<Item = Span> {
    let taken = spans.map(move |(start, end)| {
        let taken = end.saturating_sub(start).min(length);
        length -= taken;
        (start, start + taken)
    });
    taken.filter(|(start, end)| start < end)
}

impl Spans {
    pub(super) fn within(&self, from: i64, to: i64) -> impl Iterator<Item = Span> {
        clipped(self.0.iter().copied(), from, to)
    }

    pub(super) fn contains(&self, point: i64) -> bool {
        self.within(point, point + 1).next().is_some()
    }

    pub(super) fn add(&mut self, from: i64, to: i64) {
        if from < to {
            *self = self
                .within(i64::MIN, from)
                .chain([(from, to)])
                .chain(self.within(to, i64::MAX))
                .collect();
        }
    }

    pub(super) fn remove(&mut self, from: i64, to: i64) {
        if from < to {
            *self = self.within(i64::MIN, from).chain(self.within(to, i64::MAX)).collect();
        }
    }

    /// Deletes `length` at `from`, and shifts later spans down to close the gap. Cutting 3 at 0 turns (5, 10) into (2,
    /// 7).
    pub(super) fn cut(&mut self, from: i64, length: i64) {
        let moved = |point: i64| point - (point - from).clamp(0, length);
        *self = self.0.iter().map(|&(start, end)| (moved(start), moved(end))).collect();
    }

    pub(super) fn keep_last_spans(&mut self, count: usize) {
        self.0.drain(..self.0.len().saturating_sub(count));
    }

    /// Keeps the latest parts that add up to this length.
    pub(super) fn keep_last_micros(&mut self, kept: i64) {
        let all = || self.0.iter().copied();
        if let Some((_, dropped_until)) = first(all(), (length(all()) - kept).max(0)).last() {
            self.remove(i64::MIN, dropped_until);
        }
    }

    pub fn as_stored(&self) -> Option<Json<Vec<Span>>> {
        (!self.0.is_empty()).then(|| Json(self.0.clone()))
    }
}

/// From spans that are in order. Those that touch become one.
impl FromIterator<Span> for Spans {
    fn from_iter<I: IntoIterator<Item = Span>>(spans: I) -> Self {
        let mut joined: Vec<Span> = Vec::new();
        for (start, end) in spans {
            match joined.last_mut() {
                Some((_, last_end)) if *last_end == start => *last_end = end,
                _ if start < end => joined.push((start, end)),
                _ => {}
            }
        }
        Self(joined)
    }
}

impl FromSql<'_> for Spans {
    fn from_sql(kind: &Type, json: &[u8]) -> Decoded<Self> {
        Json::from_sql(kind, json).map(|Json(spans)| Self(spans))
    }

    fn from_sql_null(_: &Type) -> Decoded<Self> {
        Ok(Self::default())
    }

    postgres_types::accepts!(JSONB);
}
