//! Several writes as one statement, which is atomic and costs one round trip with no transaction open.

use std::fmt::Write;

use super::Sql;

/// What a write stores. No two of its statements may change the same row, and none sees another's rows.
#[derive(Default)]
pub(crate) struct Changes {
    guards: Vec<Sql>,
    events: Vec<Sql>,
    writes: Vec<Sql>,
}

impl Changes {
    /// Adds a statement that takes a lock, such as the update of a user's row, and fails the whole write if the data
    /// has changed since it was read. Guards run in the order given, before any other write. Each must return a row.
    pub fn guard(&mut self, statement: Sql) {
        self.guards.push(statement);
    }

    pub fn write(&mut self, statement: impl Into<Option<Sql>>) {
        self.writes.extend(statement.into());
    }

    /// Events are stored in the order given, once the guards hold their locks. Each must return a row.
    pub fn add_events(&mut self, events: Option<Sql>) {
        self.events.extend(events);
    }

    /// `WITH s0 AS (…), s1 AS (…) SELECT`, asking for the rows of the guards and the events. PostgreSQL
    /// runs the writes that nothing asks for afterwards, in an order of its own.
    pub fn into_statement(self) -> Option<Sql> {
        let in_order = (0..self.guards.len() + self.events.len())
            .map(|number| format!("EXISTS (TABLE s{number})"));
        let select = format!(" SELECT {}", in_order.collect::<Vec<_>>().join(", "));
        let wakes_relay = self.events.iter().any(|statement| statement.wakes_relay);
        let (mut text, mut params) = (String::new(), Vec::new());
        for (number, statement) in
            self.guards.into_iter().chain(self.events).chain(self.writes).enumerate()
        {
            write!(text, "{} s{number} AS (", if number == 0 { "WITH" } else { "," }).ok();
            push_renumbered(&mut text, &statement.text, params.len());
            text += "\n)";
            params.extend(statement.params);
        }
        (!text.is_empty()).then(|| Sql {
            text: (text + &select).into(),
            params,
            is_script: false,
            wakes_relay,
        })
    }
}

/// Adds `earlier` to the number of each parameter.
fn push_renumbered(text: &mut String, statement: &str, earlier: usize) {
    let mut parts = statement.split('$');
    *text += parts.next().unwrap_or_default();
    for part in parts {
        let (number, rest) = part.split_at(part.bytes().take_while(u8::is_ascii_digit).count());
        let number: usize =
            number.parse().expect("a dollar sign in these statements starts a parameter");
        write!(text, "${}{rest}", number + earlier).ok();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::db::sql;

    #[test]
    fn guards_come_first_and_parameters_are_numbered_through() {
        let mut changes = Changes::default();
        changes.write(sql!("INSERT INTO a VALUES ($1, $2, $1)", 1, 2));
        changes.guard(sql!("SELECT $1", 3));
        let merged = changes.into_statement().unwrap();
        let expected = "WITH s0 AS (SELECT $1\n), s1 AS (INSERT INTO a VALUES ($2, $3, $2)\n) SELECT EXISTS (TABLE s0)";
        assert_eq!((&*merged.text, merged.params.len()), (expected, 3));
        assert!(Changes::default().into_statement().is_none());
    }
}
