-- Counts a piece of an audience in one pass. The sample is the first and last user of each kind of
-- access, which costs no sort and shows each case that the reward will meet.
SELECT users.key IS NULL AS unknown, closed IS true AS closed,
    is_paying IS true AS paying,
    free_micros > 0 IS true AS has_free_time,
    charged_by, charge_obstacle, is_covered_for_longer IS true AS is_covered_for_longer, charge_at <= (SELECT perks.now()) IS true AS is_due,
    count(*) AS members, min(users.key) AS first_key, max(users.key) AS last_key
FROM (SELECT key FROM ({}) AS members WHERE {keys}) AS audience
LEFT JOIN (SELECT * FROM perks.access_ends WHERE {keys}) AS users USING (key)
GROUP BY 1, 2, 3, 4, 5, 6, 7, 8
