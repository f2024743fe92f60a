-- Counts an audience in one pass. The sample is the first and last user of each kind of access, which
-- costs no sort and shows each case that the reward will meet.
WITH groups AS (
    SELECT users.key IS NULL AS unknown, closed,
           organization OR paid_until > (SELECT perks.now()) AS paying,
           count(*) AS members, min(users.key) AS first_key, max(users.key) AS last_key
    FROM ({}) AS audience LEFT JOIN perks.users USING (key)
    GROUP BY 1, 2, 3, free_micros > 0
)
SELECT coalesce(sum(members), 0)::bigint AS targets,
       coalesce(sum(members) FILTER (WHERE unknown), 0)::bigint AS unknown,
       coalesce(sum(members) FILTER (WHERE closed), 0)::bigint AS closed,
       coalesce(sum(members) FILTER (WHERE paying AND NOT closed), 0)::bigint AS paying_now,
       ARRAY(SELECT unnest(ARRAY[first_key, last_key]) FROM groups WHERE NOT closed) AS sample_keys
FROM groups
