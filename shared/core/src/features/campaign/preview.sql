-- Counts a piece of an audience in one pass. The sample is the first and last user of each kind of
-- access, which costs no sort and shows each case that the reward will meet.
SELECT users.key IS NULL AS unknown, closed IS true AS closed,
    (organization OR paid_until > (SELECT perks.now())) IS true AS paying,
    free_micros > 0 IS true AS has_free_time,
    count(*) AS members, min(users.key) AS first_key, max(users.key) AS last_key
FROM (SELECT * FROM ({}) AS members WHERE {keys}) AS audience
LEFT JOIN (SELECT * FROM perks.users WHERE {keys}) AS users USING (key)
GROUP BY 1, 2, 3, 4
