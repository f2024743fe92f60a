-- Stores locked payments as they now are.
UPDATE perks.payments
SET user_key = (SELECT key FROM perks.users WHERE users.id = new.user_id),
    paid_at = new.paid_at,
    amount = new.amount, currency = new.currency, status = new.status, as_of = new.as_of,
    stated_as_of = new.stated_as_of,
    status_stored_at = CASE WHEN payments.status = new.status THEN status_stored_at ELSE perks.now() END
FROM (
    SELECT unnest($1::text[]), unnest($2::text[]), unnest($3::timestamptz[]), unnest($4::bigint[]),
        unnest($5::text[]), unnest($6::perks.payment_status[]), unnest($7::timestamptz[]),
        unnest($8::timestamptz[])
) AS new (id, user_id, paid_at, amount, currency, status, as_of, stated_as_of)
WHERE payments.id = ANY(ARRAY[new.id])
