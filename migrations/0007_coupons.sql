CREATE TABLE perks.batches (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- Raised by whatever changes which codes work, so that a redemption can tell that it has.
    version bigint NOT NULL DEFAULT 0,
    name text NOT NULL,
    reward jsonb NOT NULL,
    valid_from timestamptz,
    valid_until timestamptz,
    per_user_limit bigint NOT NULL,
    allow_subscribers boolean NOT NULL,
    shared boolean NOT NULL,
    -- Of its generated codes. Batches with one folded prefix and length share the odds of a guess.
    prefix text NOT NULL,
    folded_prefix text NOT NULL,
    length integer NOT NULL,
    count integer NOT NULL DEFAULT 0,
    -- Serials that can no longer be redeemed, and those whose benefit is taken back too. Held here
    -- so that recalling a million codes is one small write.
    disabled int4multirange NOT NULL DEFAULT '{}',
    revoked int4multirange NOT NULL DEFAULT '{}',
    created_at timestamptz NOT NULL DEFAULT perks.now(),
    created_by text NOT NULL,
    CONSTRAINT window_is_open CHECK (valid_from < valid_until),
    CONSTRAINT revoked_is_disabled CHECK (revoked <@ disabled)
);

CREATE TABLE perks.coupons (
    batch_id bigint NOT NULL,
    serial integer NOT NULL,
    max_redemptions integer NOT NULL DEFAULT 1,
    redeemed integer NOT NULL DEFAULT 0,
    -- Its state in the system that it was imported from.
    used_elsewhere boolean NOT NULL DEFAULT false,
    disabled_elsewhere boolean NOT NULL DEFAULT false,
    -- As printed; in capitals without separators; and with O, I and L read as digits.
    code text NOT NULL,
    spelling text COLLATE "C" NOT NULL,
    folded text COLLATE "C" NOT NULL,
    PRIMARY KEY (batch_id, serial),
    UNIQUE (folded, spelling),
    CONSTRAINT within_cap CHECK (redeemed <= max_redemptions)
) WITH (fillfactor = 90);

CREATE VIEW perks.coupon_states AS
SELECT batch_id, serial, code, spelling, folded, max_redemptions, redeemed,
       used_elsewhere OR redeemed = max_redemptions AS exhausted,
       disabled_elsewhere OR serial <@ disabled AS disabled,
       serial <@ revoked AS revoked,
       used_elsewhere, version AS batch_version, reward, valid_from, valid_until, per_user_limit, allow_subscribers
FROM perks.coupons JOIN perks.batches ON batches.id = batch_id;

CREATE TABLE perks.recalls (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    batch_id bigint NOT NULL REFERENCES perks.batches,
    first_serial integer NOT NULL,
    last_serial integer NOT NULL,
    takes_benefits boolean NOT NULL,
    job_id bigint UNIQUE REFERENCES perks.jobs,
    at timestamptz NOT NULL DEFAULT perks.now(),
    actor text NOT NULL,
    reason text NOT NULL
);

CREATE INDEX recalls_by_batch ON perks.recalls (batch_id);

-- Takes a batch's lock, shared, and says whether the batch is still at this version. It is a function
-- so that one statement can look after it has won the lock, which only READ COMMITTED allows.
CREATE FUNCTION perks.hold_batch(lock_space integer, batch bigint, known_version bigint)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('lock_timeout', '1s', true), pg_advisory_xact_lock_shared(lock_space, batch::integer);
    RETURN current_setting('transaction_isolation') = 'read committed'
        AND EXISTS (SELECT FROM perks.batches WHERE id = batch AND version = known_version);
END
$$;
