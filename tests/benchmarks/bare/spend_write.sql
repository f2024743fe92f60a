-- A whole spend, if user $1 is still at version $2 and no other call holds the idempotency key.
-- It sets the lots $4, which are in order, to $5. Their range keeps a long history out of the search,
-- and the subqueries hide it from the planner, which would otherwise plan every call anew.
WITH locked AS (
    UPDATE perks.users SET version = version + 1
    WHERE key = $1 AND version = $2 AND pg_try_advisory_xact_lock($3)
      AND set_config('lock_timeout', '1s', true) IS NOT NULL
    RETURNING key, id
), taken AS (
    UPDATE perks.lots
    SET remaining = ($5::bigint[])[array_position($4::integer[], number)],
        live = ($5::bigint[])[array_position($4, number)] > 0
    WHERE user_key = (SELECT key FROM locked) AND live AND array_position($4, number) > 0
      AND number BETWEEN (SELECT $4[1]) AND (SELECT $4[cardinality($4)])
), booked AS (
    INSERT INTO perks.ledger (user_key, kind, created_at, amount, moves, order_id, actor)
    SELECT key, 'USE', $6, $7, $8, $9, $10 FROM locked
), logged AS (
    INSERT INTO perks.admin_log (actor, action, subject, detail)
    SELECT $10, 'points.spend', id, $15 FROM locked WHERE $15::jsonb IS NOT NULL
)
INSERT INTO perks.idempotency (key_hash, request_hash, reply, holder) SELECT $11, $12, $13, $14 FROM locked
RETURNING true
