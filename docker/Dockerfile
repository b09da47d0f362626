# docker build -f docker/Dockerfile -t holdfast .
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${BASE_IMAGE} AS build
# The packages get a layer of their own, which depends on the makefiles alone.
WORKDIR /deps
COPY .ci/install-packages.sh .ci/
COPY Makefile ./
COPY test/*/*.mk test/fragments/
RUN mkdir include plugin && .ci/install-packages.sh make && make deps

WORKDIR /src
COPY . .
RUN make -s -j"$(nproc)" demo-programs \
    && install -Ds -m 644 -t /product/usr/lib/mosquitto build/holdfast.so \
    && install -Ds -t /product/usr/bin build/holdfast build/holdfast-ncd \
    && install -D -m 644 -t /product/etc/mosquitto docker/mosquitto.conf \
    && install -D -m 644 -t /product/etc/mosquitto/conf.d conf/mosquitto-holdfast.conf \
    && install -Ds build/test/demo/modem_main /demo/usr/bin/demo-modem \
    && install -Ds build/test/demo/consumer_main /demo/usr/bin/demo-consumer \
    && install -D -m 644 -t /demo/etc/mosquitto docker/demo/holdfast.conf docker/demo/upstream.conf \
    && install -D -m 644 -t /demo/etc/mosquitto/conf.d docker/demo/anonymous.conf \
    && docker/runtime-packages.sh build/holdfast.so /product/usr/bin/* /demo/usr/bin/* >/packages

FROM ${BASE_IMAGE} AS runtime
COPY --from=build /packages /tmp/packages
# A fixed id, so that a volume still belongs to the broker after a rebuild.
RUN groupadd --gid 1883 mosquitto \
    && useradd --uid 1883 --gid 1883 --home-dir /var/lib/mosquitto --shell /usr/sbin/nologin mosquitto \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive xargs -a /tmp/packages \
        apt-get install -y --no-install-recommends ca-certificates mosquitto mosquitto-clients \
    && install -d -o mosquitto -g mosquitto /var/lib/mosquitto \
    && apt-get clean && rm -rf /var/lib/apt/lists/* /tmp/packages
COPY --from=build /product /
USER 1883:1883
EXPOSE 1883
CMD ["mosquitto", "-c", "/etc/mosquitto/mosquitto.conf"]

FROM runtime AS demo
COPY --from=build /demo /

# The default. Even with no volume named, the journal stays out of the container's own layer.
FROM runtime AS gateway
VOLUME /var/lib/mosquitto
