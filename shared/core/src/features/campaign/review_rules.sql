-- The thresholds for approval, the limits of the key $1, and whether the whole budget of campaign $2 was counted
-- against that key.
SELECT approval_over_points, approval_over_days, points_per_day, days_per_day,
    (SELECT charged_to = $1 FROM perks.campaigns WHERE id = $2) IS true AS was_charged
FROM perks.settings LEFT JOIN (SELECT * FROM perks.api_keys WHERE name = $1) AS key ON true WHERE only_row
