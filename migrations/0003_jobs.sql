CREATE TYPE perks.job_kind AS ENUM ('grant', 'revoke_campaign', 'sweep', 'recall', 'convert', 'reconcile');
CREATE TYPE perks.job_state AS ENUM ('waiting', 'freezing', 'running', 'done', 'cancelled');

CREATE TABLE perks.jobs (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    kind perks.job_kind NOT NULL,
    state perks.job_state NOT NULL DEFAULT 'waiting',
    paused boolean NOT NULL DEFAULT false,
    -- Set when the job paused itself.
    pause_reason text,
    due_at timestamptz NOT NULL,
    max_targets bigint,
    targets bigint,
    frozen_at timestamptz,
    -- When its chunks were last sent; null while they are owed a message.
    sent_at timestamptz,
    ended_at timestamptz,
    CONSTRAINT frozen_has_targets CHECK ((frozen_at IS NULL) = (targets IS NULL)),
    CONSTRAINT running_is_frozen CHECK (state NOT IN ('running', 'done') OR frozen_at IS NOT NULL),
    CONSTRAINT ended_has_time CHECK ((state IN ('done', 'cancelled')) = (ended_at IS NOT NULL)),
    CONSTRAINT reason_needs_pause CHECK (paused OR pause_reason IS NULL)
);

CREATE INDEX open_jobs ON perks.jobs (id) WHERE ended_at IS NULL;

-- Each target of a job is in exactly one place: a chunk's todo, a chunk's done, or job_exceptions.
CREATE TABLE perks.chunks (
    job_id bigint NOT NULL REFERENCES perks.jobs,
    number integer NOT NULL,
    first_key bigint NOT NULL,
    last_key bigint NOT NULL,
    todo bigint[] NOT NULL,
    done bigint[] NOT NULL DEFAULT '{}',
    todo_count integer NOT NULL GENERATED ALWAYS AS (cardinality(todo)) STORED,
    done_count integer NOT NULL GENERATED ALWAYS AS (cardinality(done)) STORED,
    worked_at timestamptz,
    PRIMARY KEY (job_id, number)
);

-- Compressing a list of keys costs more than writing it.
ALTER TABLE perks.chunks ALTER todo SET STORAGE EXTERNAL, ALTER done SET STORAGE EXTERNAL;

-- A retried user is back in a chunk; the row stays for its count and its message.
CREATE TYPE perks.exception_status AS ENUM ('failed', 'skipped', 'retried');

CREATE TABLE perks.job_exceptions (
    job_id bigint NOT NULL,
    user_id text COLLATE "C" NOT NULL,
    status perks.exception_status NOT NULL,
    message text NOT NULL,
    retry_count integer NOT NULL DEFAULT 0,
    at timestamptz NOT NULL DEFAULT perks.now(),
    PRIMARY KEY (job_id, user_id)
);

CREATE INDEX job_exceptions_by_status ON perks.job_exceptions (job_id, status, user_id);

CREATE VIEW perks.job_tallies AS
SELECT jobs.*, in_chunks.*, set_aside.*
FROM perks.jobs, LATERAL (
    SELECT coalesce(sum(todo_count), 0) AS todo, coalesce(sum(done_count), 0) AS done,
           max(worked_at) AS worked_at
    FROM perks.chunks WHERE job_id = jobs.id
) AS in_chunks, LATERAL (
    SELECT count(*) FILTER (WHERE status = 'failed') AS failed,
           count(*) FILTER (WHERE status = 'skipped') AS skipped,
           min(retry_count) FILTER (WHERE status = 'failed') AS fewest_retries
    FROM perks.job_exceptions WHERE job_id = jobs.id
) AS set_aside;
