#!/usr/bin/env bash
# package.sh ONLY   Installs Holdfast in new roots, both ways that docs/install.md has.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=test/matrix/roots.sh
. test/matrix/roots.sh

: "${RELEASE:=bookworm}"
only=${1:-deb,source}

# new_gateway NAME PACKAGE...: a stock Mosquitto, and a user with sudo.
new_gateway() {
    rm -rf "${MATRIX_DIR:?}/$1"
    make_root "$1" "$RELEASE"
    copy_sources "$1"
    inside "$1" .ci/install-packages.sh sudo mosquitto mosquitto-clients procps iproute2 "${@:2}"
    inside "$1" test/matrix/gateway.sh prepare
}

# The brokers need port 1883, so they get a network of their own.
offline() {
    inside "$1" unshare --net test/matrix/gateway.sh "$2"
}

deb() {
    new_gateway builder git
    inside builder test/matrix/gateway.sh build_package

    new_gateway deb-gateway
    install -D -m 644 -t "$MATRIX_DIR/deb-gateway/home/admin/holdfast/build" \
        "$MATRIX_DIR"/builder/home/admin/holdfast/build/*.deb
    inside deb-gateway sh -c 'apt-get install -y --download-only /home/admin/holdfast/build/*.deb'
    offline deb-gateway use_package
}

from_source() {
    new_gateway source-gateway git
    inside source-gateway test/matrix/gateway.sh install_source
    offline source-gateway use_source
}

[[ ,$only =~ ^(,(deb|source))+$ ]] || { echo "$0: ONLY is deb or source" >&2 && exit 2; }
need_root
[[ $only != *deb* ]] || step package-deb deb
[[ $only != *source* ]] || step package-source from_source
all_passed
