CREATE FUNCTION perks.kind_fits(kind text, amount bigint) RETURNS boolean LANGUAGE sql IMMUTABLE AS $$
    SELECT (kind IN ('EARN', 'REFUND') AND amount >= 0 OR kind IN ('USE', 'EXPIRED', 'CLAWBACK') AND amount <= 0) IS TRUE
$$;

-- Adds rows of the old ledger, for an import and for the bridge alike. Returns how many were new, and
-- the id of one that is stored with other content, after which the caller must roll back.
CREATE FUNCTION perks.add_old_rows(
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
    SELECT DISTINCT new.id COLLATE "C", 'epoch'::timestamptz FROM unnest(user_ids) AS new (id)
    WHERE (SELECT true FROM perks.users WHERE users.id = new.id) IS NULL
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
        RETURNING id, user_key, amount, created_at
    ), marked AS (
        -- An update, and not just a lock, so that a spend that has already read the row starts again.
        UPDATE perks.users
        SET version = version + 1, has_old_rows = true,
            unconverted_rows = unconverted_rows + new.rows, unconverted_sum = unconverted_sum + new.total,
            unconverted_from = CASE WHEN unconverted_rows > 0 THEN unconverted_from ELSE new.first_id END,
            unconverted_since = least(CASE WHEN unconverted_rows > 0 THEN unconverted_since END, new.earliest)
        FROM (
            SELECT user_key, count(*) AS rows, sum(amount) AS total, min(id) AS first_id, min(created_at) AS earliest
            FROM entries GROUP BY user_key
        ) AS new
        WHERE key = new.user_key
    )
    SELECT count(*) INTO added FROM entries;

    IF added < cardinality(ids) THEN
        SELECT old.id INTO conflict
        FROM unnest(ids, user_ids, amounts, times, kinds, order_ids) AS old (id, user_id, amount, at, kind, order_id)
        JOIN perks.ledger ON legacy_id = old.id
        JOIN perks.users ON key = user_key
        WHERE (users.id, ledger.amount, created_at, ledger.order_id) IS DISTINCT FROM (user_id, old.amount, at, old.order_id)
           OR perks.kind_fits(old.kind, old.amount) AND ledger.kind::text <> old.kind
        LIMIT 1;
    END IF;
END
$$;

-- Called before a user is locked for a points write, so that a bridge can lock the host's row first.
CREATE FUNCTION perks.lock_host_user(user_id text) RETURNS void LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF to_regprocedure('perks_bridge.lock_user(text)') IS NOT NULL THEN
        PERFORM perks_bridge.lock_user(user_id);
    END IF;
END
$$;
