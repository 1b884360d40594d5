# Pushing a tag such as v0.1.0 builds the packages, and drafts a release with them.
name: release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  build:
    strategy:
      matrix:
        # The oldest Ubuntu, since a binary needs the C library that it was built with, or a newer one.
        runner: [ubuntu-22.04, ubuntu-22.04-arm, macos-14]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: cargo build --release --locked
      - name: The tag is the version
        run: test "$(target/release/driftless --version)" = "driftless ${GITHUB_REF_NAME#v}"
      - run: |
          mkdir dist
          cp LICENSE-* target/release/
          tar -C target/release -czf "dist/driftless-$GITHUB_REF_NAME-$(uname -s)-$(uname -m).tar.gz" driftless LICENSE-*
      - if: runner.os == 'Linux'
        run: packaging/deb.sh target/release/driftless dist
      - uses: actions/upload-artifact@v4
        with: { name: "${{ matrix.runner }}", path: dist }

  publish:
    needs: [test, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with: { merge-multiple: true }
      - run: sha256sum driftless* > SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --draft --generate-notes --repo "$GITHUB_REPOSITORY" ./*
        env:
          GH_TOKEN: ${{ github.token }}
