-- Claims up to $3 deferrals of connector $1 whose next try is due at $2, and schedules the try after this one: at $5
-- until there have been $4 tries, and at $6 from then on. A deferral that is no longer pending and whose period has
-- ended gets no slow tries. The courier may move only a charge that is due after $7.
UPDATE perks.deferrals
SET tries = tries + 1,
    next_try_at = CASE WHEN tries + 1 < $4 THEN $5::timestamptz WHEN status = 'pending' OR ends_at > $2 THEN $6 END
FROM (
    SELECT user_key, number FROM perks.deferrals WHERE connector = $1 AND next_try_at <= $2
    ORDER BY next_try_at LIMIT $3 FOR NO KEY UPDATE SKIP LOCKED
) AS owed (key, owed_number)
WHERE user_key = ANY(ARRAY[owed.key]) AND number = owed_number
RETURNING deferrals.*, status = 'cancelled' AS is_cancelled,
    status = 'pending' AND tries > 1 AS is_repeat, status = 'pending' AND starts_at > $7 AS may_change,
    coalesce(
        (SELECT customer_id FROM perks.subscriptions WHERE subscriptions.user_key = owed.key AND id = subscription_id),
        (SELECT id FROM perks.users WHERE users.key = user_key)
    ) AS customer_id,
    (SELECT product_id FROM perks.subscriptions WHERE subscriptions.user_key = owed.key AND id = subscription_id)
