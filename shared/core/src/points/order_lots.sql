-- The lots, live or not, that order $2 of user $1 has moved, or that its imported earn became.
SELECT lots.*
FROM perks.users
JOIN perks.ledger ON ledger.user_key = users.key AND order_id = $2
CROSS JOIN LATERAL (
    SELECT moved_lot.* FROM jsonb_to_recordset(moves) AS moved (lot integer), LATERAL (
        SELECT * FROM perks.dated_lots WHERE user_key = users.key AND number = moved.lot OFFSET 0
    ) AS moved_lot
    UNION ALL
    SELECT * FROM perks.dated_lots
    WHERE legacy_id IS NOT NULL AND kind = 'EARN' AND user_key = users.key AND legacy_entry_id = ledger.id
) AS lots
WHERE users.id = $1
