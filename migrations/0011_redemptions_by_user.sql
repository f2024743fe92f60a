-- Finds a user's redemptions from one batch, however many other gifts they have. It is on expressions,
-- so that the planner sees no way to answer with the index of a user's gifts or of a code's redemptions.
CREATE FUNCTION perks.batch_and_user(batch_id bigint, user_key bigint) RETURNS numeric
LANGUAGE sql IMMUTABLE AS 'SELECT coalesce(batch_id, 0) * 1e19 + user_key';

CREATE INDEX redemptions_by_user ON perks.gifts (perks.batch_and_user(batch_id, user_key))
WHERE coalesce(batch_id, 0) > 0;
