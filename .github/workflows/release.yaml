# Publishes a release for a version tag. See docs/guides/releasing.md.
name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions: {}

concurrency: release-${{ github.ref }}

defaults:
  run:
    shell: bash

jobs:
  # Compiling runs the dependencies' code, so this job can write nothing.
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    outputs:
      registry: ${{ steps.names.outputs.registry }}
      version: ${{ steps.names.outputs.version }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Check the tag against the version
        id: names
        run: |
          version=$(hack/version "$GITHUB_REF_NAME")
          echo "version=$version" >>"$GITHUB_OUTPUT"
          echo "registry=ghcr.io/${GITHUB_REPOSITORY,,}" >>"$GITHUB_OUTPUT"

      - uses: actions/setup-node@v4
        with:
          node-version: 20

      - name: Install Rust
        run: |
          rust=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
          rustup toolchain install "$rust" --profile minimal
          rustup default "$rust"

      - name: Build the images and the files
        env:
          # Build with Docker. No cluster is started.
          CLUSTER_TYPE: kind
          REGISTRY: ${{ steps.names.outputs.registry }}
          TAG: ${{ steps.names.outputs.version }}
        run: |
          make images dist
          docker save --output images.tar "$REGISTRY"/ptyard-{operator,workspace,agent-{opencode,codex,gemini}}:"$TAG"

      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: |
            dist
            images.tar
          if-no-files-found: error
          retention-days: 7

  publish:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write # the release and its files
      packages: write # the images and the chart
    env:
      REGISTRY: ${{ needs.build.outputs.registry }}
      VERSION: ${{ needs.build.outputs.version }}
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: release

      - name: Push the images and the chart
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login "${REGISTRY%%/*}" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          helm registry login "${REGISTRY%%/*}" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker load --input images.tar
          for image in operator workspace agent-{opencode,codex,gemini}; do
            docker push "$REGISTRY/ptyard-$image:$VERSION"
          done
          helm push "dist/ptyard-$VERSION.tgz" "oci://$REGISTRY/charts"

      # Last, so that no release names images that are not there.
      - name: Create the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          options=(--verify-tag --generate-notes --title "ptyard $VERSION")
          if [[ $VERSION == *-* ]]; then options+=(--prerelease); fi
          gh release create "$GITHUB_REF_NAME" "${options[@]}" dist/*
