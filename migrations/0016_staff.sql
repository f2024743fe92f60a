-- What a key with a limit has given on a day of the business time zone. A limit is copied here by a gift in its unit.
CREATE TABLE perks.key_usage (
    key_id bigint NOT NULL,
    day date NOT NULL,
    points bigint NOT NULL,
    days bigint NOT NULL,
    points_limit bigint,
    days_limit bigint,
    PRIMARY KEY (key_id, day),
    CONSTRAINT within_daily_limit CHECK (points <= points_limit AND days <= days_limit)
);

-- A user's latest attempts to redeem a code that were refused. Of a code that does not exist, only the start is kept.
CREATE TABLE perks.refused_codes (
    user_key bigint NOT NULL,
    id bigint GENERATED ALWAYS AS IDENTITY,
    at timestamptz NOT NULL,
    batch_id bigint,
    serial integer,
    typed text NOT NULL,
    refusal jsonb NOT NULL,
    PRIMARY KEY (user_key, id)
);

-- Text as search compares it, in one Unicode form and in lower case. What is not ASCII is spelled in octal, since
-- pg_trgm passes over the letters that its locale does not know, and over words as short as a Korean name. Digits
-- and LIKE's wildcards become capitals first, so that they cannot be mistaken for anything else. Accents are apart
-- from their letters while those are lowered, which then works in any locale.
CREATE FUNCTION perks.searchable(words text) RETURNS text LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
    SELECT replace(encode(convert_to(
        translate(normalize(lower(normalize(words COLLATE "default", NFKD)), NFC), '0123456789%_', 'QRSTUVWXYZPN'), 'UTF8'
    ), 'escape'), '\', 'O')
$$;

-- The functions of schema 8 know only the column `role`. To them, a support key is a viewer's.
CREATE FUNCTION perks.match_roles() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.key_role := coalesce(NEW.key_role, NEW.role::text::perks.key_role);
    NEW.role := replace(NEW.key_role::text, 'support', 'viewer')::perks.role;
    RETURN NEW;
END
$$;

-- The locks that requests wait for come last, in the order in which requests take them.
ALTER TABLE perks.api_keys ADD points_per_day bigint, ADD days_per_day bigint, ADD key_role perks.key_role;
UPDATE perks.api_keys SET key_role = role::text::perks.key_role;
CREATE TRIGGER match_roles BEFORE INSERT OR UPDATE OF key_role ON perks.api_keys FOR EACH ROW EXECUTE FUNCTION perks.match_roles();
ALTER TABLE perks.settings ADD approval_over_points bigint, ADD approval_over_days bigint;
