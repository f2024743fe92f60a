-- The live lots of user $1, with the row's version and the time, unless the order $2 or the
-- idempotency key $3 has been seen before, or the wallet has old rows to convert.
SELECT (SELECT perks.now()), version, number, remaining, created_at, expires_at, key
FROM perks.users JOIN perks.dated_lots ON user_key = key AND live
WHERE id = $1 AND unconverted_rows = 0 AND (SELECT phase FROM perks.settings) <> 'importing'
  AND NOT EXISTS (SELECT FROM perks.ledger WHERE ledger.user_key = (SELECT key FROM perks.users WHERE id = $1) AND order_id = $2)
  AND NOT EXISTS (SELECT FROM perks.idempotency WHERE key_hash = $3)
LIMIT 101
