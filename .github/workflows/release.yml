# Builds what a release is made of, and keeps it as artifacts. It publishes nothing.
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
  crates:
    name: The crates, on the oldest Rust
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: |
          oldest=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
          rustup toolchain install "$oldest" --profile minimal
          cargo "+$oldest" package --workspace --locked \
            --exclude 'triwire-example*' --exclude shouter --exclude triwire-fuzz --exclude 'triwire-tests*' --exclude xtask
      - uses: actions/upload-artifact@v4
        with:
          name: crates
          path: target/package/*.crate

  command:
    name: The command for ${{ matrix.system }}
    runs-on: ${{ matrix.runner }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - { system: linux-x86_64, runner: ubuntu-24.04, scripts: bin }
          - { system: linux-aarch64, runner: ubuntu-24.04-arm, scripts: bin }
          - { system: macos-aarch64, runner: macos-15, scripts: bin }
          - { system: windows-x86_64, runner: windows-2025, scripts: Scripts }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          args: --profile dist --strip --manifest-path crates/cli/Cargo.toml --out wheels
          manylinux: "2_28"
      - name: Run it from a fresh virtual environment
        run: |
          python -m venv fresh
          fresh/${{ matrix.scripts }}/python -m pip install --no-index --no-deps wheels/*.whl
          .ci/smoke "$PWD/fresh/${{ matrix.scripts }}/triwire"
      - name: Make the npm package
        run: packages/node/pack fresh/${{ matrix.scripts }}/triwire* wheels
      # An artifact keeps no file modes, so the command travels in an archive that does.
      - name: Pack it
        run: |
          mkdir command release
          cp fresh/${{ matrix.scripts }}/triwire* LICENSE command
          (cd command && tar -czf ../release/triwire-${{ matrix.system }}.tar.gz *)
          cp wheels/* release
      - uses: actions/upload-artifact@v4
        with:
          name: triwire-${{ matrix.system }}
          path: release
