-- Points that were taken out of their lots for an order. `parts` are the moves that a capture would make.
CREATE TABLE perks.holds (
    user_key bigint NOT NULL,
    id bigint GENERATED ALWAYS AS IDENTITY,
    amount bigint NOT NULL,
    captured bigint NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    ended_at timestamptz,
    order_id text COLLATE "C" NOT NULL,
    parts jsonb NOT NULL,
    actor text NOT NULL,
    PRIMARY KEY (user_key, id),
    CONSTRAINT captured_has_ended CHECK (captured BETWEEN 0 AND amount AND (captured = 0 OR ended_at IS NOT NULL))
);

CREATE INDEX open_holds ON perks.holds (user_key) WHERE ended_at IS NULL;

-- Points that are earned but cannot be spent yet. A clawback adds a row with a negative amount, and the
-- rows of one line of an order end together.
CREATE TABLE perks.pending_points (
    user_key bigint NOT NULL,
    id bigint GENERATED ALWAYS AS IDENTITY,
    amount bigint NOT NULL,
    created_at timestamptz NOT NULL,
    -- Null until the order is confirmed.
    available_at timestamptz,
    expires_at timestamptz,
    ended_at timestamptz,
    is_expiry_stated boolean NOT NULL,
    order_id text COLLATE "C",
    line_id text COLLATE "C",
    actor text NOT NULL,
    reason text,
    PRIMARY KEY (user_key, id)
);

CREATE INDEX open_pending_points ON perks.pending_points (user_key) WHERE ended_at IS NULL;
-- On an expression, so that no statement about one user can be answered with it.
CREATE INDEX pending_points_by_date ON perks.pending_points ((CASE WHEN ended_at IS NULL THEN coalesce(available_at, 'infinity') END))
WHERE CASE WHEN ended_at IS NULL THEN coalesce(available_at, 'infinity') END IS NOT NULL;
CREATE INDEX ended_pending_points ON perks.pending_points (ended_at) WHERE ended_at IS NOT NULL;

-- The ledger up to entry `totalled_through`, by the day of `time_zone` on which it counts. Only readers and
-- the daily run add to it, so no write waits for these rows.
CREATE TABLE perks.daily_totals (
    day timestamptz NOT NULL,
    amount bigint NOT NULL,
    first_entry bigint NOT NULL,
    last_entry bigint NOT NULL,
    kind perks.entry_kind NOT NULL,
    source text NOT NULL,
    PRIMARY KEY (day, source, kind)
);

CREATE TABLE perks.books (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    totalled_through bigint NOT NULL DEFAULT 0,
    time_zone text
);

INSERT INTO perks.books DEFAULT VALUES;

-- What all lots held at entry `counted_through`, by month of expiry, under the settings `basis`.
CREATE TABLE perks.lot_count (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    counted_through bigint NOT NULL,
    basis text NOT NULL,
    parts jsonb NOT NULL
);

-- A user who was merged into another. Their history stays under their own key.
CREATE TABLE perks.merges (
    user_key bigint PRIMARY KEY,
    into_key bigint NOT NULL,
    at timestamptz NOT NULL,
    -- Who has their points now, after any later merges, and what is added to the numbers of their lots there.
    current_key bigint NOT NULL,
    lot_offset integer NOT NULL,
    merged_id text COLLATE "C" NOT NULL UNIQUE,
    current_id text COLLATE "C" NOT NULL,
    actor text NOT NULL
);

CREATE INDEX merges_by_survivor ON perks.merges (current_key);

-- The id that an id leads to.
CREATE FUNCTION perks.current_id(id text) RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((SELECT current_id FROM perks.merges WHERE merged_id = id), id);
END
$$;

-- As before, with an event for each user. A row may be sent again after its user was merged or erased.
CREATE OR REPLACE FUNCTION perks.add_old_rows(
    ids text[], user_ids text[], amounts bigint[], times timestamptz[], kinds text[], order_ids text[],
    sender text, OUT added bigint, OUT conflict text
) LANGUAGE plpgsql
SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off
SET plan_cache_mode = force_generic_plan
AS $$
DECLARE
    arrival timestamptz;
BEGIN
    IF (SELECT phase FROM perks.settings) = 'none' THEN
        RAISE 'begin the ledger migration before sending old rows';
    END IF;

    INSERT INTO perks.users (id, free_from)
    SELECT DISTINCT new.id COLLATE "C", 'epoch'::timestamptz FROM unnest(user_ids, ids) AS new (id, row_id)
    WHERE coalesce((SELECT true FROM perks.users WHERE users.id = new.id), (SELECT true FROM perks.ledger WHERE legacy_id = row_id)) IS NULL
    ORDER BY 1 ON CONFLICT DO NOTHING;
    PERFORM FROM perks.users WHERE id = ANY(user_ids) ORDER BY id FOR NO KEY UPDATE;
    arrival = perks.now();

    WITH entries AS (
        INSERT INTO perks.ledger (legacy_id, user_key, amount, created_at, kind, kind_assumed, order_id, arrived_at, actor)
        SELECT old.id, users.key, amount, at,
               CASE WHEN fits THEN kind WHEN amount < 0 THEN 'USE' ELSE 'EARN' END::perks.entry_kind,
               nullif(NOT fits, false), order_id, arrival, sender
        FROM unnest(ids, user_ids, amounts, times, kinds, order_ids) AS old (id, user_id, amount, at, kind, order_id)
        JOIN perks.users ON users.id = old.user_id
        CROSS JOIN perks.kind_fits(kind, amount) AS fits
        ON CONFLICT (legacy_id) WHERE legacy_id IS NOT NULL DO NOTHING
        RETURNING id, user_key, amount, created_at, kind, order_id
    ), marked AS (
        -- An update, and not just a lock, so that a spend that has already read the row starts again.
        UPDATE perks.users
        SET version = version + 1, has_old_rows = true,
            unconverted_rows = unconverted_rows + new.rows, unconverted_sum = unconverted_sum + new.total,
            unconverted_from = CASE WHEN unconverted_rows > 0 THEN unconverted_from ELSE new.first_id END,
            unconverted_since = least(CASE WHEN unconverted_rows > 0 THEN unconverted_since END, new.earliest)
        FROM (
            SELECT user_key, count(*) AS rows, sum(amount) AS total, min(id) AS first_id, min(created_at) AS earliest,
                CASE WHEN count(*) = 1 AND sender = 'bridge' THEN min(kind) END AS kind,
                CASE WHEN count(*) = 1 AND sender = 'bridge' THEN min(order_id) END AS order_id
            FROM entries GROUP BY user_key
        ) AS new
        WHERE key = new.user_key
        RETURNING key, perks.old_rows_event(users, new.total, new.kind, new.order_id) AS item
    ), announced AS (
        INSERT INTO perks.outbox (at, type, count, items)
        SELECT arrival, 'points.changed', count(*), json_agg(item) FROM marked HAVING count(*) > 0
    )
    SELECT count(*) INTO added FROM entries;

    IF added < cardinality(ids) THEN
        SELECT old.id INTO conflict
        FROM unnest(ids, user_ids, amounts, times, kinds, order_ids) AS old (id, user_id, amount, at, kind, order_id)
        JOIN perks.ledger ON legacy_id = old.id
        JOIN perks.users ON key = user_key
        WHERE (ledger.amount, created_at) <> (old.amount, at)
           OR (users.id, ledger.order_id) IS DISTINCT FROM (user_id, old.order_id) AND NOT (closed AND users.id LIKE 'erased-%')
               AND (perks.current_id(users.id), ledger.order_id) IS DISTINCT FROM (user_id, old.order_id)
           OR perks.kind_fits(old.kind, old.amount) AND ledger.kind::text <> old.kind
        LIMIT 1;
    END IF;
END
$$;

-- The hashes of erased users' subscriptions and payments, so that a late webhook about one creates nobody.
CREATE TABLE perks.erased_references (hash bytea PRIMARY KEY, erased_at timestamptz NOT NULL);

CREATE TYPE perks.expiry_rounding AS ENUM ('none', 'day', 'month', 'year');

-- The locks that requests wait for come last, in the order in which requests take them.
LOCK TABLE perks.access, perks.clock;

ALTER TABLE perks.users ADD has_merged boolean NOT NULL DEFAULT false;
ALTER TABLE perks.settings ADD round_expiry_to perks.expiry_rounding NOT NULL DEFAULT 'none';
-- Null in a lot that is older than this column.
ALTER TABLE perks.lots ADD source text;
-- Only for an entry that an erasure or a merge made.
ALTER TABLE perks.ledger ADD line_id text COLLATE "C", ADD stated_source text;

-- What was left of a merged user's gift goes on as a gift of the survivor. These name the first gift, and
-- where that came from.
ALTER TABLE perks.gifts ADD carried_key bigint, ADD carried_number integer,
    ADD carried_campaign_id bigint, ADD carried_batch_id bigint, ADD carried_serial integer;

CREATE OR REPLACE VIEW perks.clock AS SELECT perks.now(), * FROM perks.settings WHERE only_row;

CREATE OR REPLACE VIEW perks.holdings AS
SELECT user_key, number, length_micros, coalesce(batch_id, carried_batch_id) AS batch_id, serial,
    (SELECT removed_micros FROM perks.revocations WHERE user_key = gifts.user_key AND gift_number = number)
FROM perks.gifts;

CREATE OR REPLACE VIEW perks.access AS
SELECT user_id,
    CASE WHEN ends_at > perks.now() THEN ends_at WHEN grace_ends_at > perks.now() THEN grace_ends_at END AS access_until
FROM (
    SELECT id AS user_id, ends_at, charge_at FROM perks.access_ends
    WHERE NOT closed OR NOT EXISTS (SELECT FROM perks.merges WHERE user_key = key)
    UNION ALL
    SELECT merged_id, ends_at, charge_at FROM perks.merges JOIN perks.access_ends ON key = current_key
) AS users, LATERAL (
    SELECT CASE WHEN charge_at IS NOT NULL
        THEN ends_at + (SELECT renewal_grace_hours FROM perks.settings WHERE only_row) * interval '1 hour' END
) AS grace (grace_ends_at);

-- A lot of schema 8 does not say where it came from, but the entry that made it does.
CREATE VIEW perks.sourced_lots AS
SELECT user_key, number, converted, live, remaining, created_at, expires_at AS own_expiry,
    coalesce(source, CASE WHEN converted THEN 'old_ledger' ELSE (
        SELECT CASE
            WHEN gift_number IS NOT NULL THEN (
                SELECT coalesce('campaign:' || campaign_id, CASE WHEN batch_id IS NULL THEN 'staff' ELSE 'coupons' END)
                FROM perks.gifts WHERE user_key = earn.user_key AND number = earn.gift_number
            )
            WHEN order_id IS NULL AND reason IS NOT NULL THEN 'staff'
            ELSE 'orders' END
        FROM perks.ledger AS earn
        WHERE (user_key, created_at, kind) = (lots.user_key, lots.created_at, 'EARN') AND moves -> 0 ->> 'lot' = lots.number::text
    ) END) AS source
FROM perks.lots;

-- The live lots, with what holds that have run out and pending points that are due would add to them.
CREATE VIEW perks.lots_when_booked AS
SELECT user_key, number, remaining, created_at, expires_at FROM perks.dated_lots WHERE live
UNION ALL
SELECT holds.user_key, lot, -part.amount, lots.created_at, lots.expires_at
FROM perks.holds, jsonb_to_recordset(parts) AS part (lot integer, amount bigint),
    LATERAL (SELECT * FROM perks.dated_lots WHERE user_key = holds.user_key AND number = lot AND NOT revoked OFFSET 0) AS lots
WHERE ended_at IS NULL AND holds.expires_at <= (SELECT perks.now())
UNION ALL
SELECT user_key, NULL, amount, available_at, expires_at FROM perks.pending_points
WHERE ended_at IS NULL AND available_at <= (SELECT perks.now());
