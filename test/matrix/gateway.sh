#!/usr/bin/env bash
# gateway.sh STAGE   What package.sh does inside a root. The user's commands come from the manual.
set -euxo pipefail

[ "$PWD" = /src ] || { echo "$0: only for package.sh, inside a root" >&2 && exit 1; }
checkout=/home/admin/holdfast
journal=/var/lib/mosquitto/holdfast

as_admin() {
    runuser -u admin -- env -C "$1" HOME=/home/admin EDITOR=/usr/local/bin/point-upstream \
        PATH=/usr/local/bin:/usr/bin:/bin "${@:2}"
}

# follow HEADING [FOLDER]: runs the shell blocks of that section of the manual.
follow() {
    local commands
    commands=$(awk -v heading="$1" '/^```/ { shell = $0 == "```sh"; code = !code; next }
        !code && sub(/^#+ /, "") { chosen = $0 == heading } chosen && shell' /src/docs/install.md)
    [ -n "$commands" ]
    as_admin "${2:-$checkout}" bash -exc "$commands"
}

await() {
    for _ in $(seq 600); do
        ! "$@" || return 0
        sleep 0.1
    done
    tail -n 30 /var/log/mosquitto/mosquitto.log
    return 1
}

broker() { cat /run/mosquitto.main; }
answers() { mosquitto_pub -p "$1" -t ping -n; }
is_gone() { ! kill -0 "$1"; }
has_plugin() { grep -q holdfast.so "/proc/$(broker)/maps"; }
status_has() { [[ $(holdfast status --json) =~ \"$1\":\ *$2[^0-9] ]]; }
has_owner() { [ "$(stat -c '%U:%G %a' "$1")" = "$2" ]; }
state_of_broker() { broker && find /etc/mosquitto/{mosquitto.conf,conf.d} -type f -exec md5sum {} +; }

prepare() {
    useradd --create-home admin
    printf 'admin ALL=(ALL) NOPASSWD: ALL\nDefaults env_keep += DEBIAN_FRONTEND\n' >/etc/sudoers.d/admin
    echo 'APT::Get::Assume-Yes "true";' >/etc/apt/apt.conf.d/50yes
    install /dev/stdin /usr/local/bin/point-upstream <<'END'
#!/bin/sh
sed -i 's/^address .*/address 127.0.0.1:1884/' "$1"
END
}

boot() {
    ip link set lo up
    install test/matrix/systemctl.sh /usr/local/bin/systemctl
    /usr/local/bin/systemctl start mosquitto
    await answers 1883
}

clone() {
    chown -R admin /src
    as_admin /src sh -ec 'git init -q -b main; git add -A
        git -c user.name=admin -c user.email=admin@localhost commit -qm Sources'
    as_admin /home/admin git clone -q file:///src holdfast
}

publish() {
    seq "$1" "$2" | as_admin / mosquitto_pub -q 1 -t sensor_data/count -l
}

# With the upstream down: publish, kill the gateway, start it and publish more.
build_backlog() {
    follow Enabling /
    await answers 1883
    has_plugin
    [ "$(stat -c %U "/proc/$(broker)/task")" = mosquitto ]
    has_owner "$journal" 'mosquitto:mosquitto 700'
    has_owner /etc/mosquitto/holdfast.conf 'root:mosquitto 640'
    dpkg --verify mosquitto | diff /dev/null -

    publish 1 500
    kill -9 "$(broker)"
    await is_gone "$(broker)"
    /usr/local/bin/systemctl start mosquitto
    await answers 1883
    publish 501 1000
    status_has queued 1000
}

# The journal has to outlive whatever was done since, and to arrive whole and in order.
deliver_backlog() {
    printf 'listener 1884 127.0.0.1\nallow_anonymous true\n' >/tmp/upstream.conf
    holdfast pause cloud
    mosquitto -d -c /tmp/upstream.conf
    await answers 1884
    local subscribe=(mosquitto_sub -p 1884 -c -i reader -q 1 -t 'sensor_data/#')
    "${subscribe[@]}" -E
    holdfast resume cloud
    "${subscribe[@]}" -C 1000 -W 120 | diff <(seq 1000) -
    await status_has delivered 1000
}

# removes HEADING: after it the broker runs without the plugin, and the journal is as it was.
removes() {
    follow Removing /
    await answers 1883
    if has_plugin; then return 1; fi
    find "$journal" -type f -exec md5sum {} + >/tmp/journal.md5
    follow "$1"
    [ -z "$(find /usr /lib/ -iname '*holdfast*')" ]
    md5sum --quiet --check /tmp/journal.md5
}

upgrades() {
    follow Upgrading /
    await answers 1883
    grep -q 127.0.0.1:1884 /etc/mosquitto/holdfast.conf
    status_has queued 1000
}

build_package() {
    clone
    follow 'Making the package'
    as_admin "$checkout" sh -c 'lintian --fail-on error,warning build/*.deb'
}

use_package() {
    boot
    local before
    before=$(state_of_broker)
    follow 'Installing the package'
    [ "$(state_of_broker)" = "$before" ]
    if has_plugin; then return 1; fi
    [ -z "$(find /etc/systemd -name 'holdfast*')" ]
    has_owner "$journal" 'mosquitto:mosquitto 700'

    build_backlog
    before=$(state_of_broker)
    dpkg --install "$checkout"/build/*.deb
    [ "$(state_of_broker)" = "$before" ]
    upgrades

    dpkg --remove holdfast 2>&1 | tee /tmp/removal
    grep -q 'will not start' /tmp/removal
    follow 'Installing the package'
    removes 'Removing the package'
    [ ! -e /etc/mosquitto/holdfast.conf ]

    follow 'Installing the package'
    rm -r "$checkout"
    follow Enabling /
    await answers 1883
    deliver_backlog
}

install_source() {
    clone
    follow 'From source'
    .ci/install-packages.sh systemd man-db
    systemd-analyze verify /usr/lib/systemd/system/holdfast-*.service 2>&1 | diff /dev/null -
}

use_source() {
    boot
    mv "$checkout" "$checkout.away"
    build_backlog
    mv "$checkout.away" "$checkout"
    as_admin "$checkout" sudo make install
    upgrades

    removes 'Removing what make installed'
    as_admin "$checkout" sudo make install
    rm -r "$checkout"
    follow Enabling /
    await answers 1883
    deliver_backlog
}

"$1"
