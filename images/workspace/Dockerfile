# The default workspace: Debian with shells, everyday tools and opencode.
#
#   docker build images/workspace
#
# Behind a proxy that inspects TLS, add `--secret id=extra-ca,src=FILE`; the image does not keep it.
ARG BASE=debian:bookworm-slim

# opencode's npm package holds one native executable, so Node.js stays in this stage.
FROM ${BASE} AS opencode
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates npm
ARG OPENCODE_VERSION=1.19.5
WORKDIR /opencode
RUN --mount=type=secret,id=extra-ca \
    if [ -s /run/secrets/extra-ca ]; then export NODE_EXTRA_CA_CERTS=/run/secrets/extra-ca; fi \
    && arch="$(dpkg --print-architecture | sed 's/amd64/x64/')" \
    && npm pack --silent "opencode-linux-$arch@$OPENCODE_VERSION" \
    && tar -xzf ./*.tgz --no-same-owner \
    && chmod 755 package/bin/opencode

FROM ${BASE}
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
        bash ca-certificates curl dash git git-lfs less openssh-client procps python3 python3-venv ripgrep tmux vim zsh \
    && git lfs install --system --skip-repo \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/*
COPY --from=opencode /opencode/package/bin/opencode /usr/local/bin/opencode

# $HOME starts as an empty volume, so the shells' defaults live in /etc.
COPY --chmod=644 bashrc zshenv zshrc /etc/ptyard/
RUN chmod 755 /etc/ptyard \
    && echo '. /etc/ptyard/bashrc' >>/etc/bash.bashrc \
    && echo '. /etc/ptyard/zshenv' >>/etc/zsh/zshenv \
    && echo '. /etc/ptyard/zshrc' >>/etc/zsh/zshrc \
    && groupadd --gid 1000 workspace \
    && useradd --uid 1000 --gid 1000 --home-dir /home/workspace --no-create-home --shell /bin/bash workspace \
    && install -d -o 1000 -g 1000 /home/workspace /workspace

LABEL org.opencontainers.image.title="ptyard-workspace" \
      org.opencontainers.image.description="The default ptyard workspace"
ENV LANG=C.UTF-8 OPENCODE_DISABLE_AUTOUPDATE=1
USER 1000:1000
WORKDIR /workspace
CMD ["bash"]
