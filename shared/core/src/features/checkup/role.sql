-- How the functions' own connection is set up. It runs outside a transaction, which would set some of these itself.
SELECT NOT has_table_privilege('perks.ledger', 'UPDATE, DELETE, TRUNCATE') AS keeps_history,
    current_setting('idle_session_timeout') <> '0' AS closes_idle_sessions,
    current_setting('lock_timeout') <> '0'
        AND current_setting('client_connection_check_interval') <> '0'
        AND current_setting('default_transaction_isolation') = 'read committed'
        AND current_setting('plan_cache_mode') = 'force_generic_plan'
        AND NOT current_setting('jit')::boolean
        AND NOT current_setting('enable_seqscan')::boolean AS has_settings
