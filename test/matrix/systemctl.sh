#!/bin/sh
# systemctl.sh start|restart UNIT   No systemd runs in a root, so this runs the commands of the unit.
set -eu
unit=/lib/systemd/system/$2.service
pid_file=/run/$2.main

[ "$1" = start ] || start-stop-daemon --stop --retry 60 --pidfile "$pid_file"
sed -n 's/^ExecStartPre=//p' "$unit" | sh -e
user=$(sed -n 's/^User=//p' "$unit")
# shellcheck disable=SC2046 # The command is split into words on purpose.
set -- $(sed -n 's/^ExecStart=//p' "$unit")
program=$1
shift
start-stop-daemon --start --background --make-pidfile --pidfile "$pid_file" \
    ${user:+--chuid "$user"} --exec "$program" -- "$@"
