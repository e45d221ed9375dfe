#!/bin/bash
# Runs Windows' Python on this checkout, with the given arguments. Run setup.sh first.
set -euo pipefail
cd "$(dirname "$0")/../.."
. tests/windows/environment.sh
export PYTHONPATH="Z:$PWD/tests/windows/startup;Z:$PWD/src;Z:$cache/packages"
# Compiled files hold their source's path, so Linux's Python must not find Windows' ones.
export PYTHONPYCACHEPREFIX="Z:$cache/bytecode"
# Without compiled files, each of the many processes that the tests start takes seconds longer.
unset PYTHONDONTWRITEBYTECODE
# Under Wine, Python's standard streams work only as pipes.
true | wine "$cache/python/python.exe" "$@" 2>&1 | cat
