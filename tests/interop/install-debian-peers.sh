#!/bin/sh
# Installs whichever of the programs that the interoperability tests need are missing.
set -eu
PATH="$PATH:/usr/sbin:/usr/games"

missing=""
for pair in dnsmasq:dnsmasq-base haproxy:haproxy microsocks:microsocks quakestat:qstat \
    prometheus:prometheus promtool:prometheus chromium:chromium node:nodejs npm:npm ip:iproute2 \
    nginx:nginx-light systemd-analyze:systemd nft:nftables podman:podman runc:runc \
    conmon:conmon tmux:tmux pg_ctlcluster:postgresql; do
    command -v "${pair%%:*}" >/dev/null || missing="$missing ${pair##*:}"
done
[ -n "$missing" ] || exit 0

if ! command -v apt-get >/dev/null; then
    echo "Install these by hand, or their tests are skipped:$missing" >&2
    exit 0
fi
[ "$(id -u)" = 0 ] && sudo="" || sudo=sudo
$sudo apt-get update -qq
# shellcheck disable=SC2086
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    $missing fonts-dejavu-core
