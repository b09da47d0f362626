#!/bin/sh
# Runs the three kinds of torture side by side, and adds up the line that each round prints.
set -eu
export KILLS="$2" CUTS="$3" FILLS="$4" SEED="$5"

echo "torture with SEED=$SEED"
{
    for kind in kills cuts fills; do
        { CK_RUN_CASE=$kind "$1" || echo "failed: $kind"; } |
            grep --line-buffered -v -e '^Running suite' -e '^100%' &
    done
    wait
} | awk '
    $1 == "round" { kills += $2; cuts += $3; fills += $4; acknowledged += $5; lost += $6; next }
    { print; failed = 1 }
    END {
        printf "%d kills, %d power cuts, %d full disks, %d messages acknowledged\n",
            kills, cuts, fills, acknowledged
        printf "acknowledged messages lost: %d%s\n", lost, failed ? ", but a round failed" : ""
        exit failed || lost > 0
    }'
