#!/usr/bin/env bash
# Prints the Debian packages that hold the shared libraries which the named programs need.
set -euo pipefail

objdump -p "$@" | awk '$1 == "NEEDED" { print "*/" $2 }' | xargs dpkg-query --search |
    cut -d: -f1 | sort -u
