-- Fails a statement whose rows have changed since they were read. The caller reads again.
CREATE FUNCTION perks.lost_race() RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    RAISE serialization_failure USING MESSAGE = 'another write came first, so this one starts again';
END
$$;

-- Why a job paused itself, as a message's key and arguments. While a job waits for approval, `pause_beneath` keeps
-- the reason and the cause of any other pause that it has.
ALTER TABLE perks.jobs ADD pause_cause jsonb, ADD pause_beneath jsonb;

UPDATE perks.jobs
SET pause_cause = jsonb_build_object('key', 'ledger_importing', 'arguments', '[]'::jsonb, 'english', pause_reason)
WHERE pause_reason = 'points cannot change while the old ledger is being imported';

CREATE OR REPLACE VIEW perks.job_tallies AS
SELECT id, kind, state, paused, pause_reason, due_at, max_targets, targets, frozen_at, sent_at, ended_at,
    in_chunks.*, set_aside.*, pause_cause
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

-- Which stretches of a user's free time came from coupons, worked out from all their gifts: pairs of
-- microseconds from the start of what is left. The newest gifts are the last to be used.
CREATE FUNCTION perks.coupon_spans_of(of_user bigint, of_version bigint, free_micros bigint) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
BEGIN
    -- A statement that waited for the user's lock has their new row, but would read their old gifts.
    PERFORM perks.lost_race() FROM perks.users WHERE key = of_user AND version <> of_version;
    RETURN (
        SELECT jsonb_agg(jsonb_build_array(lower(span), upper(span)))
        FROM unnest((
            SELECT range_agg(int8range(greatest(ends_at - micros, 0), ends_at))
            FROM (
                SELECT batch_id, micros,
                    (free_micros + micros - sum(micros) OVER (ORDER BY number DESC))::bigint AS ends_at
                FROM (SELECT * FROM perks.holdings WHERE user_key = of_user AND length_micros > 0 OFFSET 0) AS gifts,
                    LATERAL (SELECT length_micros - coalesce(removed_micros, 0) AS micros) AS kept
            ) AS queue
            WHERE batch_id IS NOT NULL AND ends_at > 0
        )) AS span
    );
END
$$;

-- Those stretches are kept on the row, so that a tier is read without the user's gifts. They hold while
-- free_micros and gift_count are what they were when the stretches were stored. So no existing row has
-- to be rewritten here, and the previous functions can go on writing.
ALTER TABLE perks.users ADD spans_free_micros bigint, ADD spans_gift_count integer, ADD stored_coupon_spans jsonb;

-- The key of the index of a user's redemptions from one batch. With one expression for both, the planner sees no
-- way to answer from the index of a user's gifts or of a code's redemptions.
CREATE FUNCTION perks.batch_and_user(batch_id bigint, user_key bigint) RETURNS numeric
LANGUAGE sql IMMUTABLE AS 'SELECT coalesce(batch_id, 0) * 1e19 + user_key';
