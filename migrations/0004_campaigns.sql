CREATE TABLE perks.lists (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL,
    size bigint NOT NULL DEFAULT 0,
    sealed boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT perks.now(),
    created_by text NOT NULL
);

CREATE TABLE perks.list_members (
    list_id bigint NOT NULL,
    user_id text COLLATE "C" NOT NULL,
    PRIMARY KEY (list_id, user_id)
);

-- The host's engineers put views here, each with a user_id column.
CREATE SCHEMA IF NOT EXISTS perks_audience;

-- A campaign's status and time are those of its jobs.
CREATE TABLE perks.campaigns (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL,
    description text,
    audience jsonb NOT NULL,
    reward jsonb NOT NULL,
    job_id bigint NOT NULL UNIQUE REFERENCES perks.jobs,
    created_at timestamptz NOT NULL DEFAULT perks.now(),
    created_by text NOT NULL,
    revoke_job_id bigint UNIQUE REFERENCES perks.jobs,
    revoked_by text,
    revoke_reason text,
    CONSTRAINT revoke_says_who_and_why CHECK (num_nulls(revoke_job_id, revoked_by, revoke_reason) IN (0, 3))
);

-- Everything that a user was given, numbered in the order given. The one index finds a user's gifts
-- and makes a second grant from a campaign impossible; a campaign's grants are found through its chunks.
CREATE TABLE perks.gifts (
    user_key bigint NOT NULL,
    campaign_id bigint,
    given_at timestamptz NOT NULL,
    length_micros bigint NOT NULL,
    access_before timestamptz,
    access_after timestamptz,
    number integer NOT NULL,
    reward jsonb NOT NULL,
    -- Who gave a support gift, and why.
    actor text,
    reason text,
    CONSTRAINT one_grant_per_user UNIQUE (user_key, campaign_id)
);

CREATE TABLE perks.revocations (
    user_key bigint NOT NULL,
    campaign_id bigint,
    revoked_at timestamptz NOT NULL,
    removed_micros bigint NOT NULL,
    gift_number integer NOT NULL,
    actor text NOT NULL,
    reason text NOT NULL,
    PRIMARY KEY (user_key, gift_number)
);

CREATE INDEX revocations_by_campaign ON perks.revocations (campaign_id) WHERE campaign_id IS NOT NULL;
