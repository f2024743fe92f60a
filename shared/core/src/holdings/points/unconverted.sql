-- Up to $5 unconverted rows of the users $1, in that order and each user's oldest first. Those of the
-- user $2 come after the row ($3, $4).
SELECT old_rows.*
FROM unnest($1::bigint[]) AS wanted (key),
LATERAL (SELECT unconverted_from, unconverted_since FROM perks.users WHERE key = wanted.key OFFSET 0) AS mark,
LATERAL (
    SELECT user_key, id, amount, created_at, arrived_at
    FROM perks.ledger
    
    WHERE user_key = wanted.key AND arrived_at IS NOT NULL
      AND (created_at, id) > (CASE WHEN wanted.key = $2 THEN $3 ELSE unconverted_since END,
                              CASE WHEN wanted.key = $2 THEN $4::bigint ELSE 0 END)
    ORDER BY created_at, id OFFSET 0
    ) AS old_rows
WHERE id >= unconverted_from
LIMIT $5
