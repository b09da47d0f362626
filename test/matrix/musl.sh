#!/usr/bin/env bash
# musl.sh FLAGS PRODUCT...   Debian has musl, but no other library built for it. So the sources are
# compiled against its headers, and what the products want of glibc is looked up in its libc.so.
set -euo pipefail
export LC_ALL=C
read -ra flags <<<"$1"
shift
machine=$(gcc -print-multiarch)

# The other libraries' headers, and the kernel's, without those of glibc.
headers=$(mktemp -d)
trap 'rm -r "$headers"' EXIT
cp -rs /usr/include "$headers"
dpkg -L libc6-dev | sed -n "s|^/usr\(/include/.*\.h\)$|$headers\1|p" | xargs rm

find plugin -name '*.c' -print0 | xargs -0 -n 20 -P "$(nproc)" musl-gcc -fsyntax-only "${flags[@]}" \
    -idirafter "$headers/include" -idirafter "$headers/include/$machine"

# glibc's headers rename some calls, and its start-up code and macros bring names of their own.
wanted() {
    nm -D --undefined-only "$@" | sed -n 's/.* U \(.*\)@GLIBC_.*/\1/p' |
        sed -E 's/^__isoc(99|23)_//; s/^__xpg_//; s/^__(.*)_chk$/\1/; s/64(_r)?$/\1/' | sort -u
}
offered() {
    nm -D --defined-only "/usr/lib/${machine/gnu/musl}/libc.so" | awk '{ print $3 }' | sort -u
}
missing=$(comm -23 <(wanted "$@") <(offered))
[ -z "$missing" ] || { printf 'musl lacks:\n%s\n' "$missing" >&2 && exit 1; }
echo "musl has all $(wanted "$@" | wc -l) functions and variables that the products use"
