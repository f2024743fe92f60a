-- Every rule reads the time here. Tests replace the function, so production has no way to move the clock.
CREATE FUNCTION perks.now() RETURNS timestamptz LANGUAGE sql VOLATILE AS 'SELECT clock_timestamp()';

CREATE TYPE perks.migration_phase AS ENUM ('none', 'importing', 'converting', 'active');

CREATE TABLE perks.settings (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    time_zone text NOT NULL,
    default_max_targets bigint CHECK (default_max_targets > 0),
    default_expiry_days bigint CHECK (default_expiry_days > 0),

    -- The ledger migration's.
    phase perks.migration_phase NOT NULL DEFAULT 'none',
    activated_at timestamptz,
    -- The one expiry of every converted lot, so that giving them a date rewrites none of them.
    legacy_expires_at timestamptz,
    CONSTRAINT active_has_time CHECK ((phase = 'active') = (activated_at IS NOT NULL))
);

CREATE VIEW perks.clock AS SELECT perks.now(), * FROM perks.settings;

CREATE TYPE perks.role AS ENUM ('service', 'viewer', 'operator', 'owner');

CREATE TABLE perks.api_keys (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    role perks.role NOT NULL,
    secret_hash bytea NOT NULL UNIQUE,
    created_at timestamptz NOT NULL DEFAULT perks.now(),
    revoked_at timestamptz
);

-- A console sign-in. It works only while its key does.
CREATE TABLE perks.sessions (
    token_hash bytea PRIMARY KEY,
    key_id bigint NOT NULL REFERENCES perks.api_keys,
    expires_at timestamptz NOT NULL
);

-- Hashes keep the index narrow, whatever callers use for keys.
CREATE TABLE perks.idempotency (
    key_hash bytea PRIMARY KEY,
    request_hash bytea NOT NULL,
    reply text NOT NULL
);

CREATE TABLE perks.admin_log (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL DEFAULT perks.now(),
    actor text NOT NULL,
    action text NOT NULL,
    subject text NOT NULL,
    detail jsonb NOT NULL
);
