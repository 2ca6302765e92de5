# The operator, the sidecar and the SSH server that it has copied into workspace pods, the broker, and
# the web console. The programs are static.
#
# From source, with the repository as the context:
#   docker build -f images/operator/Dockerfile .
# From a folder that holds the four binaries and console/:
#   docker build -f images/operator/Dockerfile --build-arg BINARIES=prebuilt FOLDER
ARG BINARIES=compiled
ARG RUST=rust:1.95-bookworm
ARG NODE=node:22-bookworm-slim

FROM ${NODE} AS console
WORKDIR /src/console
COPY sdk/typescript/src ../sdk/typescript/src
COPY console .
RUN npm ci --no-audit --no-fund && npm run build

FROM ${RUST} AS builder
WORKDIR /src
COPY . .
# Naming the target keeps the static flag away from procedural macros, which cannot be static.
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target,sharing=locked \
    triple="$(rustc -vV | sed -n 's/^host: //p')" \
    && export CARGO_BUILD_TARGET="$triple" RUSTFLAGS='-C target-feature=+crt-static' \
    && cargo build --locked --release --workspace --bin ptyard-operator --bin ptyard-broker \
    && cargo build --locked --profile pod --package ptyard-sidecar --package ptyard-sshd \
    && cd "target/$triple" \
    && install -D -t /out release/ptyard-operator release/ptyard-broker pod/ptyard-sidecar pod/ptyard-sshd

FROM scratch AS compiled
COPY --from=builder /out/ /
COPY --from=console /src/console/dist/ /console/

FROM scratch AS prebuilt
COPY --chmod=755 ptyard-operator ptyard-sidecar ptyard-sshd ptyard-broker /
COPY --chmod=755 console/ /console/

FROM ${BINARIES}
LABEL org.opencontainers.image.title="ptyard-operator" \
      org.opencontainers.image.description="The ptyard operator, sidecar, SSH server, broker and web console" \
      org.opencontainers.image.licenses="Apache-2.0"
USER 65532:65532
EXPOSE 8080 10250 10251
ENTRYPOINT ["/ptyard-operator"]
