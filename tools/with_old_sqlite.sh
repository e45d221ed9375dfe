#!/bin/sh
# Runs a command with SQLite 3.34 in place of the system's. Needs Linux, cc and micromamba.
set -eu
prefix=$(cd "$(dirname "$0")/.." && pwd)/.venv-sqlite
if [ ! -f "$prefix/stubs.so" ]; then
    micromamba create --yes --quiet --prefix "$prefix" --no-deps \
        --override-channels --channel conda-forge sqlite=3.34.0
    # A Python that was built with a newer SQLite links to these two, though we never call them.
    echo 'void sqlite3_serialize(void) {} void sqlite3_deserialize(void) {}' |
        cc -shared -x c -o "$prefix/stubs.so" -
fi
export LD_PRELOAD="$prefix/lib/libsqlite3.so.0 $prefix/stubs.so"
exec "$@"
