-- Creates users with their facts in place. Any fact that is set is the first entry of their history.
-- It returns their keys, in the order of their ids.
WITH created AS (
    INSERT INTO perks.users (
        id, label, paid_until, organization, closed, free_from,
        paid_until_as_of, organization_as_of, closed_as_of, label_as_of, birthday, birthday_as_of
    )
    SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::timestamptz[]), unnest($4::boolean[]),
        unnest($5::boolean[]), unnest($6::timestamptz[]), unnest($7::timestamptz[]), unnest($8::timestamptz[]),
        unnest($9::timestamptz[]), unnest($10::timestamptz[]), unnest($11::smallint[]), unnest($12::timestamptz[])
    RETURNING *
), logged AS (
    INSERT INTO perks.billing_changes (user_key, version, at, paid_until, organization, closed, actor)
    SELECT key, version, free_from, paid_until, organization, closed, $13
    FROM created WHERE paid_until IS NOT NULL OR organization OR closed
)
SELECT key FROM created ORDER BY id
