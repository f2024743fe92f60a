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
