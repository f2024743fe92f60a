-- What became of some gifts, which are those at the braces. A gift that a merge carried over has a row for
-- each copy too, since a copy can have time left or be revoked. Its points and its code are on its first row.
WITH given AS ({}), copies AS (
    SELECT copy.* FROM given, LATERAL (SELECT current_key FROM perks.merges WHERE user_key = given.user_key OFFSET 0) AS merges,
        LATERAL (SELECT current_key UNION ALL SELECT user_key FROM perks.merges AS other WHERE other.current_key = merges.current_key) AS family (key),
        LATERAL (SELECT * FROM perks.gifts WHERE user_key = family.key OFFSET 0) AS copy
    WHERE (copy.carried_key, copy.carried_number) = (given.user_key, given.number) AND given.length_micros > 0
), rows AS (
    SELECT user_key, number, user_key AS first_key, number AS first_number, true AS is_first, length_micros, reward, lot_number, code_serial, length_micros AS first_micros FROM given
    UNION ALL
    SELECT user_key, number, carried_key, carried_number, false, length_micros, reward, NULL, NULL,
        (SELECT length_micros FROM perks.gifts WHERE user_key = copies.carried_key AND number = copies.carried_number)
    FROM copies
)
SELECT now, first_key, first_number, is_first, perks.reward_size(rows.reward)::float8 AS size, first_micros, length_micros,
    (SELECT removed_micros FROM perks.revocations WHERE user_key = rows.user_key AND gift_number = rows.number),
    -- Free time is used in the order given, so a gift's place in the queue follows from the later ones.
    CASE WHEN length_micros > 0 AND free_micros > 0 AND gift_count > rows.number THEN (
        SELECT sum(length_micros - coalesce(removed_micros, 0))::bigint FROM perks.holdings
        WHERE user_key = rows.user_key AND number > rows.number AND length_micros > 0
    ) END AS later_micros,
    paid_until, subscribed_until, organization, free_from, free_micros, NULL::jsonb AS coupon_spans, deferred, free_ran,
    free_ended_at, charge_at, charged_by, charge_obstacle,
    coalesce(lot.expired + CASE WHEN lot.expires_at <= now THEN lot.remaining ELSE 0 END, 0)
        + CASE WHEN code.is_open AND code.valid_until <= now THEN 1 ELSE 0 END AS expired,
    coalesce(CASE WHEN lot.expires_at <= now THEN 0 ELSE lot.remaining END, 0)
        + CASE WHEN code.is_open AND (code.valid_until <= now) IS NOT true THEN 1 ELSE 0 END AS outstanding,
    coalesce(taken.points, 0) + CASE WHEN code.is_stopped THEN 1 ELSE 0 END AS taken_back
FROM rows
CROSS JOIN (SELECT (SELECT perks.now())) AS clock (now)
CROSS JOIN LATERAL (
    SELECT key, closed, gift_count, paid_until, subscribed_until, organization, free_from, free_micros, deferred, free_ran,
        free_ended_at, charge_at, charged_by, charge_obstacle
    FROM perks.users WHERE key = rows.user_key OFFSET 0
) AS users
LEFT JOIN LATERAL (SELECT current_key, lot_offset FROM perks.merges WHERE users.closed AND user_key = rows.user_key OFFSET 0) AS merges ON true
LEFT JOIN LATERAL (
    SELECT user_key, number, remaining, expired, expires_at, revoked FROM perks.lots
    WHERE lot_number IS NOT NULL AND user_key = coalesce(current_key, key) AND number = lot_number + coalesce(lot_offset, 0) OFFSET 0
) AS lot ON true
-- The ledger knows what left the lot by a revocation or an erasure, and what was refunded into it and left again.
LEFT JOIN LATERAL (
    SELECT -sum((moved ->> 'amount')::bigint)::bigint AS points
    FROM (SELECT lot.user_key, 0 UNION ALL SELECT user_key, lot_offset FROM perks.merges WHERE current_key = lot.user_key) AS family (key, shift),
        LATERAL (SELECT * FROM perks.ledger WHERE user_key = family.key OFFSET 0) AS entry, jsonb_array_elements(moves) AS moved
    WHERE (lot.revoked OR users.closed) AND kind = 'CLAWBACK' AND order_id IS NULL AND stated_source IS DISTINCT FROM 'merge'
        AND (reason IS NULL OR gift_number IS NOT NULL) AND (moved ->> 'lot')::integer + shift = lot.number
) AS taken ON true
LEFT JOIN LATERAL (
    SELECT NOT (exhausted OR disabled) AS is_open, disabled AND NOT exhausted AS is_stopped, valid_until FROM perks.coupon_states
    WHERE code_serial IS NOT NULL AND batch_id = (rows.reward ->> 'code_from_batch')::bigint AND serial = code_serial OFFSET 0
) AS code ON true
