# Tests a tagged commit, and publishes its release. This workflow has not been run; its make targets have.
# docs/how-to/release.md says which secrets and variables it needs.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    # The end-to-end tests start a kubelet.
    container: {image: "debian:12", options: --privileged}
    steps:
      - run: apt-get update && apt-get install --yes ca-certificates git make
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - run: git config --global --add safe.directory "$PWD"
      - run: make test

  release:
    needs: test
    runs-on: ubuntu-24.04
    container: debian:12
    environment: release
    steps:
      - run: apt-get update && apt-get install --yes ca-certificates git make
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - run: git config --global --add safe.directory "$PWD"
      - run: make release docs
      - name: Check that the tag names this version
        run: test -f "dist/kvsync-${GITHUB_REF_NAME#v}.tgz"
      - name: make publish
        run: |
          export DOCKER_CONFIG="$RUNNER_TEMP/registry"
          umask 077 && mkdir "$DOCKER_CONFIG" && printenv REGISTRY_AUTH >"$DOCKER_CONFIG/config.json"
          make publish KEY=env://COSIGN_PRIVATE_KEY
        env:
          REGISTRY: ${{ vars.REGISTRY }}
          REGISTRY_AUTH: ${{ secrets.REGISTRY_AUTH }}
          COSIGN_PRIVATE_KEY: ${{ secrets.COSIGN_PRIVATE_KEY }}
          COSIGN_PASSWORD: ${{ secrets.COSIGN_PASSWORD }}
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: |
            dist
            build/site
