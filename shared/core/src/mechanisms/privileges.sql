-- What the functions' role may do: read and add anywhere, change only what holds present state.
-- It owns nothing, so it can neither alter the schema nor rewrite history.
GRANT USAGE ON SCHEMA perks, perks_audience TO perks_app;
GRANT SELECT, INSERT ON ALL TABLES IN SCHEMA perks TO perks_app;
REVOKE INSERT ON perks.migrations, perks.settings, perks.courier_rounds, perks.feed, perks.books FROM perks_app;
GRANT SELECT, USAGE ON ALL SEQUENCES IN SCHEMA perks TO perks_app;
GRANT UPDATE ON
    perks.settings, perks.users, perks.accounts, perks.billing_accounts, perks.payments, perks.jobs,
    perks.chunks, perks.job_exceptions,
    perks.lists, perks.campaigns, perks.lots, perks.batches, perks.coupons,
    perks.subscriptions, perks.deferrals, perks.courier_rounds, perks.provider_events, perks.stripe_charges,
    perks.feed, perks.endpoints, perks.books, perks.daily_totals, perks.lot_count, perks.key_usage
TO perks_app;
GRANT UPDATE (ended_at, captured) ON perks.holds TO perks_app;
GRANT UPDATE (ended_at) ON perks.pending_points TO perks_app;
GRANT UPDATE (current_key, current_id, lot_offset) ON perks.merges TO perks_app;
GRANT UPDATE (revoked_at, lookup_misses, key_role, points_per_day, days_per_day) ON perks.api_keys TO perks_app;
GRANT DELETE ON perks.sessions, perks.outbox, perks.events, perks.endpoints, perks.daily_totals, perks.refused_codes TO perks_app;
GRANT EXECUTE ON FUNCTION perks.discard_old_rows, perks.erase_user TO perks_app;
ALTER DEFAULT PRIVILEGES IN SCHEMA perks_audience GRANT SELECT ON TABLES TO perks_app;
