-- A console sign-in. It works only while its key does.
CREATE TABLE perks.sessions (
    token_hash bytea PRIMARY KEY,
    key_id bigint NOT NULL REFERENCES perks.api_keys,
    expires_at timestamptz NOT NULL
);
