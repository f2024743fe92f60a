-- Stores drawn codes behind their prefix, in its three forms, and returns the serials that collided.
WITH stored AS (
    INSERT INTO perks.coupons (batch_id, serial, code, spelling, folded)
    SELECT $1, serial, $4 || drawn, $5 || drawn, $6 || drawn
    FROM (SELECT unnest($2::integer[]), unnest($3::text[])) AS new (serial, drawn)
    ON CONFLICT (folded, spelling) DO NOTHING
    RETURNING serial
)
SELECT serial FROM (SELECT unnest($2) AS serial EXCEPT SELECT serial FROM stored) AS collided
WHERE (SELECT count(*) FROM stored) < cardinality($2)
