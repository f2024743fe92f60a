-- Stores the facts of locked users, with the free time settled under their old facts.
WITH updated AS (
    UPDATE perks.users
    SET version = version + 1, label = new.label, paid_until = new.paid_until,
        organization = new.organization, closed = new.closed,
        free_from = new.free_from, free_micros = new.free_micros,
        paid_until_as_of = new.paid_until_as_of, organization_as_of = new.organization_as_of,
        closed_as_of = new.closed_as_of, label_as_of = new.label_as_of
    FROM unnest(
        $1::text[], $2::text[], $3::timestamptz[], $4::boolean[], $5::boolean[], $6::timestamptz[],
        $7::bigint[], $8::timestamptz[], $9::timestamptz[], $10::timestamptz[], $11::timestamptz[],
        $12::boolean[]
    ) AS new (
        id, label, paid_until, organization, closed, free_from, free_micros,
        paid_until_as_of, organization_as_of, closed_as_of, label_as_of, facts_changed
    )
    WHERE users.id = ANY(ARRAY[new.id])
    RETURNING key, version, new.*
)
INSERT INTO perks.billing_changes (user_key, version, at, paid_until, organization, closed, actor)
SELECT key, version, free_from, paid_until, organization, closed, $13 FROM updated WHERE facts_changed
