# Debian roots for the matrix and the package test. Sourced from the top of the checkout.
# shellcheck shell=bash

: "${MATRIX_DIR:=/var/cache/holdfast-matrix}"

need_root() {
    [ "$(id -u)" -eq 0 ] || { echo "$0: making and entering Debian roots needs root" >&2; exit 1; }
    .ci/install-packages.sh debootstrap debian-archive-keyring rsync
    mkdir -p "$MATRIX_DIR"
}

# The Debian mirror that this machine's apt uses, or nothing, which leaves debootstrap's default.
mirror() {
    # shellcheck disable=SC2016 # The field is apt's to expand.
    apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p
}

# make_base RELEASE: a minimal Debian with nothing added but make, in which no service starts.
make_base() {
    local base=$MATRIX_DIR/base-$1 mirror proxy=${http_proxy:-}
    [ ! -d "$base" ] || return 0

    mirror=$(mirror)
    eval "$(apt-config shell proxy Acquire::http::Proxy)"
    rm -rf "$base.new"
    http_proxy=$proxy unshare --mount --pid --fork --kill-child --mount-proc \
        debootstrap --variant=minbase --include=make "$1" "$base.new" ${mirror:+"$mirror"}
    apt-config dump | sed -En '/^Acquire::(Check-|Retries|https?::Proxy)/Ip' \
        >"$base.new/etc/apt/apt.conf.d/50host"
    echo 'Acquire::Languages "none";' >"$base.new/etc/apt/apt.conf.d/50languages"
    echo force-unsafe-io >"$base.new/etc/dpkg/dpkg.cfg.d/throwaway"
    printf '#!/bin/sh\nexit 101\n' | install -m 755 /dev/stdin "$base.new/usr/sbin/policy-rc.d"
    printf '127.0.0.1 localhost %s\n::1 localhost\n' "$(uname -n)" >"$base.new/etc/hosts"
    rm -f "$base.new"/var/cache/apt/archives/*.deb
    mv "$base.new" "$base"
}

# make_root NAME RELEASE: a copy of the base, unless an earlier run has left one.
make_root() {
    local root=$MATRIX_DIR/$1
    [ ! -d "$root" ] || return 0

    make_base "$2"
    rm -rf "$root.new"
    cp -a "$MATRIX_DIR/base-$2" "$root.new"
    mv "$root.new" "$root"
}

# copy_sources NAME: the checkout as it is now, in /src. What was built there stays, so a file
# gets a new time if, and only if, its content has changed.
copy_sources() {
    rsync --recursive --links --perms --checksum --delete --exclude=/build --exclude=/.git \
        ./ "$MATRIX_DIR/$1/src"
}

# inside NAME COMMAND...: runs it in /src of that root. Its mounts and processes end with it.
inside() {
    unshare --mount --propagation private --pid --fork --kill-child \
        test/matrix/enter.sh "$MATRIX_DIR/$1" "${@:2}"
}

# step NAME COMMAND...: says how it went, and keeps its output.
failed=0
step() {
    local log=$MATRIX_DIR/$1.log began=$SECONDS outcome=passed
    # In the background, because a condition would switch off `set -e` all through the command.
    "${@:2}" >"$log" 2>&1 &
    wait $! || { outcome=FAILED failed=1 && tail -n 20 "$log"; }
    echo "$1: $outcome in $((SECONDS - began)) s, see $log"
}

all_passed() {
    [ "$failed" -eq 0 ]
}
