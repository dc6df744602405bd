name: CI

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 4 * * 1" # a new release of MLX or torch can break an install that nobody changed
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  readme:
    name: README on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, package: ".[cpu]" }
          - { os: macos-15, package: "." } # Apple silicon
    env:
      PACKAGE: ${{ matrix.package }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: |
            pyproject.toml
            Makefile
      - uses: actions/cache@v5
        with:
          path: ~/.cache/huggingface/hub
          key: models-${{ runner.os }}-${{ hashFiles('jobs/piper.toml', 'tests/support/*.py') }}
          restore-keys: models-${{ runner.os }}-
      - name: Install OpenBLAS and FFmpeg
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends ffmpeg libopenblas0-pthread

      # Each of these runs even if the last failed, so that one push shows every fault.
      - name: Install into a new environment, and check the machine
        run: |
          python -m venv "$RUNNER_TEMP/venv"
          . "$RUNNER_TEMP/venv/bin/activate"
          pip install "$PACKAGE"
          maya-batch doctor --json
      - if: ${{ !cancelled() }}
        run: make demo
      - if: ${{ !cancelled() }}
        run: make lint
      - if: ${{ !cancelled() }}
        run: make test

  extras:
    name: Resolve the extras
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install --upgrade pip uv .
      - run: python .github/resolve_extras.py
      - run: python .github/resolve_extras.py --pip cuda12 cuda12,asr cuda13 cuda13,asr
