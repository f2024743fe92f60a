-- The currencies of the PAID payments from $1 until $2. It steps through the index a currency at a time.
WITH RECURSIVE seen (code) AS (
    SELECT min(currency) FROM perks.payments WHERE status = 'PAID' AND currency > ''
    UNION ALL
    SELECT (SELECT min(currency) FROM perks.payments WHERE status = 'PAID' AND currency > code)
    FROM seen WHERE code IS NOT NULL
)
SELECT code FROM seen
WHERE (SELECT min(paid_at) FROM perks.payments WHERE status = 'PAID' AND currency = code AND paid_at >= $1) < $2
