-- Stores payments unless what is stored is more recent or the same, and counts those that changed.
-- A payment with no as_of is older than any with one. A missing amount keeps the stored one, unless $7.
WITH changed AS (
    INSERT INTO perks.payments AS old (id, user_key, paid_at, amount, status, as_of)
    SELECT new.id, users.key, paid_at, amount, status, as_of
    FROM unnest($1::text[], $2::text[], $3::timestamptz[], $4::bigint[], $5::perks.payment_status[], $6::timestamptz[])
        AS new (id, user_id, paid_at, amount, status, as_of)
    JOIN perks.users ON users.id = new.user_id
    ON CONFLICT (id) DO UPDATE
    SET user_key = excluded.user_key, paid_at = excluded.paid_at, status = excluded.status, as_of = excluded.as_of,
        amount = CASE WHEN NOT $7 THEN coalesce(excluded.amount, old.amount) END
    WHERE coalesce(excluded.as_of, '-infinity') >= coalesce(old.as_of, '-infinity')
      AND ($7 OR (excluded.user_key, excluded.paid_at, excluded.status, excluded.as_of, coalesce(excluded.amount, old.amount))
           IS DISTINCT FROM (old.user_key, old.paid_at, old.status, old.as_of, old.amount))
    RETURNING 1
)
SELECT count(*) FROM changed
