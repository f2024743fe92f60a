-- Gives the user $2 the subscriptions, deferrals and payments of the user $1. Paid time that ends at $3 becomes the
-- subscription $4, so that the survivor's own paid_until does not replace it.
WITH subscriptions AS (
    UPDATE perks.subscriptions
    SET user_key = $2, customer_id = coalesce(customer_id, (SELECT id FROM perks.users WHERE key = $1))
    WHERE user_key = $1
), deferrals AS (
    UPDATE perks.deferrals
    SET user_key = $2, number = number + (SELECT coalesce(max(number), 0) FROM perks.deferrals WHERE user_key = $2)
    WHERE user_key = $1
), payments AS (
    UPDATE perks.payments SET user_key = $2 WHERE user_key = $1
)
INSERT INTO perks.subscriptions (user_key, id, paid_until, biller, renews, is_stopped, is_deferrable)
SELECT $2, $4, $3, 'host', false, false, false WHERE $3::timestamptz IS NOT NULL
