-- The user $1 with the time and the gifts that the rules look at, once for each code that folds to $2,
-- or once with no code. The gifts are the same in every row.
SELECT key, version, closed, gift_count, paid_until, organization, free_from, free_micros,
       debt, lot_count, unconverted_rows, unconverted_sum, redeem_attempts, clock.*,
       batch_id, batch_version, serial, spelling, reward, valid_from, valid_until,
       per_user_limit, allow_subscribers, exhausted, disabled, revoked,
       to_json(ARRAY(
           SELECT holdings FROM perks.holdings
           WHERE user_key = key AND gift_count > 0 AND (free_micros > 0 OR batch_id IS NOT NULL)
       )) AS gifts
FROM perks.users CROSS JOIN perks.clock
LEFT JOIN perks.typed_coupons ON typed_as = $2
WHERE id = $1
