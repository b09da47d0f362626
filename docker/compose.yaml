# modem -> shim -> gateway -> upstream -> consumer. docs/docker.md says what to try.
name: holdfast

x-service: &service
  image: ${DEMO_IMAGE:-holdfast-demo}
  pull_policy: never
  init: true
  read_only: true
  cap_drop: [ALL]
  # The name of a stopped service must not be looked up outside.
  dns: 127.0.0.1
  dns_opt: ["timeout:1", "attempts:1"]

services:
  modem:
    <<: *service
    command: demo-modem --listen 0.0.0.0:2101 --rate 50
    depends_on: [consumer]

  shim:
    <<: *service
    command: holdfast-ncd --device tcp://modem:2101 -h gateway -i shim
    depends_on: [modem, gateway]

  gateway:
    <<: *service
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: demo
      args:
        BASE_IMAGE: ${BASE_IMAGE:-debian:bookworm-slim}
    hostname: gateway # Part of the default client id, so it should outlast the container.
    volumes: [journal:/var/lib/mosquitto]
    ports: ["127.0.0.1:${GATEWAY_PORT:-18831}:1883"]

  upstream:
    <<: *service
    command: mosquitto -c /etc/mosquitto/upstream.conf
    volumes: [upstream:/var/lib/mosquitto]
    ports: ["127.0.0.1:${UPSTREAM_PORT:-18832}:1883"]

  consumer:
    <<: *service
    command: demo-consumer upstream gateway

volumes:
  journal:
  upstream:
