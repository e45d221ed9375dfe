#!/bin/sh
# Sets up Wine, Windows' Python and the project's dependencies for it, in a cache folder.
# Needs Debian or Ubuntu, and micromamba. What is already there is kept, so a rerun is quick.
set -eu
cd "$(dirname "$0")/../.."
. tests/windows/environment.sh
host_python=${PYTHON:-python3}

if ! command -v wine >/dev/null; then
    [ "$(id -u)" -eq 0 ] && sudo= || sudo=sudo
    $sudo apt-get update -qq
    $sudo apt-get install -y -qq --no-install-recommends wine wine64
fi

if [ ! -f "$cache/python/python.exe" ]; then
    command -v micromamba >/dev/null || {
        echo "micromamba is missing: it fetches Windows' Python from conda-forge" >&2
        exit 1
    }
    micromamba create --yes --quiet --prefix "$cache/python" --platform win-64 \
        --override-channels --channel conda-forge python=3.11
fi

if [ ! -f "$WINEPREFIX/.ready" ]; then
    mkdir -p "$WINEPREFIX"
    wine winecfg -v win10
    touch "$WINEPREFIX/.ready"
fi

wanted=$("$host_python" tests/windows/requirements.py)
stamp=$(echo "$wanted" | cat - requirements-dev.txt | cksum)
if [ "$(cat "$cache/packages/.stamp" 2>/dev/null)" != "$stamp" ]; then
    rm -rf "$cache/packages"
    echo "$wanted" >"$cache/requirements.txt"
    grep -v '^cryptography=' requirements-dev.txt >"$cache/constraints.txt" # See FOR_WINE.
    "$host_python" -m pip install --quiet --disable-pip-version-check --no-compile --no-warn-conflicts \
        --target "$cache/packages" --platform win_amd64 --python-version 3.11 --only-binary=:all: \
        --constraint "$cache/constraints.txt" --requirement "$cache/requirements.txt"
    echo "$stamp" >"$cache/packages/.stamp"
fi
