-- Prefix search as two index ranges. ($2, $3, $4) is the last row of the page before.
(
    SELECT false AS by_label, id AS sort, id AS user_id, label, closed FROM perks.users
    WHERE NOT $2 AND id >= $1 AND id < $1 || chr(1114111) AND id > $4
    ORDER BY id LIMIT $5
) UNION ALL (
    SELECT true, lower(label) COLLATE "C", id, label, closed FROM perks.users
    WHERE label IS NOT NULL AND $1 <> '' AND NOT starts_with(id, $1)
      AND lower(label) COLLATE "C" >= greatest(lower($1) COLLATE "C", CASE WHEN $2 THEN $3 END)
      AND lower(label) COLLATE "C" < lower($1) || chr(1114111)
      AND (NOT $2 OR (lower(label) COLLATE "C", id) > ($3, $4))
    ORDER BY 2, 3 LIMIT $5
)
ORDER BY 1, 2, 3 LIMIT $5
