-- Adds the points $2 and the days $3 to what the key $1 has given today, as far as it has a limit for them.
INSERT INTO perks.key_usage AS used (key_id, day, points, days, points_limit, days_limit)
SELECT id, (SELECT (now AT TIME ZONE time_zone)::date FROM perks.clock),
    CASE WHEN points_limit IS NULL THEN 0 ELSE $2 END, CASE WHEN days_limit IS NULL THEN 0 ELSE $3 END, points_limit, days_limit
FROM (
    SELECT id, CASE WHEN $2::bigint > 0 THEN points_per_day END AS points_limit, CASE WHEN $3::bigint > 0 THEN days_per_day END AS days_limit
    FROM perks.api_keys WHERE name = $1
) AS key
WHERE coalesce(points_limit, days_limit) IS NOT NULL
ON CONFLICT (key_id, day) DO UPDATE
SET points = used.points + excluded.points, days = used.days + excluded.days,
    points_limit = excluded.points_limit, days_limit = excluded.days_limit
