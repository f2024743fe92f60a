ALTER TYPE perks.job_kind ADD VALUE 'repeat';

-- Those who got nothing from a campaign, so that its recipients can be compared with them.
CREATE TABLE perks.holdouts (
    user_key bigint NOT NULL,
    campaign_id bigint NOT NULL,
    at timestamptz NOT NULL,
    PRIMARY KEY (user_key, campaign_id)
);

-- The draw depends on the campaign, so every run of a repeating one holds out the same users.
CREATE FUNCTION perks.is_held_out(user_key bigint, campaign bigint, percent bigint) RETURNS boolean
LANGUAGE sql IMMUTABLE AS 'SELECT (hashint8extended(user_key, campaign) & 281474976710655) % 100 < percent';

-- The most that a campaign or a run can give, set aside from its budget before its first grant.
CREATE TABLE perks.budget_reservations (
    campaign_id bigint PRIMARY KEY,
    amount bigint NOT NULL
);

CREATE FUNCTION perks.reward_size(reward jsonb) RETURNS numeric
LANGUAGE sql IMMUTABLE AS $$ SELECT coalesce(reward ->> 'days', reward ->> 'months', reward ->> 'points', '1')::numeric $$;

-- A campaign that is revoked only for those on a list.
CREATE TABLE perks.list_revocations (
    job_id bigint PRIMARY KEY REFERENCES perks.jobs,
    campaign_id bigint NOT NULL,
    list_id bigint NOT NULL,
    actor text NOT NULL,
    reason text NOT NULL
);

CREATE INDEX list_revocations_by_campaign ON perks.list_revocations (campaign_id);

-- Columns that the views in perks_audience can rely on, whatever becomes of the tables.
CREATE VIEW perks.audience_users AS
SELECT id AS user_id, (SELECT label FROM perks.users WHERE key = facts.key), closed, organization, is_paying,
    paid_end AS paid_until, ends_at AS access_ends_at, charge_at AS next_charge_at,
    birthday / 100 AS birthday_month, birthday % 100 AS birthday_day,
    (
        SELECT coalesce(sum(remaining), 0)::bigint FROM perks.lots_when_booked
        WHERE user_key = key AND (expires_at <= perks.now()) IS NOT true
    ) AS points
FROM perks.access_ends AS facts;

CREATE VIEW perks.audience_payments AS
SELECT users.id AS user_id, payments.id AS payment_id, paid_at, amount, currency, status::text
FROM perks.payments JOIN perks.users ON key = user_key;

-- The locks that requests wait for come last, in the order in which requests take them.
LOCK TABLE perks.typed_coupons, perks.batch_terms;

-- A repeating campaign's job waits for its next run. Each run is a campaign of its own, with a series_id.
ALTER TABLE perks.campaigns
    ADD repeat jsonb, ADD repeat_from timestamptz, ADD series_id bigint REFERENCES perks.campaigns,
    ADD once_per_user_days bigint, ADD budget bigint, ADD holdout_percent bigint,
    ADD CONSTRAINT repeat_has_a_start CHECK ((repeat IS NULL) = (repeat_from IS NULL)),
    ADD CONSTRAINT run_does_not_repeat CHECK (series_id IS NULL OR repeat IS NULL AND budget IS NULL);

-- The most that it may give unless it is approved, and the most that it could, in the reward's unit. The revision
-- counts the changes that an approver has to see.
ALTER TABLE perks.campaigns
    ADD unapproved_most bigint, ADD could_give bigint, ADD requested_by text, ADD approved_by text, ADD revision bigint NOT NULL DEFAULT 0;
-- The key whose daily limit its whole budget was counted against.
ALTER TABLE perks.campaigns ADD charged_to text;

CREATE INDEX runs_by_series ON perks.campaigns (series_id, id) WHERE series_id IS NOT NULL;

-- Each campaign under its own id, and each run under that of its series too.
CREATE VIEW perks.campaign_parts AS
SELECT id AS whole_id, id, job_id, revoke_job_id, reward FROM perks.campaigns
UNION ALL
SELECT series_id, id, job_id, revoke_job_id, reward FROM perks.campaigns WHERE series_id IS NOT NULL;

-- An offer is a batch with one shared code that nobody can type. Its budget is that code's cap.
ALTER TABLE perks.batches ADD only_new_users boolean NOT NULL DEFAULT false,
    ADD offer_key text COLLATE "C" UNIQUE, ADD budget bigint,
    ADD CONSTRAINT offer_has_a_title CHECK (offer_key IS NULL OR title IS NOT NULL);

-- While a batch waits for approval, only so many of its codes, or redemptions of its shared code, work.
ALTER TABLE perks.batches ADD approved_uses integer, ADD requested_by text, ADD approved_by text;

-- A code that a campaign gave to one user, and whether that gift was revoked before the code was used.
ALTER TABLE perks.coupons ADD owner_key bigint, ADD is_withdrawn boolean NOT NULL DEFAULT false;

-- What an offer was claimed for, and the serial of a code that was the gift. A repeat is recognised by the hash,
-- because an erasure may replace the text.
ALTER TABLE perks.gifts ADD reference text COLLATE "C", ADD reference_hash bytea, ADD code_serial integer;

-- Everyone whom a campaign has reached, with a gift or without.
CREATE VIEW perks.reached AS
SELECT user_key, campaign_id, given_at AS at, false AS is_held_out FROM perks.gifts
UNION ALL
SELECT user_key, campaign_id, at, true FROM perks.holdouts;

CREATE OR REPLACE VIEW perks.coupon_states AS
SELECT batch_id, serial, code, spelling, folded, max_redemptions, redeemed,
    used_elsewhere OR redeemed = max_redemptions AS exhausted,
    disabled_elsewhere OR is_withdrawn OR serial <@ disabled AS disabled,
    serial <@ revoked AS revoked,
    used_elsewhere, version AS batch_version, reward, valid_from, valid_until, per_user_limit, allow_subscribers,
    title, only_new_users, owner_key,
    (CASE WHEN shared THEN redeemed + 1 WHEN owner_key IS NULL THEN serial END > approved_uses) IS true AS awaits_approval,
    CASE WHEN shared THEN approved_uses END AS approved_redemptions
FROM perks.coupons JOIN perks.batches ON batches.id = batch_id;

CREATE OR REPLACE VIEW perks.typed_coupons AS
SELECT typed.folded AS typed_as, state.*
FROM perks.coupons AS typed, LATERAL (
    SELECT * FROM perks.coupon_states WHERE batch_id = typed.batch_id AND serial = typed.serial OFFSET 0
) AS state;

DROP VIEW perks.batch_terms;
CREATE VIEW perks.batch_terms AS
SELECT *, version AS revision, (SELECT max_redemptions FROM perks.coupons WHERE shared AND batch_id = id AND serial = 1)
FROM perks.batches;

CREATE VIEW perks.offers AS
SELECT *, version AS revision, (SELECT redeemed FROM perks.coupons WHERE batch_id = id AND serial = 1) AS claims, 1 <@ disabled AS stopped
FROM perks.batches WHERE offer_key IS NOT NULL;
