-- What finds a user in the tables that are not keyed by user.
CREATE FUNCTION perks.users_in_events(items text) RETURNS jsonb LANGUAGE sql IMMUTABLE
AS $$ SELECT jsonb_path_query_array(items::jsonb, 'strict $[*][0]') $$;

CREATE FUNCTION perks.users_in_reply(reply text) RETURNS jsonb LANGUAGE sql IMMUTABLE
AS $$ SELECT jsonb_path_query_array(reply::jsonb, 'strict $.**.user_id', '{}', true) $$;

CREATE INDEX events_by_user ON perks.events USING gin (perks.users_in_events(items) jsonb_path_ops)
WHERE items ~ '"(order|subscription|merged_user)_id" ?: ?"';

CREATE INDEX transfers_by_receiver ON perks.transfers (to_id);
CREATE INDEX provider_events_with_a_body ON perks.provider_events (received_at) WHERE body IS NOT NULL;

-- Removes the ids of a user and of those merged into them, and all free text about them. Amounts and dates stay,
-- under the name that it returns. The user must be locked, and hold nothing.
-- This is the only way in which the functions' role can change history.
CREATE FUNCTION perks.erase_user(erased bigint) RETURNS text LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off
AS $$
DECLARE
    -- Never stored, so nobody can work out which id became which.
    salt text = gen_random_uuid();
    keys bigint[] = erased || ARRAY(SELECT user_key FROM perks.merges WHERE current_key = erased);
    subscription_ids text[] = ARRAY(
        SELECT id FROM (SELECT * FROM perks.subscriptions WHERE user_key = ANY(keys) OFFSET 0) AS own WHERE biller > 'provider'
    );
    ids_in_events text = '"(order_id|line_id|subscription_id|merged_user_id)" ?: ?"(\\.|[^"\\])*"';
    text_in_replies text = '"(reason|detail|subscription_id|reference)":"(\\.|[^"\\])*"';
    person record;
BEGIN
    IF EXISTS (SELECT FROM perks.lots WHERE user_key = erased AND live)
        OR EXISTS (SELECT FROM perks.users WHERE key = erased AND (debt > 0 OR free_micros > 0 OR unconverted_rows > 0)) THEN
        RAISE 'a user who holds something cannot be erased';
    END IF;

    FOR person IN SELECT key, id, perks.pseudonym(salt, id) AS name FROM perks.users WHERE key = ANY(keys) LOOP
        UPDATE perks.list_members SET user_id = person.name
        WHERE list_id = ANY(ARRAY(SELECT id FROM perks.lists)) AND user_id = person.id;
        UPDATE perks.job_exceptions SET user_id = person.name
        WHERE job_id = ANY(ARRAY(SELECT id FROM perks.jobs)) AND user_id = person.id;
        -- Somebody else may have claimed an offer for inviting them.
        UPDATE perks.gifts SET reference = person.name WHERE reference = person.id;
        DELETE FROM perks.transfers WHERE from_id = person.id OR to_id = person.id;
        DELETE FROM perks.provider_events
        WHERE body IS NOT NULL AND EXISTS (
            SELECT FROM unnest(person.id || subscription_ids) AS id WHERE position(convert_to(to_json(id)::text, 'UTF8') IN body) > 0
        );
        UPDATE perks.admin_log
        SET subject = person.name,
            detail = (SELECT coalesce(jsonb_object_agg(key, value), '{}') FROM jsonb_each(detail) WHERE key IN ('amount', 'reward'))
        WHERE coalesce(detail ->> 'user_id', subject) = person.id COLLATE "default"
            AND action ~ '^(user|points|subscription|deferral|payment)\.|^gift\.give|^coupon\.redeem' AND action <> 'points.sweep';
        UPDATE perks.idempotency
        SET reply = regexp_replace(
            replace(reply, '"user_id":' || to_json(person.id), '"user_id":' || to_json(person.name)), text_in_replies, '"\1":"erased"', 'g'
        )
        WHERE reply LIKE '%"user_id"%' AND perks.users_in_reply(reply) @> to_jsonb(ARRAY[person.id]);
        UPDATE perks.outbox SET items = perks.without_ids(items, person.key, ids_in_events)
        WHERE id > 0 AND perks.users_in_events(items) @> to_jsonb(ARRAY[person.key]);
        UPDATE perks.events SET items = perks.without_ids(items, person.key, ids_in_events)
        WHERE items ~ '"(order|subscription|merged_user)_id" ?: ?"' AND perks.users_in_events(items) @> to_jsonb(ARRAY[person.key]);
    END LOOP;

    -- The reasons for revoking one of their gifts, or a code that they alone had used.
    UPDATE perks.admin_log SET detail = '{}'
    WHERE action = 'gift.revoke' AND coalesce(detail ->> 'user_id', subject) = ANY(ARRAY(
        SELECT user_key || '-' || number FROM perks.gifts WHERE user_key = ANY(keys)
    ));
    FOR person IN
        SELECT batch_id, serial FROM perks.gifts
        WHERE user_key = ANY(keys) AND NOT (SELECT shared FROM perks.batches WHERE id = batch_id)
    LOOP
        UPDATE perks.recalls SET reason = 'erased' WHERE batch_id = person.batch_id AND first_serial = person.serial AND last_serial = person.serial;
        UPDATE perks.admin_log SET detail = detail - 'reason'
        WHERE coalesce(detail ->> 'user_id', subject) = person.batch_id::text AND action = 'batch.revoke'
            AND detail @> jsonb_build_object('from', person.serial, 'to', person.serial);
    END LOOP;

    INSERT INTO perks.erased_references
    SELECT sha256(convert_to(id, 'UTF8')), perks.now()
    FROM unnest(subscription_ids || ARRAY(SELECT id FROM perks.payments WHERE user_key = ANY(keys))) AS id GROUP BY id
    ON CONFLICT (hash) DO UPDATE SET erased_at = excluded.erased_at;
    DELETE FROM perks.subscriptions WHERE user_key = ANY(keys);
    DELETE FROM perks.deferrals WHERE user_key = ANY(keys);
    DELETE FROM perks.subscription_log WHERE user_key = ANY(keys);
    DELETE FROM perks.billing_changes WHERE user_key = ANY(keys);
    DELETE FROM perks.refused_codes WHERE user_key = ANY(keys);
    DELETE FROM perks.notices WHERE user_key = ANY(keys);

    -- Whether an entry has a reason says where its points came from, so a reason is replaced and not removed.
    UPDATE perks.ledger
    SET order_id = perks.pseudonym(salt, order_id), line_id = perks.pseudonym(salt, line_id),
        reason = CASE WHEN reason IS NOT NULL THEN 'erased' END
    WHERE user_key = ANY(keys) AND num_nonnulls(order_id, reason) > 0;
    UPDATE perks.pending_points
    SET order_id = perks.pseudonym(salt, order_id), line_id = perks.pseudonym(salt, line_id), reason = NULL WHERE user_key = ANY(keys);
    UPDATE perks.holds SET order_id = perks.pseudonym(salt, order_id) WHERE user_key = ANY(keys);
    UPDATE perks.gifts SET reason = 'erased' WHERE user_key = ANY(keys) AND reason IS NOT NULL;
    UPDATE perks.gifts SET reference = 'erased', reference_hash = uuid_send(gen_random_uuid())
    WHERE user_key = ANY(keys) AND reference_hash IS NOT NULL;
    UPDATE perks.revocations SET reason = 'erased' WHERE user_key = ANY(keys);
    UPDATE perks.payments SET id = perks.pseudonym(salt, id) WHERE user_key = ANY(keys);
    UPDATE perks.merges
    SET merged_id = perks.pseudonym(salt, merged_id), current_id = perks.pseudonym(salt, current_id) WHERE current_key = erased;
    UPDATE perks.users
    SET id = perks.pseudonym(salt, id), version = version + 1, label = NULL, birthday = NULL, closed = true, organization = false, paid_until = NULL,
        subscribed_until = NULL, charge_at = NULL, charged_by = NULL, charge_obstacle = NULL, redeem_attempts = NULL
    WHERE key = ANY(keys);
    RETURN (SELECT id FROM perks.users WHERE key = erased);
END
$$;

REVOKE EXECUTE ON FUNCTION perks.erase_user FROM PUBLIC;

CREATE FUNCTION perks.pseudonym(salt text, id text) RETURNS text LANGUAGE sql IMMUTABLE STRICT
AS $$ SELECT 'erased-' || left(encode(sha256(convert_to(salt || id, 'UTF8')), 'hex'), 24) $$;

-- Events, with these ids made null in those of one user.
CREATE FUNCTION perks.without_ids(items text, of_user bigint, ids text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT '[' || string_agg(
        CASE WHEN (item ->> 0)::bigint = of_user THEN regexp_replace(item::text, ids, '"\1":null', 'g') ELSE item::text END, ','
        ORDER BY position
    ) || ']'
    FROM json_array_elements(items::json) WITH ORDINALITY AS listed (item, position)
$$;
