-- A user's row is the lock for their time and points. Pages are left over half empty and nothing
-- that a gift changes is indexed, so a campaign rewrites every row without touching an index.
CREATE TABLE perks.users (
    key bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    version bigint NOT NULL DEFAULT 0,

    -- Owned by Perks: the free time that was left at free_from.
    free_from timestamptz NOT NULL,
    free_micros bigint NOT NULL DEFAULT 0,
    gift_count integer NOT NULL DEFAULT 0,

    -- Owned by Perks: the wallet, and how much of the old ledger it has still to convert.
    lot_count integer NOT NULL DEFAULT 0,
    debt bigint NOT NULL DEFAULT 0,
    unconverted_sum bigint NOT NULL DEFAULT 0,
    unconverted_rows integer NOT NULL DEFAULT 0,
    has_old_rows boolean NOT NULL DEFAULT false,

    -- Owned by the host's billing. "Forever" is stored as 9999-12-31.
    organization boolean NOT NULL DEFAULT false,
    closed boolean NOT NULL DEFAULT false,
    paid_until timestamptz,
    paid_until_as_of timestamptz,
    organization_as_of timestamptz,
    closed_as_of timestamptz,
    label_as_of timestamptz,
    id text COLLATE "C" NOT NULL UNIQUE,
    label text,

    -- The first unconverted entry, and the earliest time of any, which bounds the search for them.
    unconverted_from bigint,
    unconverted_since timestamptz,
    -- When the user last tried a code, up to the rate limit's count.
    redeem_attempts timestamptz[],

    CONSTRAINT nothing_is_negative CHECK (least(free_micros, debt) >= 0)
) WITH (fillfactor = 45);

CREATE INDEX users_by_label ON perks.users ((lower(label) COLLATE "C")) WHERE label IS NOT NULL;

-- For hosts that share the database: a user has access while access_until > now().
CREATE VIEW perks.access AS
SELECT id AS user_id, CASE WHEN until > perks.now() THEN until END AS access_until
FROM perks.users, LATERAL (
    SELECT CASE
        WHEN organization OR paid_until >= '9999-12-31Z' THEN 'infinity'
        WHEN free_micros > 0 THEN greatest(free_from, paid_until) + free_micros * interval '1 microsecond'
        ELSE paid_until
    END AS until
) AS access;

-- Tables that are written in bulk have no foreign key to users: `perks audit` checks those references.
CREATE TABLE perks.billing_changes (
    user_key bigint NOT NULL,
    version bigint NOT NULL,
    at timestamptz NOT NULL,
    paid_until timestamptz,
    organization boolean NOT NULL,
    closed boolean NOT NULL,
    actor text NOT NULL,
    PRIMARY KEY (user_key, version)
);

CREATE TYPE perks.payment_status AS ENUM ('PAID', 'REFUNDED', 'CANCELLED', 'TEST');

CREATE TABLE perks.payments (
    user_key bigint NOT NULL,
    paid_at timestamptz NOT NULL,
    amount bigint,
    as_of timestamptz,
    status perks.payment_status NOT NULL,
    id text COLLATE "C" PRIMARY KEY
);

-- Covering, so that an audience is read in key order with no sort, however many payments there are.
CREATE INDEX payments_by_user ON perks.payments (user_key, paid_at) INCLUDE (status, amount);
