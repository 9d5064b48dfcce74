# From the repository's root:       docker build -f services/jetjob/Dockerfile -t jetjob .
# Around a binary DIR/jetjob:       docker build -f services/jetjob/Dockerfile -t jetjob --target prebuilt DIR
ARG RUST_IMAGE=rust:1.95-slim-bookworm
ARG NODE_IMAGE=node:22-bookworm-slim
# Shell jobs need bash.
ARG RUNTIME_IMAGE=debian:bookworm-slim

FROM ${RUNTIME_IMAGE} AS runtime
# For HTTPS and mail.
RUN [ -s /etc/ssl/certs/ca-certificates.crt ] \
    || { apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*; }
RUN mkdir /data && chown 10001:10001 /data
USER 10001:10001
WORKDIR /data
# On this address, an admin also needs JETJOB_TLS_CERT and JETJOB_TLS_KEY, or JETJOB_PLAIN_HTTP=true behind a proxy.
ENV HOME=/data JETJOB_DATA_DIR=/data JETJOB_LISTEN=0.0.0.0:8480
EXPOSE 8480
ENTRYPOINT ["jetjob"]

# Before the build, which a builder without BuildKit would otherwise run too.
FROM runtime AS prebuilt
COPY jetjob /usr/local/bin/jetjob

FROM ${NODE_IMAGE} AS node

FROM ${RUST_IMAGE} AS build
# For the console.
COPY --from=node /usr/local /opt/node
ENV PATH=/opt/node/bin:$PATH
WORKDIR /src
COPY . .
RUN cargo build --release --locked -p jetjob && strip target/release/jetjob

FROM runtime
COPY --from=build /src/target/release/jetjob /usr/local/bin/jetjob
