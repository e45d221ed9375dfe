# Read by the other scripts here: where the Windows set-up lives, and how Wine is to run it.
cache=${PINGSTONE_WINDOWS_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/pingstone-windows}
export WINEPREFIX="$cache/wine"
export WINEDEBUG=-all
# Without this, Wine offers to download Mono and Gecko.
export WINEDLLOVERRIDES="mscoree,mshtml="
export WINEPATH="Z:$cache/python;Z:$cache/python/Library/bin"
