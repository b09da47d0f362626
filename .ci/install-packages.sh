#!/bin/sh
# Installs those of the named Debian packages that are missing, through sudo unless run as root.
set -eu

missing=
for package in "$@"; do
    if [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" != installed ]; then
        missing="$missing $package"
    fi
done
[ -n "$missing" ] || exit 0

sudo=
[ "$(id -u)" -eq 0 ] || sudo=sudo
$sudo apt-get update
# shellcheck disable=SC2086 # The list is split into names on purpose.
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $missing
