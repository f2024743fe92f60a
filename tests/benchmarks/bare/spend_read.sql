-- The live lots of user $1, with the row's version and the time, unless the order $2 has been seen
-- before or a ledger migration has something to say about the wallet.
SELECT (SELECT perks.now()), key, version, number, remaining, created_at, expires_at
FROM (
    SELECT key, version FROM perks.users
    WHERE id = $1 AND unconverted_rows = 0 AND (SELECT phase FROM perks.settings) <> 'importing'
      AND (SELECT true FROM perks.ledger WHERE user_key = key AND order_id = $2 LIMIT 1) IS NULL
) AS users, LATERAL (
    SELECT number, remaining, created_at, expires_at FROM perks.dated_lots WHERE user_key = key AND live LIMIT 101
) AS lots
