#!/bin/sh
# sanitize.sh COMMAND...   Fails if a sanitizer reports on any process under it. An exit code would
# not tell of a broker that a test kills, or of a command that is meant to fail.
set -eu
reports=$(mktemp -d)
trap 'rm -rf "$reports"' EXIT
chmod 1777 "$reports"

log="log_path=$reports/report"
here=$(cd "$(dirname "$0")" && pwd)
export ASAN_OPTIONS="$log" UBSAN_OPTIONS="$log" TSAN_OPTIONS="$log suppressions=$here/tsan.supp"
export LSAN_OPTIONS="suppressions=$here/lsan.supp print_suppressions=0"

status=0
"$@" || status=$?
for report in "$reports"/*; do
    [ ! -f "$report" ] || { cat "$report" >&2 && status=1; }
done
exit "$status"
