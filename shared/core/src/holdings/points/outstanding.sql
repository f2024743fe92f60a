-- The live points of the users with keys from $1 to $2, by the month of their last moment, and those
-- users' debt and unconverted rows. Points are first summed by the quarter hour, on which every zone's
-- midnight falls, so that few times need converting.
SELECT coalesce(to_char(quarter AT TIME ZONE time_zone, 'YYYY-MM'), 'never') AS part, sum(points)::bigint AS points
FROM perks.settings, (
    SELECT date_bin('15 minutes', expires_at - interval '1 microsecond', 'epoch') AS quarter, sum(remaining) AS points
    FROM perks.dated_lots
    WHERE user_key BETWEEN $1 AND $2 AND live AND coalesce(expires_at, 'infinity') > (SELECT perks.now())
    GROUP BY 1
) AS by_quarter
GROUP BY 1
UNION ALL
SELECT unnest(ARRAY['debt', 'unconverted']), unnest(ARRAY[coalesce(sum(debt), 0), coalesce(sum(unconverted_sum), 0)])::bigint
FROM perks.users WHERE key BETWEEN $1 AND $2 AND (debt > 0 OR unconverted_rows > 0)
