//! How PostgreSQL is told to plan.
//!
//! A warm function keeps the plans that it made while a table was small, so work by key must have no
//! plan but the right one. Table scans are turned off for it, and it has no plain joins, which would
//! still let the planner walk a whole index that looks empty. It uses a subquery,
//! `LATERAL (… OFFSET 0)`, or in an update `key = ANY(ARRAY[new.key])`: each of these can be answered
//! only by looking the key up. A test explains every such statement.

/// Work by key, for the statements that run outside a transaction. With the check interval, the
/// server stops a query within a second once its caller has given up and closed the connection.
/// A checkup's `role.sql` tells whether a pooler has dropped any of these.
pub const KEYED_OPTIONS: &str = "-c default_transaction_isolation=read\\ committed \
    -c lock_timeout=5s -c client_connection_check_interval=1s \
    -c plan_cache_mode=force_generic_plan -c jit=off -c enable_seqscan=off";

/// Begins a transaction that looks rows up by key. It repeats the settings of `KEYED_OPTIONS`, because a connection
/// pooler may have rejected them.
pub const BEGIN_KEYED: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '30s'; SET LOCAL lock_timeout = '5s';
    SET LOCAL plan_cache_mode = force_generic_plan; SET LOCAL jit = off; SET LOCAL enable_seqscan = off";

/// Work over whole tables, planned afresh each time. It needs every kind of join, whatever the role has turned off.
pub const BEGIN_SCAN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '30s'; SET LOCAL lock_timeout = '5s';
    SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL jit = off; SET LOCAL enable_seqscan = on;
    SET LOCAL enable_hashjoin = on; SET LOCAL enable_mergejoin = on;
    SET LOCAL work_mem = '64MB'; SET LOCAL cursor_tuple_fraction = 1";

/// Several reads that see one moment.
pub const BEGIN_SNAPSHOT: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";

/// For the next statements of a transaction, which read whole tables.
pub const ALLOW_SCANS: &str =
    "SET LOCAL plan_cache_mode = force_custom_plan; SET LOCAL enable_seqscan = on;
    SET LOCAL enable_hashjoin = on; SET LOCAL enable_mergejoin = on";

/// For joining two sets of users. In a table that has not been analysed since it was filled, each looks almost empty,
/// and the planner would read all of one again for each row of the other.
pub const NO_NESTED_LOOPS: &str = "SET LOCAL enable_nestloop = off";
pub const ALLOW_NESTED_LOOPS: &str = "SET LOCAL enable_nestloop = on";

/// After statements that read whole tables. An audience's query may also have turned nested loops off.
pub const BACK_TO_KEYED: &str = "SET LOCAL plan_cache_mode = force_generic_plan;
    SET LOCAL enable_seqscan = off; SET LOCAL enable_nestloop = on";
