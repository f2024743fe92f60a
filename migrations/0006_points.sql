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
    -- It holds points from the old ledger: from this credit, less what old debits took. Those have
    -- no moves, as an entry is never updated.
    converted boolean NOT NULL DEFAULT false,
    legacy_entry_id bigint,
    old_debits bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (user_key, number),
    CONSTRAINT remainder_is_sound CHECK (remaining >= 0 AND live = (remaining > 0))
) WITH (fillfactor = 80);

CREATE INDEX live_lots ON perks.lots (user_key, number) WHERE live;

-- Lots with the expiry that is in force. Everything reads them through this.
CREATE VIEW perks.dated_lots AS
SELECT user_key, number, original, remaining, expired, created_at,
       CASE WHEN converted
            THEN (SELECT legacy_expires_at FROM perks.settings WHERE lots.created_at <= activated_at)
            ELSE expires_at END AS expires_at,
       live, revoked, converted, legacy_entry_id, old_debits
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
    reason text,

    -- Of a row from the old ledger. One that had no kind was given one by its sign.
    legacy_id text COLLATE "C",
    arrived_at timestamptz,
    kind_assumed boolean
);

CREATE INDEX ledger_by_user ON perks.ledger (user_key, created_at, id);
CREATE INDEX ledger_by_order ON perks.ledger (user_key, order_id) WHERE order_id IS NOT NULL;
CREATE UNIQUE INDEX ledger_by_legacy_id ON perks.ledger (legacy_id) WHERE legacy_id IS NOT NULL;
