#!/bin/sh
# enter.sh ROOT COMMAND...   Only for `inside` in roots.sh, which gives it namespaces of its own.
set -eu
[ $$ -eq 1 ] || { echo "$0: not in a namespace of its own" >&2; exit 1; }
root=$1
shift

# Tests change the propagation of /, so it has to be a mount point.
mount --bind "$root" "$root"
mount -t proc proc "$root/proc"
mount -t sysfs -o ro sysfs "$root/sys"
mount -t tmpfs shm "$root/dev/shm"
mount -t devpts -o newinstance devpts "$root/dev/pts"
cp -L /etc/resolv.conf "$root/etc/resolv.conf"

# Power cuts and full disks are made on loop devices.
[ -e "$root/dev/loop-control" ] || {
    for n in $(seq 0 63); do mknod -m 600 "$root/dev/loop$n" b 7 "$n"; done
    mknod -m 600 "$root/dev/loop-control" c 10 237
}

# This shell stays as process 1, to reap orphans.
env -i HOME=/root PATH=/usr/sbin:/usr/bin:/sbin:/bin DEBIAN_FRONTEND=noninteractive \
    unshare --root "$root" --wd /src "$@"
exit
