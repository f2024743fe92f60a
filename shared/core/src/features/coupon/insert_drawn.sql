-- Stores drawn codes behind their prefix, in its three forms, and returns the serials that collided.
-- The serials after $8 belong to the users $7, as far as those go.
WITH stored AS (
    INSERT INTO perks.coupons (batch_id, serial, code, spelling, folded, owner_key)
    SELECT $1, serial, $4 || drawn, $5 || drawn, $6 || drawn, ($7::bigint[])[serial - $8]
    FROM (SELECT unnest($2::integer[]), unnest($3::text[])) AS new (serial, drawn)
    ON CONFLICT (folded, spelling) DO NOTHING
    RETURNING serial
)
SELECT serial FROM (SELECT unnest($2) AS serial EXCEPT SELECT serial FROM stored) AS collided
WHERE (SELECT count(*) FROM stored) < cardinality($2)
