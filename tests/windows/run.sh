#!/bin/sh
# Runs the tests that matter on Windows, under Wine. Arguments go to pytest in their place.
set -eu
cd "$(dirname "$0")/../.."
if [ $# -eq 0 ]; then
    set -- -n 2 @tests/portable/paths.txt
fi
exec tests/windows/python.sh -m pytest -p no:cacheprovider "$@"
