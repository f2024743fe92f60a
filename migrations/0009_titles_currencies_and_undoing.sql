-- The statements that take time come first, and the locks that checkout waits for come last, in the
-- order in which requests take them.

-- A stamp in the future would block every true update. The epoch lets any dated update through.
UPDATE perks.users
SET paid_until_as_of = CASE WHEN paid_until_as_of > latest THEN 'epoch' ELSE paid_until_as_of END,
    organization_as_of = CASE WHEN organization_as_of > latest THEN 'epoch' ELSE organization_as_of END,
    closed_as_of = CASE WHEN closed_as_of > latest THEN 'epoch' ELSE closed_as_of END,
    label_as_of = CASE WHEN label_as_of > latest THEN 'epoch' ELSE label_as_of END
FROM (SELECT perks.now() + interval '24 hours' AS latest) AS clock
WHERE greatest(paid_until_as_of, organization_as_of, closed_as_of, label_as_of) > latest;

UPDATE perks.payments SET as_of = 'epoch' WHERE as_of > (SELECT perks.now() + interval '24 hours');

ALTER TABLE perks.payments ADD currency text COLLATE "C",
    ADD stated_as_of timestamptz, ADD status_stored_at timestamptz NOT NULL DEFAULT now();
ALTER TABLE perks.payments ALTER status_stored_at SET DEFAULT perks.now();

-- An adjustment that was revoked, and the ledger entry that revoked it.
CREATE TABLE perks.revoked_adjustments (
    entry_id bigint PRIMARY KEY,
    revoked_by bigint NOT NULL UNIQUE
);

ALTER TABLE perks.migrations ADD checksum bytea;

-- When the key last looked up a code that does not exist, up to the rate limit's count.
ALTER TABLE perks.api_keys ADD lookup_misses timestamptz[];

-- Takes over from `perks.role`, which can never gain a value: the functions of schema 8 would then read no key at all,
-- and they go on serving during an upgrade.
CREATE TYPE perks.key_role AS ENUM ('service', 'viewer', 'support', 'operator', 'owner');

-- The kind of key that made the call. Null if the record's scope already says whose it is.
ALTER TABLE perks.idempotency ADD holder perks.key_role;

-- These find the settings' row by its key. With table scans turned off, a scan of it was given so high
-- a cost that the planner no longer saw any difference between a good plan and a bad one.
CREATE OR REPLACE VIEW perks.clock AS SELECT perks.now(), * FROM perks.settings WHERE only_row;

CREATE OR REPLACE VIEW perks.dated_lots AS
SELECT user_key, number, original, remaining, expired, created_at,
    CASE WHEN converted
        THEN (SELECT legacy_expires_at FROM perks.settings WHERE only_row AND lots.created_at <= activated_at)
        ELSE expires_at END AS expires_at,
    live, revoked, converted, legacy_entry_id, old_debits
FROM perks.lots;

-- The only name that a customer sees.
ALTER TABLE perks.campaigns ADD title text;
ALTER TABLE perks.batches ADD title text;

-- The codes that are typed alike, for looking up by `typed_as`.
CREATE VIEW perks.typed_coupons AS
SELECT typed.folded AS typed_as, state.*
FROM perks.coupons AS typed, LATERAL (
    SELECT * FROM perks.coupon_states WHERE batch_id = typed.batch_id AND serial = typed.serial OFFSET 0
) AS state;

CREATE VIEW perks.batch_terms AS
SELECT *, (SELECT max_redemptions FROM perks.coupons WHERE shared AND batch_id = id AND serial = 1)
FROM perks.batches;
