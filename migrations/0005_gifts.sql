-- Everything that a user was given, numbered in the order given. One index finds a user's gifts
-- and makes a second grant from a campaign impossible; a campaign's grants are found through its chunks.
CREATE TABLE perks.gifts (
    user_key bigint NOT NULL,
    campaign_id bigint,
    given_at timestamptz NOT NULL,
    length_micros bigint NOT NULL,
    access_before timestamptz,
    access_after timestamptz,
    number integer NOT NULL,
    -- The lot that its points went into.
    lot_number integer,
    reward jsonb NOT NULL,
    -- Who gave a support gift, and why.
    actor text,
    reason text,
    -- The coupon that it was redeemed for.
    batch_id bigint,
    serial integer,
    CONSTRAINT one_grant_per_user UNIQUE (user_key, campaign_id)
);

CREATE UNIQUE INDEX one_redemption_per_user ON perks.gifts (batch_id, serial, user_key) WHERE batch_id IS NOT NULL;

CREATE TABLE perks.revocations (
    user_key bigint NOT NULL,
    campaign_id bigint,
    revoked_at timestamptz NOT NULL,
    removed_micros bigint NOT NULL,
    removed_points bigint NOT NULL DEFAULT 0,
    gift_number integer NOT NULL,
    actor text NOT NULL,
    reason text NOT NULL,
    PRIMARY KEY (user_key, gift_number)
);

CREATE INDEX revocations_by_campaign ON perks.revocations (campaign_id, user_key) WHERE campaign_id IS NOT NULL;

-- Gifts as the rules need them. removed_micros is set once one is revoked.
CREATE VIEW perks.holdings AS
SELECT user_key, number, length_micros, batch_id, serial,
       (SELECT removed_micros FROM perks.revocations WHERE user_key = gifts.user_key AND gift_number = number)
FROM perks.gifts;
