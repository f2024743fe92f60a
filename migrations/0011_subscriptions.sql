ALTER TYPE perks.job_kind ADD VALUE 'defer';

-- Who schedules a subscription's charges. All but the first two are reported by a connector.
CREATE TYPE perks.biller AS ENUM ('host', 'provider', 'stripe', 'app_store', 'play_store', 'other_store');
CREATE TYPE perks.connector AS ENUM ('stripe', 'revenuecat');

-- Why free time does not move a charge.
CREATE TYPE perks.wait AS ENUM (
    'several_renew', 'covered_for_longer', 'charge_is_due', 'being_moved', 'not_eligible', 'unsupported_store',
    'store_limit', 'was_refused', 'too_little_left', 'deferring_is_off', 'app_store_is_off', 'no_provider_key'
);

-- These are written under their user's lock.
CREATE TABLE perks.subscriptions (
    user_key bigint NOT NULL,
    paid_from timestamptz,
    paid_until timestamptz NOT NULL,
    -- Where a period was last cut short.
    cut_to timestamptz,
    as_of timestamptz,
    renews_as_of timestamptz,
    biller perks.biller NOT NULL,
    renews boolean NOT NULL,
    -- Its period was cut short, by a failed charge, a refund or a deletion.
    is_stopped boolean NOT NULL,
    is_deferrable boolean NOT NULL,
    id text COLLATE "C" NOT NULL,
    product_id text,
    transaction_id text,
    -- The id that RevenueCat has it under, which after a merge is not its user's. Null if they are known to be the same.
    customer_id text COLLATE "C",
    PRIMARY KEY (user_key, id)
) WITH (fillfactor = 80);

-- A provider's id names one subscription, whoever holds it.
CREATE UNIQUE INDEX subscriptions_of_connectors ON perks.subscriptions (id) WHERE biller > 'provider';

CREATE TYPE perks.deferral_status AS ENUM ('pending', 'confirmed', 'cancelled');
CREATE TYPE perks.deferral_cause AS ENUM ('refused', 'changed', 'charged', 'ended', 'withdrawn');

CREATE TABLE perks.deferrals (
    user_key bigint NOT NULL,
    number integer NOT NULL,
    starts_at timestamptz NOT NULL,
    ends_at timestamptz NOT NULL,
    created_at timestamptz NOT NULL,
    confirmed_at timestamptz,
    -- Set if its subscription ended while it ran.
    cut_at timestamptz,
    status perks.deferral_status NOT NULL,
    cause perks.deferral_cause,
    -- What the provider last said, if that was not yes.
    detail text,

    -- The period whose end it moves.
    subscription_id text COLLATE "C" NOT NULL,
    biller perks.biller NOT NULL,
    period_start timestamptz,
    transaction_id text,

    -- Null if the host calls the provider itself.
    connector perks.connector,
    tries integer NOT NULL DEFAULT 0,
    -- Null once the courier has nothing more to do or to find out.
    next_try_at timestamptz,
    dismissed boolean NOT NULL DEFAULT false,

    PRIMARY KEY (user_key, number),
    CONSTRAINT deferral_has_length CHECK (starts_at < ends_at),
    CONSTRAINT confirmed_has_time CHECK (status <> 'confirmed' OR confirmed_at IS NOT NULL),
    CONSTRAINT cancelled_has_cause CHECK (status <> 'cancelled' OR cause IS NOT NULL)
);

CREATE INDEX deferrals_to_send ON perks.deferrals (connector, next_try_at) WHERE next_try_at IS NOT NULL;
CREATE INDEX pending_deferrals ON perks.deferrals (created_at) WHERE status = 'pending';
CREATE INDEX refused_deferrals ON perks.deferrals (created_at) WHERE cause = 'refused' AND NOT dismissed;

-- What a user's history shows of their subscriptions.
CREATE TABLE perks.subscription_log (
    user_key bigint NOT NULL,
    id bigint GENERATED ALWAYS AS IDENTITY,
    at timestamptz NOT NULL,
    entry jsonb NOT NULL,
    PRIMARY KEY (user_key, id)
);

-- The courier has one round of calls in hand for each provider, so that it can keep to a rate.
CREATE TABLE perks.courier_rounds (
    connector perks.connector PRIMARY KEY,
    round bigint NOT NULL DEFAULT 0,
    busy_until timestamptz NOT NULL DEFAULT 'epoch',
    -- When a message that has already been sent will have this row looked at again.
    look_at timestamptz NOT NULL DEFAULT 'epoch'
);

INSERT INTO perks.courier_rounds (connector) VALUES ('stripe'), ('revenuecat');

-- The webhooks that were acted on, and those that could not be, with their bodies.
CREATE TABLE perks.provider_events (
    id text COLLATE "C" NOT NULL,
    connector perks.connector NOT NULL,
    received_at timestamptz NOT NULL DEFAULT perks.now(),
    problem text,
    body bytea,
    dismissed boolean NOT NULL DEFAULT false,
    PRIMARY KEY (id, connector)
);

CREATE INDEX kept_provider_events ON perks.provider_events (received_at, id) WHERE problem IS NOT NULL AND NOT dismissed;

-- Stripe reports a payment by its invoice and a refund by its charge, in either order.
CREATE TABLE perks.stripe_charges (
    id text COLLATE "C" PRIMARY KEY,
    invoice_id text COLLATE "C",
    refunded_at timestamptz,
    refund_event_id text COLLATE "C"
);

CREATE INDEX refunded_charges ON perks.stripe_charges (invoice_id) WHERE refunded_at IS NOT NULL;

-- RevenueCat's transfers, so that a webhook from before one still finds the right user.
CREATE TABLE perks.transfers (
    from_id text COLLATE "C" NOT NULL,
    at timestamptz NOT NULL,
    to_id text COLLATE "C" NOT NULL,
    -- Null for every store.
    biller perks.biller,
    PRIMARY KEY (from_id, at)
);

-- The locks that requests wait for come last, in the order in which requests take them. A query
-- locks a view before its tables, as this does.
LOCK TABLE perks.access, perks.clock;

ALTER TABLE perks.users
    -- A summary of the user's subscriptions, so that a tier and a grant need only this row.
    ADD subscribed_until timestamptz, ADD charge_at timestamptz,
    ADD charged_by perks.biller, ADD charge_obstacle perks.wait,
    -- Pairs of microseconds since the epoch: the deferred time ahead, and when free time ran lately.
    ADD deferred jsonb, ADD free_ran jsonb,
    ADD free_ended_at timestamptz,
    -- The month and the day as one number: 229 is 29 February.
    ADD birthday smallint, ADD birthday_as_of timestamptz,
    -- A row grows by almost half once free time has run, and a campaign needs room on the page for two of each.
    -- A row that has to move is written to every index, of which the one for search is slow.
    SET (fillfactor = 33);

ALTER TABLE perks.settings
    ADD renewal_grace_hours bigint NOT NULL DEFAULT 24 CHECK (renewal_grace_hours >= 0),
    ADD defer_charges boolean NOT NULL DEFAULT false,
    ADD defer_app_store boolean NOT NULL DEFAULT false,
    ADD has_stripe_key boolean NOT NULL DEFAULT false,
    ADD has_revenuecat_key boolean NOT NULL DEFAULT false;

-- An existing database may hold months of queued gifts, so only a new one starts with it on.
ALTER TABLE perks.settings ALTER defer_charges SET DEFAULT true;

CREATE OR REPLACE VIEW perks.clock AS SELECT perks.now(), * FROM perks.settings WHERE only_row;

-- What was unused of the gift, but could not be taken because a charge had been moved for it.
ALTER TABLE perks.revocations ADD deferred_micros bigint NOT NULL DEFAULT 0;

-- Users as billing's rules read them, and as every other rule does.
CREATE VIEW perks.billing_accounts AS
SELECT *,
    CASE
        WHEN free_micros = 0 THEN NULL
        WHEN (free_micros, gift_count) = (spans_free_micros, spans_gift_count) THEN stored_coupon_spans
        ELSE perks.coupon_spans_of(key, version, free_micros)
    END AS coupon_spans
FROM perks.users;

CREATE VIEW perks.accounts AS
SELECT key, id, version, closed, gift_count, paid_until, organization, free_from, free_micros, coupon_spans,
    subscribed_until, deferred, free_ran, free_ended_at, charge_at, charged_by, charge_obstacle,
    debt, lot_count, unconverted_rows, unconverted_sum, redeem_attempts
FROM perks.billing_accounts;

-- How much of an interval is deferred, in microseconds.
CREATE FUNCTION perks.deferred_within(deferred jsonb, since timestamptz, until timestamptz) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RETURN (
        SELECT sum(greatest(0,
            least((span ->> 1)::bigint, extract(epoch FROM until) * 1000000)
                - greatest((span ->> 0)::bigint, extract(epoch FROM since) * 1000000)))
        FROM jsonb_array_elements(deferred) AS span
    );
END
$$;

-- The end of each user's paid time and of all their access, before any grace. It may be in the past.
CREATE VIEW perks.access_ends AS
SELECT key, id, closed, organization, free_micros, deferred, charge_at, charged_by, charge_obstacle, paid_end, birthday,
    (organization OR paid_end > charge_at) IS true AS is_covered_for_longer,
    (organization OR charge_at IS NOT NULL OR paid_end > (SELECT perks.now()) AND (
        deferred IS NULL
        OR perks.deferred_within(deferred, (SELECT perks.now()), paid_end) < extract(epoch FROM paid_end - (SELECT perks.now())) * 1000000
    )) IS true AS is_paying,
    CASE
        WHEN organization OR paid_end >= '9999-12-31Z' THEN 'infinity'
        WHEN micros_after > 0 THEN uncovered_from + micros_after * interval '1 microsecond'
        ELSE greatest(paid_end, free_ended_at)
    END AS ends_at
FROM perks.users,
    LATERAL (SELECT greatest(paid_until, subscribed_until), greatest(paid_until, subscribed_until, free_from))
        AS cover (paid_end, uncovered_from),
    LATERAL (
        SELECT free_micros - CASE WHEN deferred IS NULL THEN 0 ELSE perks.deferred_within(deferred, free_from, uncovered_from) END
    ) AS free (micros_after);

CREATE OR REPLACE VIEW perks.access AS
SELECT id AS user_id,
    CASE WHEN ends_at > perks.now() THEN ends_at WHEN grace_ends_at > perks.now() THEN grace_ends_at END AS access_until
FROM perks.access_ends, LATERAL (
    SELECT CASE WHEN charge_at IS NOT NULL
        THEN ends_at + (SELECT renewal_grace_hours FROM perks.settings WHERE only_row) * interval '1 hour' END
) AS grace (grace_ends_at);
