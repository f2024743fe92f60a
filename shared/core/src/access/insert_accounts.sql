-- Creates users with their facts in place. Any fact that is set is the first entry of their history.
WITH created AS (
    INSERT INTO perks.users (
        id, label, paid_until, organization, closed, free_from, free_micros,
        paid_until_as_of, organization_as_of, closed_as_of, label_as_of
    )
    SELECT id, label, paid_until, organization, closed, free_from, free_micros,
           paid_until_as_of, organization_as_of, closed_as_of, label_as_of
    FROM unnest(
        $1::text[], $2::text[], $3::timestamptz[], $4::boolean[], $5::boolean[], $6::timestamptz[],
        $7::bigint[], $8::timestamptz[], $9::timestamptz[], $10::timestamptz[], $11::timestamptz[],
        $12::boolean[]
    ) AS new (
        id, label, paid_until, organization, closed, free_from, free_micros,
        paid_until_as_of, organization_as_of, closed_as_of, label_as_of, facts_changed
    )
    RETURNING key, version, free_from, paid_until, organization, closed
)
INSERT INTO perks.billing_changes (user_key, version, at, paid_until, organization, closed, actor)
SELECT *, $13 FROM created WHERE paid_until IS NOT NULL OR organization OR closed
