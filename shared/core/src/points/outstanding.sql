-- The points that are live at $1, by the month of their last moment. They are first summed by the
-- quarter hour, on which every zone's midnight falls, so that few times need converting.
SELECT to_char(quarter AT TIME ZONE time_zone, 'YYYY-MM') AS month, sum(points)::bigint AS points
FROM perks.settings, (
    SELECT date_bin('15 minutes', expires_at - interval '1 microsecond', 'epoch') AS quarter, sum(remaining) AS points
    FROM perks.dated_lots
    WHERE live AND coalesce(expires_at, 'infinity') > $1
    GROUP BY 1
) AS by_quarter
GROUP BY 1 ORDER BY 1
