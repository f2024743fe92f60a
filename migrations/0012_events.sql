ALTER TYPE perks.job_kind ADD VALUE 'notify';

-- A write adds one row here for each type of event that it makes, however many users it covers. `items` is
-- a JSON array of [user key, data], and `shared` is the data that they all have.
CREATE TABLE perks.outbox (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    at timestamptz NOT NULL,
    count integer NOT NULL,
    type text NOT NULL,
    shared text,
    items text NOT NULL
);

-- A reader moves what has been committed from the outbox to here, and numbers it. So a transaction that
-- commits late gets later numbers, and no reader can have passed it.
CREATE TABLE perks.events (
    last_number bigint PRIMARY KEY,
    at timestamptz NOT NULL,
    count integer NOT NULL,
    type text NOT NULL,
    shared text,
    items text NOT NULL
);

CREATE INDEX events_by_time ON perks.events (at);

-- Compressing a chunk's events would take longer than writing them.
ALTER TABLE perks.outbox ALTER items SET STORAGE EXTERNAL;
ALTER TABLE perks.events ALTER items SET STORAGE EXTERNAL;

CREATE TABLE perks.feed (
    only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
    last_number bigint NOT NULL DEFAULT 0,
    pruned_through bigint NOT NULL DEFAULT 0
);

INSERT INTO perks.feed DEFAULT VALUES;

CREATE TYPE perks.endpoint_status AS ENUM ('enabled', 'disabled', 'gone', 'given_up');

-- An endpoint is a cursor on the feed.
CREATE TABLE perks.endpoints (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    url text NOT NULL,
    -- Null for every type.
    types text[],
    batch_size bigint NOT NULL,
    status perks.endpoint_status NOT NULL DEFAULT 'enabled',
    created_at timestamptz NOT NULL DEFAULT perks.now(),

    secret text NOT NULL,
    old_secret text,
    old_secret_until timestamptz,

    delivered_through bigint NOT NULL,
    -- The end of the batch that is being tried, so that a retry is the same message.
    batch_through bigint,
    -- Raised when the cursor or the filter is changed by hand.
    generation bigint NOT NULL DEFAULT 0,
    is_test_owed boolean NOT NULL DEFAULT false,

    -- The delivery that the courier has in hand, and when it counts as lost.
    delivery bigint NOT NULL DEFAULT 0,
    busy_until timestamptz NOT NULL DEFAULT 'epoch',
    next_try_at timestamptz NOT NULL DEFAULT 'epoch',
    -- When a message that has already been sent will have this row looked at again.
    look_at timestamptz NOT NULL DEFAULT 'epoch',
    failures integer NOT NULL DEFAULT 0,
    failing_since timestamptz,
    -- The latest few, newest first.
    attempts jsonb NOT NULL DEFAULT '[]',

    CONSTRAINT failures_have_a_start CHECK ((failures > 0) = (failing_since IS NOT NULL))
);

-- Each notice that was made: `day` is the last on which the points or the free time could be used.
CREATE TABLE perks.notices (
    user_key bigint NOT NULL,
    made_at timestamptz NOT NULL,
    lead_days bigint NOT NULL,
    -- Null for free time.
    points bigint,
    day date NOT NULL
);

CREATE UNIQUE INDEX notices_by_user ON perks.notices (user_key, day, (points IS NULL), lead_days);

-- The outbox item for rows of the old ledger that were added to a wallet. The totals are null if only
-- replaying those rows could tell them.
CREATE FUNCTION perks.old_rows_event(wallet perks.users, amount numeric, kind perks.entry_kind, order_id text)
RETURNS json LANGUAGE plpgsql AS $$
DECLARE
    net bigint = wallet.unconverted_sum - wallet.debt;
BEGIN
    IF wallet.lot_count > 0 THEN
        SELECT CASE WHEN (min(expires_at) > perks.now()) IS NOT false THEN net + coalesce(sum(remaining), 0) END INTO net
        FROM perks.dated_lots WHERE user_key = wallet.key AND live;
    END IF;
    RETURN json_build_array(wallet.key, json_build_object(
        'kind', kind, 'amount', amount, 'order_id', order_id,
        'balance', CASE WHEN net < 0 THEN 0 ELSE net END, 'debt', CASE WHEN net > 0 THEN 0 ELSE -net END
    ));
END
$$;

-- Removes up to `most` imported rows, for a migration that is called off before anything is
-- converted, and returns how many it removed. The functions' role cannot delete from the ledger itself.
CREATE FUNCTION perks.discard_old_rows(most integer) RETURNS bigint LANGUAGE sql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off
AS $$
    WITH discarded AS (
        DELETE FROM perks.ledger
        WHERE (SELECT phase FROM perks.settings) = 'importing'
            AND id = ANY(ARRAY(SELECT id FROM perks.ledger WHERE legacy_id IS NOT NULL ORDER BY legacy_id LIMIT most))
        RETURNING user_key, amount
    ), unmarked AS (
        UPDATE perks.users
        SET version = version + 1, has_old_rows = unconverted_rows > gone.rows,
            unconverted_rows = unconverted_rows - gone.rows, unconverted_sum = unconverted_sum - gone.total
        FROM (SELECT user_key, count(*) AS rows, sum(amount) AS total FROM discarded GROUP BY 1) AS gone
        WHERE key = gone.user_key
        RETURNING perks.old_rows_event(users, -gone.total::bigint, NULL, NULL) AS item
    ), announced AS (
        INSERT INTO perks.outbox (at, type, count, items)
        SELECT perks.now(), 'points.changed', count(*), json_agg(item) FROM unmarked HAVING count(*) > 0
    )
    SELECT count(*) FROM discarded
$$;

REVOKE EXECUTE ON FUNCTION perks.discard_old_rows FROM PUBLIC;

-- The locks that requests wait for come last.
LOCK TABLE perks.clock;

-- Writes wake nobody while there is no endpoint.
ALTER TABLE perks.settings ADD has_endpoints boolean NOT NULL DEFAULT false;

CREATE OR REPLACE VIEW perks.clock AS SELECT perks.now(), * FROM perks.settings WHERE only_row;

-- After the view, since only the daily run needs these.
ALTER TABLE perks.settings
    ADD points_notice_days bigint[] NOT NULL DEFAULT '{60, 30, 3}',
    ADD free_time_notice_days bigint[] NOT NULL DEFAULT '{3}';
