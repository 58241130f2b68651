# Pushing a tag such as v0.1.0 publishes binaries. A run started by hand only builds them.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { target: x86_64-unknown-linux-musl, runner: ubuntu-24.04 }
          - { target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm }
          - { target: aarch64-apple-darwin, runner: macos-15 }
          - { target: x86_64-apple-darwin, runner: macos-15-intel }
          - { target: x86_64-pc-windows-msvc, runner: windows-2025, suffix: .exe }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      BINARY: zerobus-feeder${{ matrix.suffix }}
      # So that Windows needs no Visual C++ runtime.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Install the C compiler for static binaries
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >> "$GITHUB_ENV"

      - name: Build
        run: |
          rustup toolchain install stable --profile minimal --target "$TARGET" --no-self-update
          cargo +stable build --profile dist --locked --target "$TARGET"
          cp "target/$TARGET/dist/$BINARY" .

      - name: Check that the tag is the binary's version
        if: github.ref_type == 'tag'
        run: test "$("./$BINARY" --version)" = "zerobus-feeder ${GITHUB_REF_NAME#v}"

      - name: Feed the emulator on every transport
        run: |
          for transport in grpc-json grpc-proto arrow rest otlp; do
            "./$BINARY" --local --transport "$transport" --count 1000 --eps 1000
          done

      - name: Pack
        run: tar -czf "zerobus-feeder-$TARGET.tar.gz" "$BINARY" README.md sample_config.yaml sample_schema.json docs examples

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: zerobus-feeder-*.tar.gz
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true

      - name: Create the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum zerobus-feeder-*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes zerobus-feeder-*.tar.gz SHA256SUMS
