-- A whole redemption of free time, if user $1 is still at version $2, batch $3 at version $4, and no
-- other call holds the idempotency key. If the code has run out meanwhile, `within_cap` fails it all.
WITH locked AS (
    UPDATE perks.users
    SET version = version + 1, gift_count = $6, free_from = $7, free_micros = $8, redeem_attempts = $9
    WHERE key = $1 AND version = $2 AND (SELECT perks.hold_batch($18, $3, $4))
      AND pg_try_advisory_xact_lock($14) IS NOT false
    RETURNING key, id
), claimed AS (
    UPDATE perks.coupons SET redeemed = redeemed + 1
    WHERE batch_id = $3 AND serial = $5 AND EXISTS (SELECT FROM locked)
), recorded AS (
    INSERT INTO perks.idempotency (key_hash, request_hash, reply, holder)
    SELECT $15, $16, $17, $19 FROM locked WHERE $15::bytea IS NOT NULL
), logged AS (
    INSERT INTO perks.admin_log (actor, action, subject, detail)
    SELECT $20, 'coupon.redeem', id, jsonb_build_object('batch_id', $3::text, 'serial', $5)
    FROM locked WHERE $20::text IS NOT NULL
)
INSERT INTO perks.gifts (user_key, batch_id, serial, number, given_at, length_micros, access_before, access_after, reward)
SELECT key, $3, $5, $6, $7, $10, $11, $12, $13 FROM locked
RETURNING true
