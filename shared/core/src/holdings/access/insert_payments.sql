-- Stores new payments, whose users exist.
INSERT INTO perks.payments (id, user_key, paid_at, amount, currency, status, as_of, stated_as_of)
SELECT id, (SELECT key FROM perks.users WHERE users.id = user_id),
    paid_at, amount, currency, status, as_of, stated_as_of
FROM (
    SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::timestamptz[]), unnest($4::bigint[]),
        unnest($5::text[]), unnest($6::perks.payment_status[]), unnest($7::timestamptz[]),
        unnest($8::timestamptz[])
) AS new (id, user_id, paid_at, amount, currency, status, as_of, stated_as_of)
