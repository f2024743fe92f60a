-- Those of the rows whose user_key is, or was merged with, somebody on the list.
SELECT * FROM ({}) AS rows
WHERE (
    SELECT count(*)
    FROM (SELECT coalesce((SELECT current_key FROM perks.merges WHERE user_key = rows.user_key), rows.user_key)) AS person (own_key),
        LATERAL (SELECT id FROM perks.users WHERE key = own_key UNION ALL SELECT merged_id FROM perks.merges WHERE current_key = own_key) AS family,
        LATERAL (SELECT FROM perks.list_members WHERE list_id = {list} AND user_id = family.id OFFSET 0) AS listed
) > 0
