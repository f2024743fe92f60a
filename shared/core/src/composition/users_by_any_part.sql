-- Up to $3 users, other than $2, who have the text $1 in their id or label.
SELECT * FROM (
    SELECT id AS user_id, label, closed FROM perks.users
    WHERE perks.searchable(id || ' ' || coalesce(label, '')) LIKE '%' || perks.searchable($1) || '%' AND id <> ALL($2)
    LIMIT $3
) AS found
ORDER BY user_id
