-- Adds codes to batch $1, or updates what another system knew of them.
INSERT INTO perks.coupons (batch_id, serial, code, spelling, folded, used_elsewhere, disabled_elsewhere)
SELECT $1, * FROM unnest($2::integer[], $3::text[], $4::text[], $5::text[], $6::boolean[], $7::boolean[])
ON CONFLICT (batch_id, serial) DO UPDATE
SET used_elsewhere = excluded.used_elsewhere, disabled_elsewhere = excluded.disabled_elsewhere
