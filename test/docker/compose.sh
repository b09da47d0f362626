#!/usr/bin/env bash
# Runs the compose demo through an outage and a crash, under a project name and ports of its own.
set -euo pipefail
cd "$(dirname "$0")/../../docker"

export COMPOSE_PROJECT_NAME=holdfast-test-$$ DEMO_IMAGE=holdfast-test GATEWAY_PORT=0 UPSTREAM_PORT=0

compose() {
    docker compose --progress quiet "$@"
}

latest() {
    compose logs --no-log-prefix --tail 1 consumer
}

# The word after $1 in the consumer's latest line.
figure() {
    latest | sed -n "s/.*$1 \([^ ]*\).*/\1/p"
}

# As in: await queued -ge 100
await() {
    local deadline=$((SECONDS + 60))
    until test "$(figure "$1")" "$2" "$3" 2>/dev/null; do
        ((SECONDS < deadline)) || fail "never came true: $*"
        sleep 0.5
    done
    latest
}

fail() {
    compose logs --tail 20 >&2
    echo "FAILED: $1" >&2
    exit 1
}

# Readings that were sent after the trouble have arrived, so any that it cost would show as a gap.
recovers() {
    await queued -lt 50
    await received -ge $(($(figure received) + 200))
    [ "$(figure missing)" -eq 0 ] || fail "readings are missing"
}

docker compose build
trap 'compose down --volumes --timeout 1' EXIT
compose up --detach

echo "Readings flow"
await received -ge 100
[ "$(compose exec -T gateway id -u)" -ne 0 ] || fail "the gateway runs as root"
for service in gateway upstream; do
    [[ $(compose port $service 1883) == 127.0.0.1:* ]] || fail "$service is not bound to loopback"
done

echo "The upstream stops"
compose stop upstream
await queued -ge 200

echo "The gateway is killed, and a new container gets its volume"
compose kill gateway
await gateway = down
compose up --detach --force-recreate --no-deps gateway
await queued -ge 200

echo "The upstream starts"
compose start upstream
recovers

echo "The gateway is killed while readings flow"
compose kill gateway
await gateway = down
compose start gateway
recovers

echo "Passed: no reading is missing"
