-- Stores an offer as a batch with one code. That code is empty, and a typed code never is, so no user can redeem it.
WITH batch AS (
    INSERT INTO perks.batches (
        offer_key, name, title, reward, valid_from, valid_until, per_user_limit, created_by,
        allow_subscribers, shared, prefix, folded_prefix, length, count
    ) VALUES ($1::text, $1, $2, $3, $4, $5, $6, $7, true, true, '', '', 0, 1)
    RETURNING id
)
INSERT INTO perks.coupons (batch_id, serial, code, spelling, folded)
SELECT id, 1, '', id::text, '' FROM batch RETURNING batch_id
