-- A wallet with the lots, live or not, that its order $2 has moved, or that its imported earn became.
SELECT wallet.*, ARRAY(
    SELECT ROW(key, number, original, remaining, expired, lots.created_at, expires_at, revoked, converted, legacy_entry_id, old_debits)
    FROM perks.ledger, LATERAL (
        SELECT moved_lot.* FROM jsonb_array_elements(moves) AS moved, LATERAL (
            SELECT * FROM perks.dated_lots WHERE user_key = key AND number = (moved ->> 'lot')::integer OFFSET 0
        ) AS moved_lot
        UNION ALL
        SELECT * FROM perks.dated_lots
        WHERE moves IS NULL AND kind = 'EARN' AND user_key = key AND legacy_entry_id = ledger.id
    ) AS lots
    WHERE ledger.user_key = key AND order_id = $2
) AS order_lots
FROM ({}) AS wallet
