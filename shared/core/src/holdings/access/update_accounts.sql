-- Stores users' facts, with the free time settled under their old facts. It fails if one has changed
-- since it was read.
UPDATE perks.users
SET version = CASE WHEN users.version = new.version THEN new.version + 1 ELSE perks.lost_race() END,
    label = new.label, paid_until = new.paid_until, organization = new.organization, closed = new.closed,
    paid_until_as_of = new.paid_until_as_of, organization_as_of = new.organization_as_of,
    closed_as_of = new.closed_as_of, label_as_of = new.label_as_of,
    free_from = new.free_from, free_micros = new.free_micros,
    spans_free_micros = CASE WHEN NOT new.was_given_back THEN new.free_micros END,
    spans_gift_count = users.gift_count, stored_coupon_spans = new.coupon_spans,
    deferred = new.deferred, free_ran = new.free_ran, free_ended_at = new.free_ended_at,
    subscribed_until = new.subscribed_until, charge_at = new.charge_at, charged_by = new.charged_by,
    charge_obstacle = new.charge_obstacle, birthday = new.birthday, birthday_as_of = new.birthday_as_of
FROM (
    SELECT unnest($1::bigint[]), unnest($2::bigint[]), unnest($3::text[]), unnest($4::timestamptz[]),
        unnest($5::boolean[]), unnest($6::boolean[]),
        unnest($7::timestamptz[]), unnest($8::timestamptz[]), unnest($9::timestamptz[]), unnest($10::timestamptz[]),
        unnest($11::timestamptz[]), unnest($12::bigint[]), unnest($13::jsonb[]), unnest($14::boolean[]),
        unnest($15::jsonb[]), unnest($16::jsonb[]), unnest($17::timestamptz[]),
        unnest($18::timestamptz[]), unnest($19::timestamptz[]), unnest($20::perks.biller[]), unnest($21::perks.wait[]),
        unnest($22::smallint[]), unnest($23::timestamptz[])
) AS new (
    key, version, label, paid_until, organization, closed,
    paid_until_as_of, organization_as_of, closed_as_of, label_as_of,
    free_from, free_micros, coupon_spans, was_given_back, deferred, free_ran, free_ended_at,
    subscribed_until, charge_at, charged_by, charge_obstacle, birthday, birthday_as_of
)
WHERE users.key = ANY(ARRAY[new.key])
RETURNING true
