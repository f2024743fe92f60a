-- The lots, live or not, that order $2 of user $1 has moved, or that its imported earn became.
SELECT lots.*
FROM perks.ledger, LATERAL (
    SELECT moved_lot.* FROM jsonb_to_recordset(moves) AS moved (lot integer), LATERAL (
        SELECT * FROM perks.dated_lots WHERE user_key = ledger.user_key AND number = moved.lot OFFSET 0
    ) AS moved_lot
    UNION ALL
    SELECT * FROM perks.dated_lots
    WHERE moves IS NULL AND kind = 'EARN' AND user_key = ledger.user_key AND legacy_entry_id = ledger.id
) AS lots
WHERE ledger.user_key = (SELECT key FROM perks.users WHERE id = $1) AND order_id = $2
