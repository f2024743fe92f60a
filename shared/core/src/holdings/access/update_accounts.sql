-- Stores users' facts, with the free time settled under their old facts. It fails if one has changed
-- since it was read.
UPDATE perks.users
SET version = CASE WHEN users.version = new.version THEN new.version + 1 ELSE perks.lost_race() END,
    label = new.label, paid_until = new.paid_until, organization = new.organization, closed = new.closed,
    paid_until_as_of = new.paid_until_as_of, organization_as_of = new.organization_as_of,
    closed_as_of = new.closed_as_of, label_as_of = new.label_as_of,
    free_from = new.free_from, free_micros = new.free_micros,
    spans_free_micros = new.free_micros, spans_gift_count = users.gift_count, stored_coupon_spans = new.coupon_spans
FROM (
    SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::timestamptz[]), unnest($4::boolean[]),
        unnest($5::boolean[]), unnest($6::timestamptz[]), unnest($7::timestamptz[]), unnest($8::timestamptz[]),
        unnest($9::timestamptz[]), unnest($10::timestamptz[]), unnest($11::bigint[]), unnest($12::bigint[]),
        unnest($13::jsonb[])
) AS new (
    id, label, paid_until, organization, closed, free_from,
    paid_until_as_of, organization_as_of, closed_as_of, label_as_of, version, free_micros, coupon_spans
)
WHERE users.id = ANY(ARRAY[new.id])
RETURNING true
