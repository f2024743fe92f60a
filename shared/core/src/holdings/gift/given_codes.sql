-- The codes of the batches $1 with the serials $2, in that order.
SELECT code, reward AS code_reward, valid_until AS code_valid_until,
    NOT (exhausted OR disabled) AND (valid_until <= perks.now()) IS NOT true AS code_is_usable
FROM unnest($1::bigint[], $2::integer[]) WITH ORDINALITY AS wanted (batch, number, position),
    LATERAL (SELECT * FROM perks.coupon_states WHERE batch_id = batch AND serial = number OFFSET 0) AS codes
ORDER BY position
