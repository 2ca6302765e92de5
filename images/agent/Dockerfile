# An agent image: one coding agent in /agent, which an init container copies into workspaces whose own image lacks it.
#
#   docker build --build-arg AGENT=opencode|codex|gemini|claude images/agent
#
# Claude Code is not open source, so ptyard publishes no image of it. Build your own, under Anthropic's terms.
# Behind a proxy that inspects TLS, add `--secret id=extra-ca,src=FILE`; the image does not keep it.
ARG NODE=node:22-bookworm-slim

FROM ${NODE} AS bundle
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends libssl3 patchelf ripgrep
ARG AGENT
COPY bundle /bundle
RUN --mount=type=secret,id=extra-ca \
    if [ -s /run/secrets/extra-ca ]; then export NODE_EXTRA_CA_CERTS=/run/secrets/extra-ca; fi \
    && bash /bundle "$AGENT"

FROM scratch
ARG AGENT
COPY --from=bundle /.ptyard/bin/agent /agent
LABEL org.opencontainers.image.title="ptyard-agent-$AGENT" \
      org.opencontainers.image.description="The coding agent $AGENT, for ptyard workspaces"
