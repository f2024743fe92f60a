//! How PostgreSQL is told to plan. Left to itself it caches a table scan while a table is small,
//! and then keeps it through the import or the campaign that makes the table large.
//!
//! With table scans off, a plain join still lets the planner walk a whole index that looks empty. So
//! work by key has none: it uses a subquery, `LATERAL (… OFFSET 0)`, or in an update
//! `key = ANY(ARRAY[new.key])`. Each of these can be answered only by looking the key up.

use std::time::Duration;

/// With table scans off, a plan made on a nearly empty table can still read a whole index. So plans
/// are made afresh before bulk work, and after any flight that was slow.
pub const REPLAN: &str = "DISCARD PLANS";
pub const SLOW_FLIGHT: Duration = Duration::from_millis(25);

/// Work by key, for the statements that run outside a transaction. With the check interval, the
/// server stops a query within a second once its caller has given up and closed the connection.
pub const KEYED_OPTIONS: &str = "-c default_transaction_isolation=read\\ committed \
    -c lock_timeout=5s -c client_connection_check_interval=1s \
    -c plan_cache_mode=force_generic_plan -c jit=off \
    -c enable_seqscan=off -c enable_hashjoin=off -c enable_mergejoin=off";

/// Work by key. It says so again, since a pooler may have refused the options.
pub const BEGIN_KEYED: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '30s'; SET LOCAL lock_timeout = '5s';
    SET LOCAL plan_cache_mode = force_generic_plan; SET LOCAL jit = off;
    SET LOCAL enable_seqscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off";

/// Work over whole tables, planned afresh each time.
pub const BEGIN_SCAN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '30s'; SET LOCAL lock_timeout = '5s';
    SET LOCAL work_mem = '64MB';
    SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL jit = off;
    SET LOCAL enable_seqscan = on; SET LOCAL enable_hashjoin = on; SET LOCAL enable_mergejoin = on;
    SET LOCAL cursor_tuple_fraction = 1";
