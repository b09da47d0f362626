#!/usr/bin/env bash
# matrix.sh ONLY TESTS   Runs each platform in a root of its own; see matrix.mk.
set -euo pipefail
cd "$(dirname "$0")/../.."
# shellcheck source=test/matrix/roots.sh
. test/matrix/roots.sh

all='bookworm trixie sid arm64 armhf musl'
only=${1:-$all}
read -ra platforms <<<"${only//,/ }"
read -ra chosen_tests <<<"${2:-}"

cross() {
    root=$1 release=$2 deps=cross-deps goals=(test-emulated)
    settings+=("CROSS_ARCH=$1" "CC=$3-gcc" "AR=$3-ar" "EMULATOR=$4"
        "PKG_CONFIG_PATH=/usr/lib/$3/pkgconfig" TMPDIR=/dev/shm CK_TIMEOUT_MULTIPLIER=10)
}

# The root of bookworm gets no package but by `make deps`, which proves that list complete.
describe() {
    root=$1 release=$1 deps=deps goals=(test) settings=(WERROR=1 CFLAGS=-O2)
    case $1 in
    bookworm) goals=(demo test) settings=(WERROR=1) ;;
    trixie | sid) ;;
    arm64) cross arm64 trixie aarch64-linux-gnu qemu-aarch64 ;;
    # The last release whose time_t has 32 bits.
    armhf) cross armhf bookworm arm-linux-gnueabihf qemu-arm ;;
    musl) root=trixie release=trixie deps=musl-deps goals=(test-musl) ;;
    *) echo "$0: no platform '$1'; there are: $all" >&2 && exit 2 ;;
    esac
}

make_inside() {
    inside "$root" env "${settings[@]}" make -s "$@"
}

run_tests() {
    make_root "$root" "$release"
    copy_sources "$root"
    make_inside "$deps"
    # shellcheck disable=SC2016 # The fields are dpkg's to expand.
    inside "$root" dpkg-query -W -f '${Package} ${Version}\n' mosquitto librocksdb-dev
    if [ ${#chosen_tests[@]} -gt 0 ]; then
        make_inside -j"$(nproc)" -k -O "${chosen_tests[@]}"
    else
        make_inside -k "${goals[@]}"
    fi
}

write_journal() {
    rm -rf "$MATRIX_DIR/$root/journal" "$MATRIX_DIR/journals/$root"
    make_inside write-specimen SPECIMEN=/journal
    mv "$MATRIX_DIR/$root/journal" "$MATRIX_DIR/journals/$root"
}

open_journals() {
    local journal
    for journal in "$MATRIX_DIR"/journals/*; do
        echo "The journal from ${journal##*/}:"
        rm -rf "$MATRIX_DIR/$root/journal"
        cp -a "$journal" "$MATRIX_DIR/$root/journal"
        make_inside check-specimen SPECIMEN=/journal
    done
}

for platform in "${platforms[@]}"; do describe "$platform"; done
need_root
mkdir -p "$MATRIX_DIR/journals"

for platform in "${platforms[@]}"; do
    describe "$platform"
    step "$platform-tests" run_tests
    [ "$platform" = musl ] || step "$platform-writes-a-journal" write_journal
done
for platform in "${platforms[@]}"; do
    describe "$platform"
    [ "$platform" = musl ] || step "$platform-opens-all-journals" open_journals
done
all_passed
