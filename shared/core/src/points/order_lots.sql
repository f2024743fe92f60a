-- The lots, live or not, that order $2 of user $1 has moved.
SELECT lots.*
FROM perks.users
JOIN perks.ledger ON ledger.user_key = users.key AND order_id = $2
CROSS JOIN jsonb_to_recordset(moves) AS moved (lot integer)
CROSS JOIN LATERAL (
    SELECT * FROM perks.dated_lots WHERE user_key = users.key AND number = moved.lot OFFSET 0
) AS lots
WHERE users.id = $1
