SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA perks;
CREATE SCHEMA perks_audience;
CREATE SCHEMA perks_bridge;
CREATE TYPE perks.entry_kind AS ENUM (
    'EARN',
    'USE',
    'REFUND',
    'EXPIRED',
    'CLAWBACK'
);
CREATE TYPE perks.exception_status AS ENUM (
    'failed',
    'skipped',
    'retried'
);
CREATE TYPE perks.job_kind AS ENUM (
    'grant',
    'revoke_campaign',
    'sweep',
    'recall',
    'convert',
    'reconcile'
);
CREATE TYPE perks.job_state AS ENUM (
    'waiting',
    'freezing',
    'running',
    'done',
    'cancelled'
);
CREATE TYPE perks.migration_phase AS ENUM (
    'none',
    'importing',
    'converting',
    'active'
);
CREATE TYPE perks.payment_status AS ENUM (
    'PAID',
    'REFUNDED',
    'CANCELLED',
    'TEST'
);
CREATE TYPE perks.role AS ENUM (
    'service',
    'viewer',
    'operator',
    'owner'
);
CREATE FUNCTION perks.add_old_rows(ids text[], user_ids text[], amounts bigint[], times timestamp with time zone[], kinds text[], order_ids text[], sender text, OUT added bigint, OUT conflict text) RETURNS record
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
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
CREATE FUNCTION perks.hold_batch(lock_space integer, batch bigint, known_version bigint) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM set_config('lock_timeout', '1s', true), pg_advisory_xact_lock_shared(lock_space, batch::integer);
    RETURN current_setting('transaction_isolation') = 'read committed'
        AND EXISTS (SELECT FROM perks.batches WHERE id = batch AND version = known_version);
END
$$;
CREATE FUNCTION perks.kind_fits(kind text, amount bigint) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT (kind IN ('EARN', 'REFUND') AND amount >= 0 OR kind IN ('USE', 'EXPIRED', 'CLAWBACK') AND amount <= 0) IS TRUE
$$;
CREATE FUNCTION perks.lock_host_user(user_id text) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    IF to_regprocedure('perks_bridge.lock_user(text)') IS NOT NULL THEN
        PERFORM perks_bridge.lock_user(user_id);
    END IF;
END
$$;
CREATE FUNCTION perks.now() RETURNS timestamp with time zone
    LANGUAGE plpgsql SECURITY DEFINER
    AS $$BEGIN RETURN (SELECT coalesce(at, clock_timestamp()) FROM public.clock); END$$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE perks.users (
    key bigint NOT NULL,
    version bigint DEFAULT 0 NOT NULL,
    free_from timestamp with time zone NOT NULL,
    free_micros bigint DEFAULT 0 NOT NULL,
    gift_count integer DEFAULT 0 NOT NULL,
    lot_count integer DEFAULT 0 NOT NULL,
    debt bigint DEFAULT 0 NOT NULL,
    unconverted_sum bigint DEFAULT 0 NOT NULL,
    unconverted_rows integer DEFAULT 0 NOT NULL,
    has_old_rows boolean DEFAULT false NOT NULL,
    organization boolean DEFAULT false NOT NULL,
    closed boolean DEFAULT false NOT NULL,
    paid_until timestamp with time zone,
    paid_until_as_of timestamp with time zone,
    organization_as_of timestamp with time zone,
    closed_as_of timestamp with time zone,
    label_as_of timestamp with time zone,
    id text NOT NULL COLLATE pg_catalog."C",
    label text,
    unconverted_from bigint,
    unconverted_since timestamp with time zone,
    redeem_attempts timestamp with time zone[],
    CONSTRAINT nothing_is_negative CHECK ((LEAST(free_micros, debt) >= 0))
)
WITH (fillfactor='45');
CREATE FUNCTION perks_bridge.balance(wallet perks.users) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    points bigint[];
    expiries timestamptz[];
    pool integer;
    old_row record;
    owed bigint;
    taken bigint;
BEGIN
    -- In the order in which an old debit takes them. Old credits and debt share the slot `pool`,
    -- but for credits dated before activation, which expire as converted lots do.
    SELECT array_agg(remaining), array_agg(expiry), count(*) FILTER (WHERE turn <= 3) INTO points, expiries, pool
    FROM (
        SELECT CASE WHEN converted THEN 1 ELSE 4 END AS turn, coalesce(expires_at, 'infinity') AS expiry, created_at, remaining
        FROM perks.dated_lots WHERE user_key = wallet.key AND live
        UNION ALL SELECT 2, coalesce(legacy_expires_at, 'infinity'), NULL, 0 FROM perks.settings
        UNION ALL SELECT 3, 'infinity', NULL, -wallet.debt
        ORDER BY turn, expiry, created_at
    ) AS slots;
    IF perks.now() < ALL (expiries) THEN
        points[pool] = points[pool] + wallet.unconverted_sum;
    ELSE
        -- A debit was met from the lots that were live when it came, though some have expired since.
        FOR old_row IN
            SELECT amount, arrived_at, created_at <= activated_at AS is_early FROM perks.ledger, perks.settings
            WHERE user_key = wallet.key AND created_at >= wallet.unconverted_since
              AND id + 0 >= wallet.unconverted_from AND legacy_id IS NOT NULL
            ORDER BY created_at, id
        LOOP
            owed = -old_row.amount;
            IF old_row.is_early THEN
                taken = greatest(old_row.amount + least(points[pool], 0), 0);
                points[pool - 1] = points[pool - 1] + taken;
                owed = owed + taken;
            END IF;
            FOR slot IN 1..cardinality(points) LOOP
                taken = CASE WHEN expiries[slot] > old_row.arrived_at THEN greatest(least(owed, points[slot]), 0) ELSE 0 END;
                points[slot] = points[slot] - taken;
                owed = owed - taken;
            END LOOP;
            points[pool] = points[pool] - owed;
        END LOOP;
    END IF;
    RETURN (SELECT sum(remaining) FROM unnest(points, expiries) AS slots (remaining, expiry) WHERE expiry > perks.now());
END
$$;
CREATE FUNCTION perks_bridge.forward() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
    PERFORM perks_bridge.send(ARRAY[NEW], 'bridge');
    -- While importing, Perks lacks part of the history, and only old code writes.
    IF NEW.amount < 0 AND (SELECT phase FROM perks.settings) <> 'importing'
       AND (SELECT perks_bridge.balance(users) FROM perks.users WHERE id = NEW.user_id::text) < 0 THEN
        RAISE check_violation USING MESSAGE = 'insufficient points';
    END IF;
    RETURN NULL;
END
$$;
CREATE PROCEDURE perks_bridge.load_history()
    LANGUAGE plpgsql
    AS $$
DECLARE
    page public.q_money[] = ARRAY(SELECT q FROM public.q_money AS q ORDER BY id LIMIT 1000);
BEGIN
    WHILE cardinality(page) > 0 LOOP
        PERFORM perks_bridge.send(page, 'history');
        COMMIT;
        page = ARRAY(SELECT q FROM public.q_money AS q WHERE id > (page[cardinality(page)]).id ORDER BY id LIMIT 1000);
    END LOOP;
END
$$;
CREATE FUNCTION perks_bridge.mirror() RETURNS trigger
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '20ms'
    AS $$
BEGIN
    INSERT INTO public.q_money (user_id, type, amount, order_id, created_at, perks_entry_id)
    SELECT user_id, type, amount, order_id, created_at, perks_entry_id
    FROM jsonb_populate_record(NULL::public.q_money, jsonb_build_object(
        'user_id', (SELECT id FROM perks.users WHERE key = NEW.user_key),
        'type', CASE NEW.kind WHEN 'CLAWBACK' THEN 'USE' ELSE NEW.kind END,
        'amount', NEW.amount, 'order_id', NEW.order_id, 'created_at', NEW.created_at, 'perks_entry_id', NEW.id
    ));
    RETURN NULL;
END
$$;
CREATE TABLE public.q_money (
    id bigint NOT NULL,
    user_id text NOT NULL,
    type text NOT NULL,
    amount integer NOT NULL,
    order_id text,
    created_at timestamp with time zone DEFAULT perks.now() NOT NULL,
    perks_entry_id bigint
);
CREATE FUNCTION perks_bridge.send(old_rows public.q_money[], sender text) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    conflict text;
BEGIN
    SELECT (perks.add_old_rows(
        array_agg(id::text), array_agg(user_id::text), array_agg(amount::bigint), array_agg(created_at::timestamptz),
        array_agg(type::text), array_agg(order_id::text), sender
    )).conflict INTO conflict
    FROM unnest(old_rows) WHERE perks_entry_id IS NULL HAVING count(*) > 0;
    IF conflict IS NOT NULL THEN
        RAISE 'Perks holds row % with other content', conflict;
    END IF;
END
$$;
CREATE VIEW perks.access AS
 SELECT users.id AS user_id,
        CASE
            WHEN (access.until > perks.now()) THEN access.until
            ELSE NULL::timestamp with time zone
        END AS access_until
   FROM perks.users,
    LATERAL ( SELECT
                CASE
                    WHEN (users.organization OR (users.paid_until >= '9999-12-31 00:00:00+00'::timestamp with time zone)) THEN 'infinity'::timestamp with time zone
                    WHEN (users.free_micros > 0) THEN (GREATEST(users.free_from, users.paid_until) + ((users.free_micros)::double precision * '00:00:00.000001'::interval))
                    ELSE users.paid_until
                END AS until) access;
CREATE TABLE perks.admin_log (
    id bigint NOT NULL,
    at timestamp with time zone DEFAULT perks.now() NOT NULL,
    actor text NOT NULL,
    action text NOT NULL,
    subject text NOT NULL,
    detail jsonb NOT NULL
);
ALTER TABLE perks.admin_log ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME perks.admin_log_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE perks.api_keys (
    id bigint NOT NULL,
    name text NOT NULL,
    role perks.role NOT NULL,
    secret_hash bytea NOT NULL,
    created_at timestamp with time zone DEFAULT perks.now() NOT NULL,
    revoked_at timestamp with time zone
);
ALTER TABLE perks.api_keys ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME perks.api_keys_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE perks.batches (
    id bigint NOT NULL,
    version bigint DEFAULT 0 NOT NULL,
    name text NOT NULL,
    reward jsonb NOT NULL,
    valid_from timestamp with time zone,
    valid_until timestamp with time zone,
    per_user_limit bigint NOT NULL,
    allow_subscribers boolean NOT NULL,
    shared boolean NOT NULL,
    prefix text NOT NULL,
    folded_prefix text NOT NULL,
    length integer NOT NULL,
    count integer DEFAULT 0 NOT NULL,
    disabled int4multirange DEFAULT '{}'::int4multirange NOT NULL,
    revoked int4multirange DEFAULT '{}'::int4multirange NOT NULL,
    created_at timestamp with time zone DEFAULT perks.now() NOT NULL,
    created_by text NOT NULL,
    CONSTRAINT revoked_is_disabled CHECK ((revoked <@ disabled)),
    CONSTRAINT window_is_open CHECK ((valid_from < valid_until))
);
ALTER TABLE perks.batches ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME perks.batches_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE perks.billing_changes (
    user_key bigint NOT NULL,
    version bigint NOT NULL,
    at timestamp with time zone NOT NULL,
    paid_until timestamp with time zone,
    organization boolean NOT NULL,
    closed boolean NOT NULL,
    actor text NOT NULL
);
CREATE TABLE perks.campaigns (
    id bigint NOT NULL,
    name text NOT NULL,
    description text,
    audience jsonb NOT NULL,
    reward jsonb NOT NULL,
    job_id bigint NOT NULL,
    created_at timestamp with time zone DEFAULT perks.now() NOT NULL,
    created_by text NOT NULL,
    revoke_job_id bigint,
    revoked_by text,
    revoke_reason text,
    CONSTRAINT revoke_says_who_and_why CHECK ((num_nulls(revoke_job_id, revoked_by, revoke_reason) = ANY (ARRAY[0, 3])))
);
ALTER TABLE perks.campaigns ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME perks.campaigns_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE perks.chunks (
    job_id bigint NOT NULL,
    number integer NOT NULL,
    first_key bigint NOT NULL,
    last_key bigint NOT NULL,
    todo bigint[] NOT NULL,
    done bigint[] DEFAULT '{}'::bigint[] NOT NULL,
    todo_count integer GENERATED ALWAYS AS (cardinality(todo)) STORED NOT NULL,
    done_count integer GENERATED ALWAYS AS (cardinality(done)) STORED NOT NULL,
    worked_at timestamp with time zone
);
ALTER TABLE ONLY perks.chunks ALTER COLUMN todo SET STORAGE EXTERNAL;
ALTER TABLE ONLY perks.chunks ALTER COLUMN done SET STORAGE EXTERNAL;
CREATE TABLE perks.settings (
    only_row boolean DEFAULT true NOT NULL,
    time_zone text NOT NULL,
    default_max_targets bigint,
    default_expiry_days bigint,
    phase perks.migration_phase DEFAULT 'none'::perks.migration_phase NOT NULL,
    activated_at timestamp with time zone,
    legacy_expires_at timestamp with time zone,
    CONSTRAINT active_has_time CHECK (((phase = 'active'::perks.migration_phase) = (activated_at IS NOT NULL))),
    CONSTRAINT settings_default_expiry_days_check CHECK ((default_expiry_days > 0)),
    CONSTRAINT settings_default_max_targets_check CHECK ((default_max_targets > 0)),
    CONSTRAINT settings_only_row_check CHECK (only_row)
);
CREATE VIEW perks.clock AS
 SELECT perks.now() AS now,
    settings.only_row,
    settings.time_zone,
    settings.default_max_targets,
    settings.default_expiry_days,
    settings.phase,
    settings.activated_at,
    settings.legacy_expires_at
   FROM perks.settings;
CREATE TABLE perks.coupons (
    batch_id bigint NOT NULL,
    serial integer NOT NULL,
    max_redemptions integer DEFAULT 1 NOT NULL,
    redeemed integer DEFAULT 0 NOT NULL,
    used_elsewhere boolean DEFAULT false NOT NULL,
    disabled_elsewhere boolean DEFAULT false NOT NULL,
    code text NOT NULL,
    spelling text NOT NULL COLLATE pg_catalog."C",
    folded text NOT NULL COLLATE pg_catalog."C",
    CONSTRAINT within_cap CHECK ((redeemed <= max_redemptions))
)
WITH (fillfactor='90');
CREATE VIEW perks.coupon_states AS
 SELECT coupons.batch_id,
    coupons.serial,
    coupons.code,
    coupons.spelling,
    coupons.folded,
    coupons.max_redemptions,
    coupons.redeemed,
    (coupons.used_elsewhere OR (coupons.redeemed = coupons.max_redemptions)) AS exhausted,
    (coupons.disabled_elsewhere OR (coupons.serial <@ batches.disabled)) AS disabled,
    (coupons.serial <@ batches.revoked) AS revoked,
    coupons.used_elsewhere,
    batches.version AS batch_version,
    batches.reward,
    batches.valid_from,
    batches.valid_until,
    batches.per_user_limit,
    batches.allow_subscribers
   FROM (perks.coupons
     JOIN perks.batches ON ((batches.id = coupons.batch_id)));
CREATE TABLE perks.lots (
    user_key bigint NOT NULL,
    original bigint NOT NULL,
    remaining bigint NOT NULL,
    expired bigint DEFAULT 0 NOT NULL,
    created_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone,
    number integer NOT NULL,
    live boolean NOT NULL,
    revoked boolean DEFAULT false NOT NULL,
    converted boolean DEFAULT false NOT NULL,
    legacy_entry_id bigint,
    old_debits bigint DEFAULT 0 NOT NULL,
    CONSTRAINT remainder_is_sound CHECK (((remaining >= 0) AND (live = (remaining > 0))))
)
WITH (fillfactor='80');
CREATE VIEW perks.dated_lots AS
 SELECT lots.user_key,
    lots.number,
    lots.original,
    lots.remaining,
    lots.expired,
    lots.created_at,
        CASE
            WHEN lots.converted THEN ( SELECT settings.legacy_expires_at
               FROM perks.settings
              WHERE (lots.created_at <= settings.activated_at))
            ELSE lots.expires_at
        END AS expires_at,
    lots.live,
    lots.revoked,
    lots.converted,
    lots.legacy_entry_id,
    lots.old_debits
   FROM perks.lots;
CREATE TABLE perks.gifts (
    user_key bigint NOT NULL,
    campaign_id bigint,
    given_at timestamp with time zone NOT NULL,
    length_micros bigint NOT NULL,
    access_before timestamp with time zone,
    access_after timestamp with time zone,
    number integer NOT NULL,
    lot_number integer,
    reward jsonb NOT NULL,
    actor text,
    reason text,
    batch_id bigint,
    serial integer
);
CREATE TABLE perks.revocations (
    user_key bigint NOT NULL,
    campaign_id bigint,
    revoked_at timestamp with time zone NOT NULL,
    removed_micros bigint NOT NULL,
    removed_points bigint DEFAULT 0 NOT NULL,
    gift_number integer NOT NULL,
    actor text NOT NULL,
    reason text NOT NULL
);
CREATE VIEW perks.holdings AS
 SELECT gifts.user_key,
    gifts.number,
    gifts.length_micros,
    gifts.batch_id,
    gifts.serial,
    ( SELECT revocations.removed_micros
           FROM perks.revocations
          WHERE ((revocations.user_key = gifts.user_key) AND (revocations.gift_number = gifts.number))) AS removed_micros
   FROM perks.gifts;
CREATE TABLE perks.idempotency (
    key_hash bytea NOT NULL,
    request_hash bytea NOT NULL,
    reply text NOT NULL
);
CREATE TABLE perks.job_exceptions (
    job_id bigint NOT NULL,
    user_id text NOT NULL COLLATE pg_catalog."C",
    status perks.exception_status NOT NULL,
    message text NOT NULL,
    retry_count integer DEFAULT 0 NOT NULL,
    at timestamp with time zone DEFAULT perks.now() NOT NULL
);
CREATE TABLE perks.jobs (
    id bigint NOT NULL,
    kind perks.job_kind NOT NULL,
    state perks.job_state DEFAULT 'waiting'::perks.job_state NOT NULL,
    paused boolean DEFAULT false NOT NULL,
    pause_reason text,
    due_at timestamp with time zone NOT NULL,
    max_targets bigint,
    targets bigint,
    frozen_at timestamp with time zone,
    sent_at timestamp with time zone,
    ended_at timestamp with time zone,
    CONSTRAINT ended_has_time CHECK (((state = ANY (ARRAY['done'::perks.job_state, 'cancelled'::perks.job_state])) = (ended_at IS NOT NULL))),
    CONSTRAINT frozen_has_targets CHECK (((frozen_at IS NULL) = (targets IS NULL))),
    CONSTRAINT reason_needs_pause CHECK ((paused OR (pause_reason IS NULL))),
    CONSTRAINT running_is_frozen CHECK (((state <> ALL (ARRAY['running'::perks.job_state, 'done'::perks.job_state])) OR (frozen_at IS NOT NULL)))
);
CREATE VIEW perks.job_tallies AS
 SELECT jobs.id,
    jobs.kind,
    jobs.state,
    jobs.paused,
    jobs.pause_reason,
    jobs.due_at,
    jobs.max_targets,
    jobs.targets,
    jobs.frozen_at,
    jobs.sent_at,
    jobs.ended_at,
    in_chunks.todo,
    in_chunks.done,
    in_chunks.worked_at,
    set_aside.failed,
    set_aside.skipped,
    set_aside.fewest_retries
   FROM perks.jobs,
    LATERAL ( SELECT COALESCE(sum(chunks.todo_count), (0)::bigint) AS todo,
            COALESCE(sum(chunks.done_count), (0)::bigint) AS done,
            max(chunks.worked_at) AS worked_at
           FROM perks.chunks
          WHERE (chunks.job_id = jobs.id)) in_chunks,
    LATERAL ( SELECT count(*) FILTER (WHERE (job_exceptions.status = 'failed'::perks.exception_status)) AS failed,
            count(*) FILTER (WHERE (job_exceptions.status = 'skipped'::perks.exception_status)) AS skipped,
            min(job_exceptions.retry_count) FILTER (WHERE (job_exceptions.status = 'failed'::perks.exception_status)) AS fewest_retries
           FROM perks.job_exceptions
          WHERE (job_exceptions.job_id = jobs.id)) set_aside;
ALTER TABLE perks.jobs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME perks.jobs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE perks.ledger (
    id bigint NOT NULL,
    user_key bigint NOT NULL,
    amount bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    kind perks.entry_kind NOT NULL,
    gift_number integer,
    waived bigint,
    order_id text COLLATE pg_catalog."C",
    moves jsonb,
    actor text,
    reason text,
    legacy_id text COLLATE pg_catalog."C",
    arrived_at timestamp with time zone,
    kind_assumed boolean
);
ALTER TABLE perks.ledger ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME perks.ledger_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE perks.list_members (
    list_id bigint NOT NULL,
    user_id text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE perks.lists (
    id bigint NOT NULL,
    name text NOT NULL,
    size bigint DEFAULT 0 NOT NULL,
    sealed boolean DEFAULT false NOT NULL,
    created_at timestamp with time zone DEFAULT perks.now() NOT NULL,
    created_by text NOT NULL
);
ALTER TABLE perks.lists ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME perks.lists_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE perks.migrations (
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE perks.payments (
    user_key bigint NOT NULL,
    paid_at timestamp with time zone NOT NULL,
    amount bigint,
    as_of timestamp with time zone,
    status perks.payment_status NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE perks.recalls (
    id bigint NOT NULL,
    batch_id bigint NOT NULL,
    first_serial integer NOT NULL,
    last_serial integer NOT NULL,
    takes_benefits boolean NOT NULL,
    job_id bigint,
    at timestamp with time zone DEFAULT perks.now() NOT NULL,
    actor text NOT NULL,
    reason text NOT NULL
);
ALTER TABLE perks.recalls ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME perks.recalls_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE perks.sessions (
    token_hash bytea NOT NULL,
    key_id bigint NOT NULL,
    expires_at timestamp with time zone NOT NULL
);
ALTER TABLE perks.users ALTER COLUMN key ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME perks.users_key_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE VIEW perks_bridge.differences AS
 SELECT user_id,
    old_1.old_sum,
    new_1.perks_sum
   FROM (( SELECT (q_money.user_id COLLATE "C") AS user_id,
            sum(q_money.amount) AS old_sum
           FROM public.q_money
          GROUP BY (q_money.user_id COLLATE "C")) old_1
     FULL JOIN ( SELECT users.id AS user_id,
            sum(ledger.amount) AS perks_sum
           FROM (perks.ledger
             JOIN perks.users ON ((users.key = ledger.user_key)))
          GROUP BY users.id) new_1 USING (user_id))
  WHERE ((COALESCE(old_1.old_sum, (0)::bigint))::numeric <> COALESCE(new_1.perks_sum, (0)::numeric));
CREATE TABLE public.clock (
    at timestamp with time zone
);
CREATE SEQUENCE public.q_money_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE public.q_money_id_seq OWNED BY public.q_money.id;
ALTER TABLE ONLY public.q_money ALTER COLUMN id SET DEFAULT nextval('public.q_money_id_seq'::regclass);
INSERT INTO perks.admin_log OVERRIDING SYSTEM VALUE VALUES
	(1, '2026-12-31 15:00:00+00', 'test', 'key.create', '1', '{"name": "owner", "role": "owner"}'),
	(2, '2026-12-31 15:00:00+00', 'owner', 'key.create', '2', '{"name": "service-1", "role": "service"}'),
	(3, '2026-12-31 15:00:00+00', 'owner', 'key.create', '3', '{"name": "operator-3", "role": "operator"}'),
	(4, '2026-12-31 15:00:00+00', 'owner', 'settings.update', '', '{"default_max_targets": 1000}'),
	(5, '2026-12-31 15:00:00+00', 'operator-3', 'points.adjust', 'ann', '{"amount": 5000, "reason": "By hand", "expires_at": null}'),
	(6, '2026-12-31 15:00:00+00', 'operator-3', 'points.adjust', 'ann', '{"amount": -20, "reason": "By hand", "expires_at": null}'),
	(7, '2026-12-31 15:00:00+00', 'operator-3', 'gift.give', 'u1', '{"reason": "An outage", "reward": {"days": 7}}'),
	(8, '2026-12-31 15:00:00+00', 'operator-3', 'gift.give', 'u1', '{"reason": "An outage", "reward": {"points": 40, "expires_in_days": 90}}'),
	(9, '2026-12-31 15:00:00+00', 'operator-3', 'gift.revoke', '1-1', '{"reason": "The wrong user"}'),
	(10, '2026-12-31 15:00:00+00', 'operator-3', 'list.create', '1', '{"name": "Staff"}'),
	(11, '2026-12-31 15:00:00+00', 'operator-3', 'campaign.create', '1', '{"name": "Churn risk, grade C", "reward": {"months": 3}, "audience": {"paid_from": "2026-01-01", "paid_through": "2026-12-31"}, "description": null, "max_targets": null, "scheduled_at": "now"}'),
	(12, '2026-12-31 15:00:00+00', 'operator-3', 'campaign.create', '2', '{"name": "Revoked", "reward": {"points": 25}, "audience": {"paid_from": "2026-01-01", "paid_through": "2026-12-31"}, "description": null, "max_targets": null, "scheduled_at": "now"}'),
	(13, '2026-12-31 15:00:00+00', 'operator-3', 'campaign.create', '3', '{"name": "Listed", "reward": {"days": 30}, "audience": {"list_id": "1"}, "description": null, "max_targets": null, "scheduled_at": "now"}'),
	(14, '2026-12-31 15:00:00+00', 'operator-3', 'campaign.create', '4', '{"name": "Later", "reward": {"days": 30}, "audience": {"min_total": 100, "paid_from": "2026-01-01", "paid_through": "2026-12-31"}, "description": null, "max_targets": null, "scheduled_at": "2027-01-10T09:00:00"}'),
	(15, '2026-12-31 15:00:00+00', 'operator-3', 'campaign.revoke', '2', '{"reason": "A mistake"}'),
	(16, '2026-12-31 15:00:00+00', 'owner', 'batch.create', '1', '{"id": "1", "name": "Autumn fair", "count": 4, "length": 8, "prefix": "FALL", "reward": {"days": 7}, "shared": false, "created_at": "2026-12-31T15:00:00Z", "created_by": "owner", "valid_from": null, "valid_until": null, "per_user_limit": 1, "allow_subscribers": true}'),
	(17, '2026-12-31 15:00:00+00', 'owner', 'codes.read', '1', '{}'),
	(18, '2026-12-31 15:00:00+00', 'operator-3', 'batch.create', '2', '{"id": "2", "name": "Welcome", "count": 1, "length": 8, "prefix": "", "reward": {"points": 30}, "shared": true, "created_at": "2026-12-31T15:00:00Z", "created_by": "operator-3", "valid_from": null, "valid_until": null, "per_user_limit": 3, "allow_subscribers": false}'),
	(19, '2026-12-31 15:00:00+00', 'operator-3', 'batch.revoke', '1', '{"to": 3, "from": 2, "scope": "all", "reason": "A box was lost"}'),
	(20, '2027-01-06 15:00:00+00', 'owner', 'points.sweep', '7', '{}'),
	(21, '2027-01-06 15:00:00+00', 'operator-3', 'campaign.create', '5', '{"name": "In flight", "reward": {"days": 30}, "audience": {"paid_from": "2026-01-01", "paid_through": "2026-12-31"}, "description": null, "max_targets": null, "scheduled_at": "now"}'),
	(22, '2027-01-06 15:00:00+00', 'operator-3', 'batch.revoke', '2', '{"to": 1, "from": 1, "scope": "all", "reason": "Leaked"}'),
	(23, '2027-01-06 15:00:00+00', 'owner', 'migration.begin', '', 'null'),
	(24, '2027-01-06 15:00:00+00', 'owner', 'migration.convert', '', '{"sum": 6040, "rows": 5, "through_id": null}');
INSERT INTO perks.api_keys OVERRIDING SYSTEM VALUE VALUES
	(1, 'owner', 'owner', '\x46d1211e51bb4f683a9f1a6a2e166759c95044a13ce77a3e966f982f7dfadf13', '2026-12-31 15:00:00+00', NULL),
	(2, 'service-1', 'service', '\xb727bd4ccc59143484de5da3ddb9449b52485c89a258ae6d6597fd773eba2403', '2026-12-31 15:00:00+00', NULL),
	(3, 'operator-3', 'operator', '\xb9c1ce7ebaefe37a527f17b5c87cb517b8cd24fe29a5ba121315cbbbbef98803', '2026-12-31 15:00:00+00', NULL);
INSERT INTO perks.batches OVERRIDING SYSTEM VALUE VALUES
	(1, 1, 'Autumn fair', '{"days": 7}', NULL, NULL, 1, true, false, 'FALL', 'FA11', 8, 4, '{[2,4)}', '{[2,4)}', '2026-12-31 15:00:00+00', 'owner'),
	(2, 1, 'Welcome', '{"points": 30}', NULL, NULL, 3, false, true, '', '', 8, 1, '{[1,2)}', '{[1,2)}', '2026-12-31 15:00:00+00', 'operator-3');
INSERT INTO perks.billing_changes VALUES
	(1, 1, '2026-12-31 15:00:00+00', '2027-02-28 15:00:00+00', false, false, 'service-1'),
	(2, 1, '2026-12-31 15:00:00+00', NULL, true, false, 'service-1'),
	(3, 1, '2026-12-31 15:00:00+00', NULL, false, true, 'service-1'),
	(7, 1, '2026-12-31 15:00:00+00', '9999-12-31 00:00:00+00', false, false, 'service-1'),
	(8, 1, '2026-12-31 15:00:00+00', '2027-01-31 15:00:00+00', false, false, 'service-1'),
	(9, 1, '2026-12-31 15:00:00+00', '2027-01-31 15:00:00+00', false, false, 'service-1');
INSERT INTO perks.campaigns OVERRIDING SYSTEM VALUE VALUES
	(1, 'Churn risk, grade C', NULL, '{"paid_from": "2025-12-31T15:00:00Z", "paid_through": "2026-12-31T15:00:00Z"}', '{"months": 3}', 1, '2026-12-31 15:00:00+00', 'operator-3', NULL, NULL, NULL),
	(3, 'Listed', NULL, '{"list_id": "1"}', '{"days": 30}', 3, '2026-12-31 15:00:00+00', 'operator-3', NULL, NULL, NULL),
	(4, 'Later', NULL, '{"min_total": 100, "paid_from": "2025-12-31T15:00:00Z", "paid_through": "2026-12-31T15:00:00Z"}', '{"days": 30}', 4, '2026-12-31 15:00:00+00', 'operator-3', NULL, NULL, NULL),
	(2, 'Revoked', NULL, '{"paid_from": "2025-12-31T15:00:00Z", "paid_through": "2026-12-31T15:00:00Z"}', '{"points": 25}', 2, '2026-12-31 15:00:00+00', 'operator-3', 5, 'operator-3', 'A mistake'),
	(5, 'In flight', NULL, '{"paid_from": "2025-12-31T15:00:00Z", "paid_through": "2026-12-31T15:00:00Z"}', '{"days": 30}', 8, '2027-01-06 15:00:00+00', 'operator-3', NULL, NULL, NULL);
INSERT INTO perks.chunks VALUES
	(1, 0, 1, 6, '{}', '{1,2,4,5,6}', DEFAULT, DEFAULT, '2026-12-31 15:00:00+00'),
	(2, 0, 1, 6, '{}', '{1,2,4,5,6}', DEFAULT, DEFAULT, '2026-12-31 15:00:00+00'),
	(3, 0, 4, 5, '{}', '{4,5}', DEFAULT, DEFAULT, '2026-12-31 15:00:00+00'),
	(5, 0, 1, 6, '{}', '{1,2,4,5,6}', DEFAULT, DEFAULT, '2026-12-31 15:00:00+00'),
	(6, 0, 5, 5, '{}', '{5}', DEFAULT, DEFAULT, '2026-12-31 15:00:00+00'),
	(7, 0, 10, 10, '{}', '{10}', DEFAULT, DEFAULT, '2027-01-06 15:00:00+00'),
	(8, 0, 1, 6, '{5,6}', '{1,2,4}', DEFAULT, DEFAULT, '2027-01-06 15:00:00+00');
INSERT INTO perks.coupons VALUES
	(1, 3, 1, 0, false, false, 'FALL-488A7HYF', 'FALL488A7HYF', 'FA11488A7HYF'),
	(1, 4, 1, 0, false, false, 'FALL-NKMADGPC', 'FALLNKMADGPC', 'FA11NKMADGPC'),
	(1, 1, 1, 1, false, false, 'FALL-ADJZCGBT', 'FALLADJZCGBT', 'FA11ADJZCGBT'),
	(1, 2, 1, 1, false, false, 'FALL-FWJY55M9', 'FALLFWJY55M9', 'FA11FWJY55M9'),
	(2, 1, 5, 2, false, false, 'HELLO', 'HELLO', 'HE110');
INSERT INTO perks.gifts VALUES
	(1, NULL, '2026-12-31 15:00:00+00', 604800000000, '2027-02-28 15:00:00+00', '2027-03-07 15:00:00+00', 1, NULL, '{"days": 7}', 'operator-3', 'An outage', NULL, NULL),
	(1, NULL, '2026-12-31 15:00:00+00', 0, '2027-03-07 15:00:00+00', '2027-03-07 15:00:00+00', 2, 1, '{"points": 40, "expires_in_days": 90}', 'operator-3', 'An outage', NULL, NULL),
	(1, 1, '2026-12-31 15:00:00+00', 7948800000000, '2027-02-28 15:00:00+00', '2027-05-31 15:00:00+00', 3, NULL, '{"months": 3}', NULL, NULL, NULL, NULL),
	(2, 1, '2026-12-31 15:00:00+00', 7776000000000, NULL, NULL, 1, NULL, '{"months": 3}', NULL, NULL, NULL, NULL),
	(4, 1, '2026-12-31 15:00:00+00', 7776000000000, NULL, '2027-03-31 15:00:00+00', 1, NULL, '{"months": 3}', NULL, NULL, NULL, NULL),
	(5, 1, '2026-12-31 15:00:00+00', 7776000000000, NULL, '2027-03-31 15:00:00+00', 1, NULL, '{"months": 3}', NULL, NULL, NULL, NULL),
	(6, 1, '2026-12-31 15:00:00+00', 7776000000000, NULL, '2027-03-31 15:00:00+00', 1, NULL, '{"months": 3}', NULL, NULL, NULL, NULL),
	(1, 2, '2026-12-31 15:00:00+00', 0, '2027-05-31 15:00:00+00', '2027-05-31 15:00:00+00', 4, 2, '{"points": 25}', NULL, NULL, NULL, NULL),
	(2, 2, '2026-12-31 15:00:00+00', 0, NULL, NULL, 2, 1, '{"points": 25}', NULL, NULL, NULL, NULL),
	(4, 2, '2026-12-31 15:00:00+00', 0, '2027-03-31 15:00:00+00', '2027-03-31 15:00:00+00', 2, 1, '{"points": 25}', NULL, NULL, NULL, NULL),
	(5, 2, '2026-12-31 15:00:00+00', 0, '2027-03-31 15:00:00+00', '2027-03-31 15:00:00+00', 2, 1, '{"points": 25}', NULL, NULL, NULL, NULL),
	(6, 2, '2026-12-31 15:00:00+00', 0, '2027-03-31 15:00:00+00', '2027-03-31 15:00:00+00', 2, 1, '{"points": 25}', NULL, NULL, NULL, NULL),
	(4, 3, '2026-12-31 15:00:00+00', 2592000000000, '2027-03-31 15:00:00+00', '2027-04-30 15:00:00+00', 3, NULL, '{"days": 30}', NULL, NULL, NULL, NULL),
	(5, 3, '2026-12-31 15:00:00+00', 2592000000000, '2027-03-31 15:00:00+00', '2027-04-30 15:00:00+00', 3, NULL, '{"days": 30}', NULL, NULL, NULL, NULL),
	(4, NULL, '2026-12-31 15:00:00+00', 604800000000, '2027-04-30 15:00:00+00', '2027-05-07 15:00:00+00', 4, NULL, '{"days": 7}', NULL, NULL, 1, 1),
	(5, NULL, '2026-12-31 15:00:00+00', 604800000000, '2027-04-30 15:00:00+00', '2027-05-07 15:00:00+00', 4, NULL, '{"days": 7}', NULL, NULL, 1, 2),
	(4, NULL, '2026-12-31 15:00:00+00', 0, '2027-05-07 15:00:00+00', '2027-05-07 15:00:00+00', 5, 2, '{"points": 30}', NULL, NULL, 2, 1),
	(6, NULL, '2026-12-31 15:00:00+00', 0, '2027-03-31 15:00:00+00', '2027-03-31 15:00:00+00', 3, 2, '{"points": 30}', NULL, NULL, 2, 1),
	(1, 5, '2027-01-06 15:00:00+00', 2592000000000, '2027-05-31 15:00:00+00', '2027-06-30 15:00:00+00', 5, NULL, '{"days": 30}', NULL, NULL, NULL, NULL),
	(2, 5, '2027-01-06 15:00:00+00', 2592000000000, NULL, NULL, 3, NULL, '{"days": 30}', NULL, NULL, NULL, NULL),
	(4, 5, '2027-01-06 15:00:00+00', 2592000000000, '2027-05-07 15:00:00+00', '2027-06-06 15:00:00+00', 6, NULL, '{"days": 30}', NULL, NULL, NULL, NULL);
INSERT INTO perks.idempotency VALUES
	('\xd0a5befc1d30885a6ffbb684ff7ff5ab', '\x3b0b8167a5b7a5fbcb97e5479f99fba8', '{"id":"2","name":"service-1","role":"service","created_at":"2026-12-31T15:00:00Z","revoked_at":null}'),
	('\x9ff47041ad67a84c1ab53e6abf1be003', '\x03b58264815315efb89d0bd86b674814', '{"id":"3","name":"operator-3","role":"operator","created_at":"2026-12-31T15:00:00Z","revoked_at":null}'),
	('\x637349a534572f9633baaa300f82af10', '\xf602f19b1154e483a5d4b64ffe35e4b0', '{"balance":1000,"debt":0}'),
	('\xac4a3990c17696fd6b97bda378a48cd6', '\x923979320e92c237e2a20592a022dbb2', '{"balance":1070,"debt":0}'),
	('\x244cf24983d9fa025dcd7b5cbc124b46', '\xb0fa632f6d10eb6ca9b25fce8a6bcb89', '{"balance":1020,"usages":[{"lot_id":"2","amount":50,"refunded":0,"expires_at":"2027-01-05T15:00:00Z"}]}'),
	('\xd11b399ecf59fc8203421c5ff0c4be7c', '\x109b9d5847d90574e5c02b963e4e4491', '{"balance":1030,"debt":0,"refunded":10,"expired":0,"revoked":0}'),
	('\x27351be026f3ebfa322831d478706e97', '\x66cb442daa50dba9c97330aaae0621fb', '{"balance":300,"debt":0}'),
	('\xc68e673983f763f058b8082a5c3d04fb', '\x7b534909c042d2003cc90addd65f0b39', '{"balance":50,"usages":[{"lot_id":"1","amount":250,"refunded":0,"expires_at":null}]}'),
	('\x0bcf62ccfb67c8d887523f58cb258a14', '\xb96e1a28e330020f8bce4a902307fcb8', '{"balance":0,"debt":250}'),
	('\x8bf6f293fd3c4be779af019530b65c1c', '\x0fde7797f43564986add4c725dc3ee68', '{"balance":1000,"debt":0}'),
	('\x6075c7c623d671e0299d6ec31742db40', '\x7ebe0c67d9a3a0a5737f31e79662fbb6', '{"balance":200,"usages":[{"lot_id":"1","amount":800,"refunded":0,"expires_at":null}]}'),
	('\xc29cc9bd121ef0ffd63424399b5bc3f6', '\x82061bc235e6c879dd5ebf42658965d8', '{"balance":1000,"debt":0,"refunded":800,"expired":0,"revoked":0}'),
	('\x879feddf9e7a1a72d5bae3355cc93918', '\xabe9984dcd055b1ef96e5460e377e957', '{"balance":900,"usages":[{"lot_id":"1","amount":100,"refunded":0,"expires_at":null}]}'),
	('\xc6b71af907da191bddf6df588cdf4c81', '\x0f5dcb768ace7bcec7330811c60edacc', '{"balance":1000,"debt":0,"refunded":100,"expired":0,"revoked":0}'),
	('\xa312b74f5be6dd09ccb93fc4235ed6f9', '\x0730c181da956c9d690476c1083cb279', '{"balance":800,"usages":[{"lot_id":"1","amount":200,"refunded":0,"expires_at":null}]}'),
	('\x8c60d7fa2fd93ce6eb9414159ba73656', '\x2ef6c5967950066d4511f012f46b70ed', '{"balance":6030,"debt":0}'),
	('\x0f9ff5b688729e6452fb667a6654dfe7', '\x2f67e7483979248bb36ea25d2e401c8a', '{"balance":6010,"debt":0}'),
	('\x718fb673b83fa842e0a93ce2ff66367c', '\x23bb8d7deb760e93da672f15cc6a2f86', '{"balance":5,"debt":0}'),
	('\xc81a4580ebb67d52953f24616e62478b', '\xbed7b8b0ddbb65f766e85221a601b8f4', '{"id":"1-1","user_id":"u1","source":"support","campaign_id":null,"batch_id":null,"serial":null,"name":null,"reward":{"days":7},"seconds":604800,"lot_id":null,"given_at":"2026-12-31T15:00:00Z","before":"2027-02-28T15:00:00Z","after":"2027-03-07T15:00:00Z","actor":"operator-3","reason":"An outage","revoked":null}'),
	('\x140c11f5c63f830a5898ad9159ca0871', '\x9b07ee6f440be8c7727b2e2edb6998f0', '{"id":"1-2","user_id":"u1","source":"support","campaign_id":null,"batch_id":null,"serial":null,"name":null,"reward":{"points":40,"expires_in_days":90},"seconds":0,"lot_id":"1","given_at":"2026-12-31T15:00:00Z","before":"2027-03-07T15:00:00Z","after":"2027-03-07T15:00:00Z","actor":"operator-3","reason":"An outage","revoked":null}'),
	('\x28e106a6a39be5e64630ffc36ac37ba3', '\xf1febab07567afdd1cb92f5047cb14a9', '{"id":"1-1","user_id":"u1","source":"support","campaign_id":null,"batch_id":null,"serial":null,"name":null,"reward":{"days":7},"seconds":604800,"lot_id":null,"given_at":"2026-12-31T15:00:00Z","before":"2027-02-28T15:00:00Z","after":"2027-03-07T15:00:00Z","actor":"operator-3","reason":"An outage","revoked":{"at":"2026-12-31T15:00:00Z","actor":"operator-3","reason":"The wrong user","removed_seconds":604800,"removed_points":0}}'),
	('\x5b359102b337904d1b1e3773bf23a525', '\xc915e779c0b9213c57e902fc1932b403', '{"id":"1","name":"Staff","size":3,"sealed":true,"created_at":"2026-12-31T15:00:00Z","created_by":"operator-3"}'),
	('\x744daa76c415787f11ff3d4c0764e608', '\x39deee8833bd51f09a6fa4ac31d58376', '{"id":"1","name":"Churn risk, grade C","description":null,"audience":{"paid_from":"2025-12-31T15:00:00Z","paid_through":"2026-12-31T15:00:00Z"},"reward":{"months":3},"status":"RESERVED","paused":false,"pause_reason":null,"scheduled_at":"2026-12-31T15:00:00Z","max_targets":1000,"produced_at":null,"ended_at":null,"counts":{"targets":0,"pending":0,"completed":0,"failed":0,"skipped":0,"revoked":0},"failed_revocations":0,"created_at":"2026-12-31T15:00:00Z","created_by":"operator-3","revoked_by":null,"revoke_reason":null}'),
	('\xe6b9e38f4bb07043adfb37db0859af7a', '\x78b17c9bd135f9816991cf295007bbc8', '{"id":"2","name":"Revoked","description":null,"audience":{"paid_from":"2025-12-31T15:00:00Z","paid_through":"2026-12-31T15:00:00Z"},"reward":{"points":25},"status":"RESERVED","paused":false,"pause_reason":null,"scheduled_at":"2026-12-31T15:00:00Z","max_targets":1000,"produced_at":null,"ended_at":null,"counts":{"targets":0,"pending":0,"completed":0,"failed":0,"skipped":0,"revoked":0},"failed_revocations":0,"created_at":"2026-12-31T15:00:00Z","created_by":"operator-3","revoked_by":null,"revoke_reason":null}'),
	('\x859091021794f4a9347610bf4b62fe16', '\x6e50da13b940f9470a8433f8879822e1', '{"id":"3","name":"Listed","description":null,"audience":{"list_id":"1"},"reward":{"days":30},"status":"RESERVED","paused":false,"pause_reason":null,"scheduled_at":"2026-12-31T15:00:00Z","max_targets":1000,"produced_at":null,"ended_at":null,"counts":{"targets":0,"pending":0,"completed":0,"failed":0,"skipped":0,"revoked":0},"failed_revocations":0,"created_at":"2026-12-31T15:00:00Z","created_by":"operator-3","revoked_by":null,"revoke_reason":null}'),
	('\xc992d8643803e10c92d14171a453617b', '\xeaceef909f32e0d16900e19b2c3743ee', '{"id":"4","name":"Later","description":null,"audience":{"paid_from":"2025-12-31T15:00:00Z","paid_through":"2026-12-31T15:00:00Z","min_total":100},"reward":{"days":30},"status":"RESERVED","paused":false,"pause_reason":null,"scheduled_at":"2027-01-10T00:00:00Z","max_targets":1000,"produced_at":null,"ended_at":null,"counts":{"targets":0,"pending":0,"completed":0,"failed":0,"skipped":0,"revoked":0},"failed_revocations":0,"created_at":"2026-12-31T15:00:00Z","created_by":"operator-3","revoked_by":null,"revoke_reason":null}'),
	('\x0ffc36b8e531a0b2e5c896661cd29baa', '\xc54a9fbdd4ad6b75301be01a91ec2c79', '{"id":"2","name":"Revoked","description":null,"audience":{"paid_from":"2025-12-31T15:00:00Z","paid_through":"2026-12-31T15:00:00Z"},"reward":{"points":25},"status":"REVOKING","paused":false,"pause_reason":null,"scheduled_at":"2026-12-31T15:00:00Z","max_targets":1000,"produced_at":"2026-12-31T15:00:00Z","ended_at":null,"counts":{"targets":6,"pending":0,"completed":5,"failed":0,"skipped":1,"revoked":0},"failed_revocations":0,"created_at":"2026-12-31T15:00:00Z","created_by":"operator-3","revoked_by":"operator-3","revoke_reason":"A mistake"}'),
	('\x1774e615298008f0ca3b7bc5d53b33d7', '\xc924ad93e5227a4d46a7a1b7b0e179ce', '{"id":"1","name":"Autumn fair","reward":{"days":7},"count":4,"shared":false,"prefix":"FALL","length":8,"valid_from":null,"valid_until":null,"per_user_limit":1,"allow_subscribers":true,"created_at":"2026-12-31T15:00:00Z","created_by":"owner"}'),
	('\xf03c5be1cdb6715218426863ff2c3c3d', '\x3529b2c149e87f85746fe57094aa87d3', '{"id":"2","name":"Welcome","reward":{"points":30},"count":1,"shared":true,"prefix":"","length":8,"valid_from":null,"valid_until":null,"per_user_limit":3,"allow_subscribers":false,"created_at":"2026-12-31T15:00:00Z","created_by":"operator-3"}'),
	('\x480c8f9cf604b775c0c1d05755fdbe61', '\xa3def984ee109f231c4e8de03ce9dc7c', '{"reward":{"days":7},"tier":"gift","premium":true,"access_until":"2027-05-07T15:00:00Z"}'),
	('\x715ebf51ec48a9cc5978b034243f5879', '\x2c1505ae03686374349c7e59d10663bc', '{"reward":{"days":7},"tier":"gift","premium":true,"access_until":"2027-05-07T15:00:00Z"}'),
	('\x1a9cf74678246de728afe6369699fc2e', '\xcf2e46d8c6368152d2ac162b41cbc3e9', '{"reward":{"points":30},"tier":"gift","premium":true,"access_until":"2027-05-07T15:00:00Z"}'),
	('\xc6397d4354aaed8010021869daa5620f', '\x1c931f8ff474195d8fd678f7245497bb', '{"reward":{"points":30},"tier":"gift","premium":true,"access_until":"2027-03-31T15:00:00Z"}'),
	('\xd7b3e30693479661d229d83b23293456', '\x228588e5c0cd14a2d951f67c83fa0959', '{"dry_run":false,"disabled":1,"revoked":1,"job_id":"6"}'),
	('\xc92a9430df3953bb52b7b54826fd3379', '\xd3120abfc0056c833e699702a1922677', '{"id":"7","kind":"sweep","state":"waiting","paused":false,"pause_reason":null,"targets":null,"pending":0,"failed":0,"skipped":0,"due_at":"2027-01-06T15:00:00Z","ended_at":null}'),
	('\xe51fcc15d3970bb2a21b324c6f9efa43', '\x4365045461cbfc6bc097083f46fdd8c6', '{"id":"5","name":"In flight","description":null,"audience":{"paid_from":"2025-12-31T15:00:00Z","paid_through":"2026-12-31T15:00:00Z"},"reward":{"days":30},"status":"RESERVED","paused":false,"pause_reason":null,"scheduled_at":"2027-01-06T15:00:00Z","max_targets":1000,"produced_at":null,"ended_at":null,"counts":{"targets":0,"pending":0,"completed":0,"failed":0,"skipped":0,"revoked":0},"failed_revocations":0,"created_at":"2027-01-06T15:00:00Z","created_by":"operator-3","revoked_by":null,"revoke_reason":null}'),
	('\xc584659efcc1b927df4446aaeb00374d', '\x69d9db54e2e63dbe25caed72ed95acfe', '{"dry_run":false,"disabled":1,"revoked":2,"job_id":"9"}'),
	('\xc3c85a4a26fd262d56523fa2af46313a', '\x081a9b8f32d32eb08080f8e1ceebb945', '{"phase":"importing","legacy_wallets":0,"converted_wallets":0,"negative_wallets":0,"mismatches":null,"conversion":null,"reconciliation":null,"legacy_expires_at":null}'),
	('\x9fca6539c095df8bb374ba8bdba4be95', '\x69ccbe8a81166abd722862719f735c9b', '{"phase":"converting","legacy_wallets":3,"converted_wallets":0,"negative_wallets":0,"mismatches":null,"conversion":{"id":"10","kind":"convert","state":"waiting","paused":false,"pause_reason":null,"targets":null,"pending":0,"failed":0,"skipped":0,"due_at":"2027-01-06T15:00:00Z","ended_at":null},"reconciliation":null,"legacy_expires_at":null}'),
	('\x1ed375759e0b71de1fc12cf4c5e378a5', '\xa77b66d1dbc2208138619638a050599f', '{"balance":70,"usages":[{"lot_id":"1","amount":30,"refunded":0,"expires_at":null}]}');
INSERT INTO perks.job_exceptions VALUES
	(1, 'u3', 'skipped', 'user_closed', 0, '2026-12-31 15:00:00+00'),
	(2, 'u3', 'skipped', 'user_closed', 0, '2026-12-31 15:00:00+00'),
	(3, 'nobody', 'failed', 'unknown_user', 0, '2026-12-31 15:00:00+00'),
	(8, 'u3', 'skipped', 'user_closed', 0, '2027-01-06 15:00:00+00');
INSERT INTO perks.jobs OVERRIDING SYSTEM VALUE VALUES
	(1, 'grant', 'done', false, NULL, '2026-12-31 15:00:00+00', 1000, 6, '2026-12-31 15:00:00+00', '2026-12-31 15:00:00+00', '2026-12-31 15:00:00+00'),
	(2, 'grant', 'done', false, NULL, '2026-12-31 15:00:00+00', 1000, 6, '2026-12-31 15:00:00+00', '2026-12-31 15:00:00+00', '2026-12-31 15:00:00+00'),
	(3, 'grant', 'running', false, NULL, '2026-12-31 15:00:00+00', 1000, 3, '2026-12-31 15:00:00+00', '2026-12-31 15:00:00+00', NULL),
	(4, 'grant', 'waiting', false, NULL, '2027-01-10 00:00:00+00', 1000, NULL, NULL, NULL, NULL),
	(5, 'revoke_campaign', 'done', false, NULL, '2026-12-31 15:00:00+00', NULL, 5, '2026-12-31 15:00:00+00', '2026-12-31 15:00:00+00', '2026-12-31 15:00:00+00'),
	(6, 'recall', 'done', false, NULL, '2026-12-31 15:00:00+00', NULL, 1, '2026-12-31 15:00:00+00', '2026-12-31 15:00:00+00', '2026-12-31 15:00:00+00'),
	(7, 'sweep', 'done', false, NULL, '2027-01-06 15:00:00+00', NULL, 1, '2027-01-06 15:00:00+00', '2027-01-06 15:00:00+00', '2027-01-06 15:00:00+00'),
	(8, 'grant', 'running', false, NULL, '2027-01-06 15:00:00+00', 1000, 6, '2027-01-06 15:00:00+00', '2027-01-06 15:00:00+00', NULL),
	(9, 'recall', 'waiting', false, NULL, '2027-01-06 15:00:00+00', NULL, NULL, NULL, NULL, NULL),
	(10, 'convert', 'waiting', false, NULL, '2027-01-06 15:00:00+00', NULL, NULL, NULL, NULL, NULL);
INSERT INTO perks.ledger OVERRIDING SYSTEM VALUE VALUES
	(1, 10, 1000, '2026-12-31 15:00:00+00', 'EARN', NULL, NULL, 'e1', '[{"lot": "1", "amount": 1000, "expires_at": "2027-06-30T15:00:00Z"}]', 'service-1', NULL, NULL, NULL, NULL),
	(2, 10, 70, '2026-12-31 15:00:00+00', 'EARN', NULL, NULL, NULL, '[{"lot": "2", "amount": 70, "expires_at": "2027-01-05T15:00:00Z"}]', 'service-1', NULL, NULL, NULL, NULL),
	(3, 10, -50, '2026-12-31 15:00:00+00', 'USE', NULL, NULL, 's1', '[{"lot": "2", "amount": -50, "expires_at": "2027-01-05T15:00:00Z"}]', 'service-1', NULL, NULL, NULL, NULL),
	(4, 10, 10, '2026-12-31 15:00:00+00', 'REFUND', NULL, NULL, 's1', '[{"lot": "2", "amount": 10, "expires_at": "2027-01-05T15:00:00Z"}]', 'service-1', 'One item came back', NULL, NULL, NULL),
	(5, 11, 300, '2026-12-31 15:00:00+00', 'EARN', NULL, NULL, 'e2', '[{"lot": "1", "amount": 300}]', 'service-1', NULL, NULL, NULL, NULL),
	(6, 11, -250, '2026-12-31 15:00:00+00', 'USE', NULL, NULL, 's2', '[{"lot": "1", "amount": -250}]', 'service-1', NULL, NULL, NULL, NULL),
	(7, 11, -300, '2026-12-31 15:00:00+00', 'CLAWBACK', NULL, NULL, 'e2', '[{"lot": "1", "amount": -50}]', 'service-1', NULL, NULL, NULL, NULL),
	(8, 12, 1000, '2026-12-31 15:00:00+00', 'EARN', NULL, NULL, NULL, '[{"lot": "1", "amount": 1000}]', 'service-1', NULL, NULL, NULL, NULL),
	(9, 12, -800, '2026-12-31 15:00:00+00', 'USE', NULL, NULL, 'refunded', '[{"lot": "1", "amount": -800}]', 'service-1', NULL, NULL, NULL, NULL),
	(10, 12, 800, '2026-12-31 15:00:00+00', 'REFUND', NULL, NULL, 'refunded', '[{"lot": "1", "amount": 800}]', 'service-1', NULL, NULL, NULL, NULL),
	(11, 12, -100, '2026-12-31 15:00:00+00', 'USE', NULL, NULL, 'again', '[{"lot": "1", "amount": -100}]', 'service-1', NULL, NULL, NULL, NULL),
	(12, 12, 100, '2026-12-31 15:00:00+00', 'REFUND', NULL, NULL, 'again', '[{"lot": "1", "amount": 100}]', 'service-1', NULL, NULL, NULL, NULL),
	(13, 12, -200, '2026-12-31 15:00:00+00', 'USE', NULL, NULL, 'again', '[{"lot": "1", "amount": -200}]', 'service-1', NULL, NULL, NULL, NULL),
	(14, 10, 5000, '2026-12-31 15:00:00+00', 'EARN', NULL, NULL, NULL, '[{"lot": "3", "amount": 5000}]', 'operator-3', 'By hand', NULL, NULL, NULL),
	(15, 10, -20, '2026-12-31 15:00:00+00', 'CLAWBACK', NULL, NULL, NULL, '[{"lot": "2", "amount": -20, "expires_at": "2027-01-05T15:00:00Z"}]', 'operator-3', 'By hand', NULL, NULL, NULL),
	(16, 13, 5, '2026-12-31 15:00:00+00', 'EARN', NULL, NULL, NULL, '[{"lot": "1", "amount": 5}]', 'operator-3', NULL, NULL, NULL, NULL),
	(17, 1, 40, '2026-12-31 15:00:00+00', 'EARN', 2, NULL, NULL, '[{"lot": "1", "amount": 40, "expires_at": "2027-03-31T15:00:00Z"}]', NULL, NULL, NULL, NULL, NULL),
	(18, 1, 25, '2026-12-31 15:00:00+00', 'EARN', 4, NULL, NULL, '[{"lot": "2", "amount": 25}]', NULL, NULL, NULL, NULL, NULL),
	(19, 2, 25, '2026-12-31 15:00:00+00', 'EARN', 2, NULL, NULL, '[{"lot": "1", "amount": 25}]', NULL, NULL, NULL, NULL, NULL),
	(20, 4, 25, '2026-12-31 15:00:00+00', 'EARN', 2, NULL, NULL, '[{"lot": "1", "amount": 25}]', NULL, NULL, NULL, NULL, NULL),
	(21, 5, 25, '2026-12-31 15:00:00+00', 'EARN', 2, NULL, NULL, '[{"lot": "1", "amount": 25}]', NULL, NULL, NULL, NULL, NULL),
	(22, 6, 25, '2026-12-31 15:00:00+00', 'EARN', 2, NULL, NULL, '[{"lot": "1", "amount": 25}]', NULL, NULL, NULL, NULL, NULL),
	(23, 1, -25, '2026-12-31 15:00:00+00', 'CLAWBACK', 4, NULL, NULL, '[{"lot": "2", "amount": -25}]', NULL, NULL, NULL, NULL, NULL),
	(24, 2, -25, '2026-12-31 15:00:00+00', 'CLAWBACK', 2, NULL, NULL, '[{"lot": "1", "amount": -25}]', NULL, NULL, NULL, NULL, NULL),
	(25, 4, -25, '2026-12-31 15:00:00+00', 'CLAWBACK', 2, NULL, NULL, '[{"lot": "1", "amount": -25}]', NULL, NULL, NULL, NULL, NULL),
	(26, 5, -25, '2026-12-31 15:00:00+00', 'CLAWBACK', 2, NULL, NULL, '[{"lot": "1", "amount": -25}]', NULL, NULL, NULL, NULL, NULL),
	(27, 6, -25, '2026-12-31 15:00:00+00', 'CLAWBACK', 2, NULL, NULL, '[{"lot": "1", "amount": -25}]', NULL, NULL, NULL, NULL, NULL),
	(28, 4, 30, '2026-12-31 15:00:00+00', 'EARN', 5, NULL, NULL, '[{"lot": "2", "amount": 30}]', NULL, NULL, NULL, NULL, NULL),
	(29, 6, 30, '2026-12-31 15:00:00+00', 'EARN', 3, NULL, NULL, '[{"lot": "2", "amount": 30}]', NULL, NULL, NULL, NULL, NULL),
	(30, 10, -10, '2027-01-06 15:00:00+00', 'EXPIRED', NULL, NULL, NULL, '[{"lot": "2", "amount": -10, "expires_at": "2027-01-05T15:00:00Z"}]', NULL, NULL, NULL, NULL, NULL),
	(31, 14, 5000, '2020-01-01 00:00:00+00', 'EARN', NULL, NULL, NULL, NULL, 'history', NULL, '1', '2027-01-06 15:00:00+00', NULL),
	(32, 14, 3000, '2020-01-02 00:00:00+00', 'EARN', NULL, NULL, NULL, NULL, 'history', NULL, '2', '2027-01-06 15:00:00+00', NULL),
	(33, 14, -2000, '2020-01-03 00:00:00+00', 'USE', NULL, NULL, 'o1', NULL, 'history', NULL, '3', '2027-01-06 15:00:00+00', NULL),
	(34, 15, 100, '2020-01-01 00:00:00+00', 'EARN', NULL, NULL, NULL, NULL, 'history', NULL, '4', '2027-01-06 15:00:00+00', NULL),
	(35, 16, -60, '2020-01-01 00:00:00+00', 'USE', NULL, NULL, NULL, NULL, 'history', NULL, '5', '2027-01-06 15:00:00+00', NULL),
	(36, 15, -30, '2027-01-06 15:00:00+00', 'USE', NULL, NULL, 'new', '[{"lot": "1", "amount": -30}]', 'service-1', NULL, NULL, NULL, NULL),
	(37, 15, -5, '2027-01-06 15:00:00+00', 'USE', NULL, NULL, NULL, NULL, 'bridge', NULL, '7', '2027-01-06 15:00:00+00', NULL);
INSERT INTO perks.list_members VALUES
	(1, 'nobody'),
	(1, 'u4'),
	(1, 'u5');
INSERT INTO perks.lists OVERRIDING SYSTEM VALUE VALUES
	(1, 'Staff', 3, true, '2026-12-31 15:00:00+00', 'operator-3');
INSERT INTO perks.lots VALUES
	(10, 1000, 1000, 0, '2026-12-31 15:00:00+00', '2027-06-30 15:00:00+00', 1, true, false, false, NULL, 0),
	(11, 300, 0, 0, '2026-12-31 15:00:00+00', NULL, 1, false, false, false, NULL, 0),
	(12, 1000, 800, 0, '2026-12-31 15:00:00+00', NULL, 1, true, false, false, NULL, 0),
	(10, 5000, 5000, 0, '2026-12-31 15:00:00+00', NULL, 3, true, false, false, NULL, 0),
	(13, 5, 5, 0, '2026-12-31 15:00:00+00', NULL, 1, true, false, false, NULL, 0),
	(1, 40, 40, 0, '2026-12-31 15:00:00+00', '2027-03-31 15:00:00+00', 1, true, false, false, NULL, 0),
	(1, 25, 0, 0, '2026-12-31 15:00:00+00', NULL, 2, false, true, false, NULL, 0),
	(2, 25, 0, 0, '2026-12-31 15:00:00+00', NULL, 1, false, true, false, NULL, 0),
	(4, 25, 0, 0, '2026-12-31 15:00:00+00', NULL, 1, false, true, false, NULL, 0),
	(5, 25, 0, 0, '2026-12-31 15:00:00+00', NULL, 1, false, true, false, NULL, 0),
	(6, 25, 0, 0, '2026-12-31 15:00:00+00', NULL, 1, false, true, false, NULL, 0),
	(4, 30, 30, 0, '2026-12-31 15:00:00+00', NULL, 2, true, false, false, NULL, 0),
	(6, 30, 30, 0, '2026-12-31 15:00:00+00', NULL, 2, true, false, false, NULL, 0),
	(10, 70, 0, 10, '2026-12-31 15:00:00+00', '2027-01-05 15:00:00+00', 2, false, false, false, NULL, 0),
	(15, 100, 70, 0, '2020-01-01 00:00:00+00', NULL, 1, true, false, true, 34, 0);
INSERT INTO perks.migrations VALUES
	(1, '2027-01-02 18:43:58.015846+00'),
	(2, '2027-01-02 18:43:58.015846+00'),
	(3, '2027-01-02 18:43:58.015846+00'),
	(4, '2027-01-02 18:43:58.015846+00'),
	(5, '2027-01-02 18:43:58.015846+00'),
	(6, '2027-01-02 18:43:58.015846+00'),
	(7, '2027-01-02 18:43:58.015846+00'),
	(8, '2027-01-02 18:43:58.015846+00');
INSERT INTO perks.payments VALUES
	(1, '2026-06-01 02:30:00+00', 100, NULL, 'PAID', 'u1'),
	(2, '2026-06-01 02:30:00+00', 100, NULL, 'PAID', 'u2'),
	(3, '2026-06-01 02:30:00+00', 100, NULL, 'PAID', 'u3'),
	(4, '2026-06-01 02:30:00+00', 100, NULL, 'PAID', 'u4'),
	(5, '2026-06-01 02:30:00+00', 100, NULL, 'PAID', 'u5'),
	(6, '2026-06-01 02:30:00+00', 100, NULL, 'PAID', 'u6'),
	(8, '2025-10-31 15:00:00+00', 9900, '2026-11-30 15:00:00+00', 'REFUNDED', 'refunded'),
	(8, '2025-10-31 15:00:00+00', 9900, '2061-12-31 15:00:00+00', 'PAID', 'typo');
INSERT INTO perks.recalls OVERRIDING SYSTEM VALUE VALUES
	(1, 1, 2, 3, true, 6, '2026-12-31 15:00:00+00', 'operator-3', 'A box was lost'),
	(2, 2, 1, 1, true, 9, '2027-01-06 15:00:00+00', 'operator-3', 'Leaked');
INSERT INTO perks.revocations VALUES
	(1, NULL, '2026-12-31 15:00:00+00', 604800000000, 0, 1, 'operator-3', 'The wrong user'),
	(2, 2, '2026-12-31 15:00:00+00', 0, 25, 2, 'operator-3', 'A mistake'),
	(4, 2, '2026-12-31 15:00:00+00', 0, 25, 2, 'operator-3', 'A mistake'),
	(5, 2, '2026-12-31 15:00:00+00', 0, 25, 2, 'operator-3', 'A mistake'),
	(6, 2, '2026-12-31 15:00:00+00', 0, 25, 2, 'operator-3', 'A mistake'),
	(1, 2, '2026-12-31 15:00:00+00', 0, 25, 4, 'operator-3', 'A mistake'),
	(5, NULL, '2026-12-31 15:00:00+00', 604800000000, 0, 4, 'operator-3', 'A box was lost');
INSERT INTO perks.settings VALUES
	(true, 'Asia/Seoul', 1000, NULL, 'converting', NULL, NULL);
INSERT INTO perks.users OVERRIDING SYSTEM VALUE VALUES
	(15, 3, '1970-01-01 00:00:00+00', 0, 0, 1, 0, -5, 1, true, false, false, NULL, NULL, NULL, NULL, NULL, 'old2', NULL, 37, '2027-01-06 15:00:00+00', NULL),
	(3, 1, '2026-12-31 15:00:00+00', 0, 0, 0, 0, 0, 0, false, false, true, NULL, NULL, NULL, '2026-12-31 15:00:00+00', NULL, 'u3', NULL, NULL, NULL, NULL),
	(7, 1, '2026-12-31 15:00:00+00', 0, 0, 0, 0, 0, 0, false, false, false, '9999-12-31 00:00:00+00', '2026-12-31 15:00:00+00', NULL, NULL, NULL, 'a/b c', NULL, NULL, NULL, NULL),
	(8, 1, '2026-12-31 15:00:00+00', 0, 0, 0, 0, 0, 0, false, false, false, '2027-01-31 15:00:00+00', '2061-12-31 15:00:00+00', NULL, NULL, NULL, 'typo', NULL, NULL, NULL, NULL),
	(9, 1, '2026-12-31 15:00:00+00', 0, 0, 0, 0, 0, 0, false, false, false, '2027-01-31 15:00:00+00', '2027-01-13 15:00:00+00', NULL, NULL, NULL, 'soon', NULL, NULL, NULL, NULL),
	(6, 5, '2026-12-31 15:00:00+00', 7776000000000, 3, 2, 0, 0, 0, false, false, false, NULL, NULL, NULL, NULL, NULL, 'u6', NULL, NULL, NULL, '{"2026-12-31 15:00:00+00"}'),
	(5, 6, '2026-12-31 15:00:00+00', 10368000000000, 4, 1, 0, 0, 0, false, false, false, NULL, NULL, NULL, NULL, NULL, 'u5', NULL, NULL, NULL, '{"2026-12-31 15:00:00+00"}'),
	(11, 3, '1970-01-01 00:00:00+00', 0, 0, 1, 250, 0, 0, false, false, false, NULL, NULL, NULL, NULL, NULL, 'bob', NULL, NULL, NULL, NULL),
	(10, 7, '1970-01-01 00:00:00+00', 0, 0, 3, 0, 0, 0, false, false, false, NULL, NULL, NULL, NULL, NULL, 'ann', NULL, NULL, NULL, NULL),
	(1, 8, '2027-01-06 15:00:00+00', 10540800000000, 5, 2, 0, 0, 0, false, false, false, '2027-02-28 15:00:00+00', '2026-12-19 15:00:00+00', NULL, NULL, '2026-12-19 15:00:00+00', 'u1', '김하나', NULL, NULL, NULL),
	(2, 5, '2027-01-06 15:00:00+00', 10368000000000, 3, 1, 0, 0, 0, false, true, false, NULL, NULL, '2026-12-31 15:00:00+00', NULL, NULL, 'u2', NULL, NULL, NULL, NULL),
	(4, 8, '2027-01-06 15:00:00+00', 13046400000000, 6, 2, 0, 0, 0, false, false, false, NULL, NULL, NULL, NULL, NULL, 'u4', NULL, NULL, NULL, '{"2026-12-31 15:00:00+00","2026-12-31 15:00:00+00"}'),
	(12, 6, '1970-01-01 00:00:00+00', 0, 0, 1, 0, 0, 0, false, false, false, NULL, NULL, NULL, NULL, NULL, 'cy', NULL, NULL, NULL, NULL),
	(16, 1, '1970-01-01 00:00:00+00', 0, 0, 0, 0, -60, 1, true, false, false, NULL, NULL, NULL, NULL, NULL, 'old3', NULL, 35, '2020-01-01 00:00:00+00', NULL),
	(14, 1, '1970-01-01 00:00:00+00', 0, 0, 0, 0, 6000, 3, true, false, false, NULL, NULL, NULL, NULL, NULL, 'old1', NULL, 31, '2020-01-01 00:00:00+00', NULL),
	(13, 1, '1970-01-01 00:00:00+00', 0, 0, 1, 0, 0, 0, false, false, false, NULL, NULL, NULL, NULL, NULL, 'dee', NULL, NULL, NULL, NULL);
INSERT INTO public.clock VALUES
	('2027-01-06 15:00:00+00');
INSERT INTO public.q_money VALUES
	(1, 'old1', 'EARN', 5000, NULL, '2020-01-01 00:00:00+00', NULL),
	(2, 'old1', 'EARN', 3000, NULL, '2020-01-02 00:00:00+00', NULL),
	(3, 'old1', 'USE', -2000, 'o1', '2020-01-03 00:00:00+00', NULL),
	(4, 'old2', 'EARN', 100, NULL, '2020-01-01 00:00:00+00', NULL),
	(5, 'old3', 'USE', -60, NULL, '2020-01-01 00:00:00+00', NULL),
	(6, 'old2', 'USE', -30, 'new', '2027-01-06 15:00:00+00', 36),
	(7, 'old2', 'USE', -5, NULL, '2027-01-06 15:00:00+00', NULL);
SELECT pg_catalog.setval('perks.admin_log_id_seq', 24, true);
SELECT pg_catalog.setval('perks.api_keys_id_seq', 3, true);
SELECT pg_catalog.setval('perks.batches_id_seq', 2, true);
SELECT pg_catalog.setval('perks.campaigns_id_seq', 5, true);
SELECT pg_catalog.setval('perks.jobs_id_seq', 10, true);
SELECT pg_catalog.setval('perks.ledger_id_seq', 37, true);
SELECT pg_catalog.setval('perks.lists_id_seq', 1, true);
SELECT pg_catalog.setval('perks.recalls_id_seq', 2, true);
SELECT pg_catalog.setval('perks.users_key_seq', 16, true);
SELECT pg_catalog.setval('public.q_money_id_seq', 7, true);
ALTER TABLE ONLY perks.admin_log
    ADD CONSTRAINT admin_log_pkey PRIMARY KEY (id);
ALTER TABLE ONLY perks.api_keys
    ADD CONSTRAINT api_keys_name_key UNIQUE (name);
ALTER TABLE ONLY perks.api_keys
    ADD CONSTRAINT api_keys_pkey PRIMARY KEY (id);
ALTER TABLE ONLY perks.api_keys
    ADD CONSTRAINT api_keys_secret_hash_key UNIQUE (secret_hash);
ALTER TABLE ONLY perks.batches
    ADD CONSTRAINT batches_pkey PRIMARY KEY (id);
ALTER TABLE ONLY perks.billing_changes
    ADD CONSTRAINT billing_changes_pkey PRIMARY KEY (user_key, version);
ALTER TABLE ONLY perks.campaigns
    ADD CONSTRAINT campaigns_job_id_key UNIQUE (job_id);
ALTER TABLE ONLY perks.campaigns
    ADD CONSTRAINT campaigns_pkey PRIMARY KEY (id);
ALTER TABLE ONLY perks.campaigns
    ADD CONSTRAINT campaigns_revoke_job_id_key UNIQUE (revoke_job_id);
ALTER TABLE ONLY perks.chunks
    ADD CONSTRAINT chunks_pkey PRIMARY KEY (job_id, number);
ALTER TABLE ONLY perks.coupons
    ADD CONSTRAINT coupons_folded_spelling_key UNIQUE (folded, spelling);
ALTER TABLE ONLY perks.coupons
    ADD CONSTRAINT coupons_pkey PRIMARY KEY (batch_id, serial);
ALTER TABLE ONLY perks.idempotency
    ADD CONSTRAINT idempotency_pkey PRIMARY KEY (key_hash);
ALTER TABLE ONLY perks.job_exceptions
    ADD CONSTRAINT job_exceptions_pkey PRIMARY KEY (job_id, user_id);
ALTER TABLE ONLY perks.jobs
    ADD CONSTRAINT jobs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY perks.ledger
    ADD CONSTRAINT ledger_pkey PRIMARY KEY (id);
ALTER TABLE ONLY perks.list_members
    ADD CONSTRAINT list_members_pkey PRIMARY KEY (list_id, user_id);
ALTER TABLE ONLY perks.lists
    ADD CONSTRAINT lists_pkey PRIMARY KEY (id);
ALTER TABLE ONLY perks.lots
    ADD CONSTRAINT lots_pkey PRIMARY KEY (user_key, number);
ALTER TABLE ONLY perks.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY perks.gifts
    ADD CONSTRAINT one_grant_per_user UNIQUE (user_key, campaign_id);
ALTER TABLE ONLY perks.payments
    ADD CONSTRAINT payments_pkey PRIMARY KEY (id);
ALTER TABLE ONLY perks.recalls
    ADD CONSTRAINT recalls_job_id_key UNIQUE (job_id);
ALTER TABLE ONLY perks.recalls
    ADD CONSTRAINT recalls_pkey PRIMARY KEY (id);
ALTER TABLE ONLY perks.revocations
    ADD CONSTRAINT revocations_pkey PRIMARY KEY (user_key, gift_number);
ALTER TABLE ONLY perks.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (token_hash);
ALTER TABLE ONLY perks.settings
    ADD CONSTRAINT settings_pkey PRIMARY KEY (only_row);
ALTER TABLE ONLY perks.users
    ADD CONSTRAINT users_id_key UNIQUE (id);
ALTER TABLE ONLY perks.users
    ADD CONSTRAINT users_pkey PRIMARY KEY (key);
ALTER TABLE ONLY public.q_money
    ADD CONSTRAINT q_money_pkey PRIMARY KEY (id);
CREATE INDEX job_exceptions_by_status ON perks.job_exceptions USING btree (job_id, status, user_id);
CREATE UNIQUE INDEX ledger_by_legacy_id ON perks.ledger USING btree (legacy_id) WHERE (legacy_id IS NOT NULL);
CREATE INDEX ledger_by_order ON perks.ledger USING btree (user_key, order_id) WHERE (order_id IS NOT NULL);
CREATE INDEX ledger_by_user ON perks.ledger USING btree (user_key, created_at, id);
CREATE INDEX live_lots ON perks.lots USING btree (user_key, number) WHERE live;
CREATE UNIQUE INDEX one_redemption_per_user ON perks.gifts USING btree (batch_id, serial, user_key) WHERE (batch_id IS NOT NULL);
CREATE INDEX open_jobs ON perks.jobs USING btree (id) WHERE (ended_at IS NULL);
CREATE INDEX payments_by_user ON perks.payments USING btree (user_key, paid_at) INCLUDE (status, amount);
CREATE INDEX recalls_by_batch ON perks.recalls USING btree (batch_id);
CREATE INDEX revocations_by_campaign ON perks.revocations USING btree (campaign_id, user_key) WHERE (campaign_id IS NOT NULL);
CREATE INDEX users_by_label ON perks.users USING btree (lower(label) COLLATE "C") WHERE (label IS NOT NULL);
CREATE TRIGGER perks_mirror AFTER INSERT ON perks.ledger FOR EACH ROW WHEN (((new.legacy_id IS NULL) AND (new.amount <> 0))) EXECUTE FUNCTION perks_bridge.mirror();
CREATE TRIGGER perks_forward AFTER INSERT ON public.q_money FOR EACH ROW WHEN ((new.perks_entry_id IS NULL)) EXECUTE FUNCTION perks_bridge.forward();
ALTER TABLE ONLY perks.campaigns
    ADD CONSTRAINT campaigns_job_id_fkey FOREIGN KEY (job_id) REFERENCES perks.jobs(id);
ALTER TABLE ONLY perks.campaigns
    ADD CONSTRAINT campaigns_revoke_job_id_fkey FOREIGN KEY (revoke_job_id) REFERENCES perks.jobs(id);
ALTER TABLE ONLY perks.chunks
    ADD CONSTRAINT chunks_job_id_fkey FOREIGN KEY (job_id) REFERENCES perks.jobs(id);
ALTER TABLE ONLY perks.recalls
    ADD CONSTRAINT recalls_batch_id_fkey FOREIGN KEY (batch_id) REFERENCES perks.batches(id);
ALTER TABLE ONLY perks.recalls
    ADD CONSTRAINT recalls_job_id_fkey FOREIGN KEY (job_id) REFERENCES perks.jobs(id);
ALTER TABLE ONLY perks.sessions
    ADD CONSTRAINT sessions_key_id_fkey FOREIGN KEY (key_id) REFERENCES perks.api_keys(id);
GRANT USAGE ON SCHEMA perks TO perks_app;
GRANT USAGE ON SCHEMA perks_audience TO perks_app;
GRANT SELECT,INSERT,UPDATE ON TABLE perks.users TO perks_app;
GRANT SELECT,INSERT ON TABLE perks.access TO perks_app;
GRANT SELECT,INSERT ON TABLE perks.admin_log TO perks_app;
GRANT SELECT ON SEQUENCE perks.admin_log_id_seq TO perks_app;
GRANT SELECT,INSERT ON TABLE perks.api_keys TO perks_app;
GRANT UPDATE(revoked_at) ON TABLE perks.api_keys TO perks_app;
GRANT SELECT ON SEQUENCE perks.api_keys_id_seq TO perks_app;
GRANT SELECT,INSERT,UPDATE ON TABLE perks.batches TO perks_app;
GRANT SELECT ON SEQUENCE perks.batches_id_seq TO perks_app;
GRANT SELECT,INSERT ON TABLE perks.billing_changes TO perks_app;
GRANT SELECT,INSERT,UPDATE ON TABLE perks.campaigns TO perks_app;
GRANT SELECT ON SEQUENCE perks.campaigns_id_seq TO perks_app;
GRANT SELECT,INSERT,UPDATE ON TABLE perks.chunks TO perks_app;
GRANT SELECT,UPDATE ON TABLE perks.settings TO perks_app;
GRANT SELECT,INSERT ON TABLE perks.clock TO perks_app;
GRANT SELECT,INSERT,UPDATE ON TABLE perks.coupons TO perks_app;
GRANT SELECT,INSERT ON TABLE perks.coupon_states TO perks_app;
GRANT SELECT,INSERT,UPDATE ON TABLE perks.lots TO perks_app;
GRANT SELECT,INSERT ON TABLE perks.dated_lots TO perks_app;
GRANT SELECT,INSERT ON TABLE perks.gifts TO perks_app;
GRANT SELECT,INSERT ON TABLE perks.revocations TO perks_app;
GRANT SELECT,INSERT ON TABLE perks.holdings TO perks_app;
GRANT SELECT,INSERT ON TABLE perks.idempotency TO perks_app;
GRANT SELECT,INSERT,UPDATE ON TABLE perks.job_exceptions TO perks_app;
GRANT SELECT,INSERT,UPDATE ON TABLE perks.jobs TO perks_app;
GRANT SELECT,INSERT ON TABLE perks.job_tallies TO perks_app;
GRANT SELECT ON SEQUENCE perks.jobs_id_seq TO perks_app;
GRANT SELECT,INSERT ON TABLE perks.ledger TO perks_app;
GRANT SELECT ON SEQUENCE perks.ledger_id_seq TO perks_app;
GRANT SELECT,INSERT ON TABLE perks.list_members TO perks_app;
GRANT SELECT,INSERT,UPDATE ON TABLE perks.lists TO perks_app;
GRANT SELECT ON SEQUENCE perks.lists_id_seq TO perks_app;
GRANT SELECT ON TABLE perks.migrations TO perks_app;
GRANT SELECT,INSERT,UPDATE ON TABLE perks.payments TO perks_app;
GRANT SELECT,INSERT ON TABLE perks.recalls TO perks_app;
GRANT SELECT ON SEQUENCE perks.recalls_id_seq TO perks_app;
GRANT SELECT,INSERT,DELETE ON TABLE perks.sessions TO perks_app;
GRANT SELECT ON SEQUENCE perks.users_key_seq TO perks_app;
ALTER DEFAULT PRIVILEGES FOR ROLE postgres IN SCHEMA perks_audience GRANT SELECT ON TABLES  TO perks_app;
