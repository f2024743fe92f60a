# Runs a PostgreSQL server until standard input closes, which it does however the parent ends.
# Standard output is the locked data folder; the lock lasts as long as anything here holds it open.
bin=$1 data=$2 scratch=$3 options=$4
shift 4
exec 9<&1 >&2

stop() {
    "$bin/pg_ctl" stop -D "$data/cluster" --mode fast --silent >/dev/null 2>&1
    rm -rf "$scratch"
}
trap stop EXIT
trap 'exit 1' HUP INT PIPE TERM

# Made under another name, so that one cut short is never taken for a database.
if [ ! -d "$data/cluster" ]; then
    rm -rf "$data/new"
    "$bin/initdb" -D "$data/new" --username postgres --auth trust --encoding UTF8 --locale C "$@" >/dev/null || exit 1
    mv "$data/new" "$data/cluster"
fi

if ! "$bin/pg_ctl" start -D "$data/cluster" --silent --timeout 600 --log "$data/server.log" \
    -o "-c listen_addresses= -c unix_socket_directories=$scratch -c port=5432 $options" </dev/null; then
    tail -n 10 "$data/server.log"
    exit 1
fi

echo ready
read -r _
