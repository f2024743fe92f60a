-- The live points of user $1, in total and at their soonest expiry.
SELECT debt, totals.*
FROM perks.users, LATERAL (
    SELECT coalesce(sum(points), 0)::bigint AS balance, min(expires_at) AS next_expiry,
           coalesce((array_agg(points ORDER BY expires_at) FILTER (WHERE expires_at IS NOT NULL))[1], 0)::bigint
               AS next_expiry_amount
    FROM (
        SELECT expires_at, sum(remaining) AS points FROM perks.dated_lots
        WHERE user_key = key AND live AND coalesce(expires_at, 'infinity') > (SELECT perks.now())
        GROUP BY expires_at
    ) AS by_expiry
) AS totals
WHERE id = $1
