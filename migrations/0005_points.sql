ALTER TYPE perks.job_kind ADD VALUE 'sweep';

ALTER TABLE perks.settings ADD default_expiry_days bigint CHECK (default_expiry_days > 0);
CREATE OR REPLACE VIEW perks.clock AS SELECT perks.now(), * FROM perks.settings;

ALTER TABLE perks.users
    ADD debt bigint NOT NULL DEFAULT 0,
    ADD lot_count integer NOT NULL DEFAULT 0,
    DROP CONSTRAINT nothing_is_negative,
    ADD CONSTRAINT nothing_is_negative CHECK (least(free_micros, debt) >= 0);

ALTER TABLE perks.gifts ADD lot_number integer;
ALTER TABLE perks.revocations ADD removed_points bigint NOT NULL DEFAULT 0;

-- What is left of each credit, numbered per user in the order made.
CREATE TABLE perks.lots (
    user_key bigint NOT NULL,
    original bigint NOT NULL,
    remaining bigint NOT NULL,
    -- How much of it has been booked as expired.
    expired bigint NOT NULL DEFAULT 0,
    created_at timestamptz NOT NULL,
    expires_at timestamptz,
    number integer NOT NULL,
    -- Indexed in place of `remaining > 0`, so that a partial spend touches no index.
    live boolean NOT NULL,
    -- Of a revoked gift: whatever is refunded into it is taken back.
    revoked boolean NOT NULL DEFAULT false,
    PRIMARY KEY (user_key, number),
    CONSTRAINT remainder_is_sound CHECK (remaining >= 0 AND live = (remaining > 0))
) WITH (fillfactor = 80);

CREATE INDEX live_lots ON perks.lots (user_key, number) WHERE live;

-- Lots with the expiry that is in force. Everything reads them through this.
CREATE VIEW perks.dated_lots AS
SELECT user_key, number, original, remaining, expired, created_at, expires_at, live, revoked
FROM perks.lots;

CREATE TYPE perks.entry_kind AS ENUM ('EARN', 'USE', 'REFUND', 'EXPIRED', 'CLAWBACK');

CREATE TABLE perks.ledger (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    user_key bigint NOT NULL,
    amount bigint NOT NULL,
    created_at timestamptz NOT NULL,
    kind perks.entry_kind NOT NULL,
    gift_number integer,
    -- The part of a clawback that was set against points that had already expired.
    waived bigint,
    order_id text COLLATE "C",
    -- The lots that it moved: [{"lot", "amount", "repaid"?, "expires_at"?}]. An order's usages are
    -- the moves of its USE entry, so they are written with it and never updated.
    moves jsonb,
    actor text,
    reason text
);

CREATE INDEX ledger_by_user ON perks.ledger (user_key, created_at, id);
CREATE INDEX ledger_by_order ON perks.ledger (user_key, order_id) WHERE order_id IS NOT NULL;
