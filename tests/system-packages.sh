#!/bin/sh
# See to the system packages that the tests need, and to any others that are named.
# Root gets them installed, and so does CI, by sudo. Anyone else is told what is missing.
missing=""
if [ "${1:-}" = --deployment ]; then
    shift
    command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || missing="$missing postgresql"
    command -v redis-server >/dev/null || missing="$missing redis-server"
    command -v nginx >/dev/null || [ -x /usr/sbin/nginx ] || missing="$missing nginx-light"
    docker compose version >/dev/null 2>&1 || command -v docker-compose >/dev/null || missing="$missing docker-compose"
fi
for package in "$@"; do
    dpkg -s "$package" >/dev/null 2>&1 || missing="$missing $package"
done
command -v chromium >/dev/null || command -v chromium-browser >/dev/null || command -v google-chrome >/dev/null ||
    missing="$missing chromium"
command -v cc >/dev/null || missing="$missing gcc"
[ -z "$missing" ] && exit 0

if command -v apt-get >/dev/null && { [ "$(id -u)" = 0 ] || [ -n "${CI:-}" ]; }; then
    [ "$(id -u)" = 0 ] || as_root=sudo
    echo "Installing:$missing"
    ${as_root:-} apt-get update -qq
    # shellcheck disable=SC2086 # a list of words
    exec ${as_root:-} env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
fi
echo "The tests need the system package$missing. Install it, and run this again." >&2
exit 1
