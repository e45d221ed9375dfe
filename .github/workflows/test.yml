name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make demo lint docs package

  linux:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { python: "3.11", target: test }
          - { python: "3.11", target: lowest }
          - { python: "3.15", target: test }
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
        with:
          # Some tests open what earlier releases stored, and take those from the history.
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: make ${{ matrix.target }} WORKERS=4

  elsewhere:
    strategy:
      fail-fast: false
      matrix:
        system: [macos-latest, windows-latest]
        python: ["3.11", "3.15"]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: >-
          python -m pip install --constraint requirements-dev.txt
          --requirement tests/portable/requirements.txt ".[monitor,api,socks]"
      - name: Let the tests press Ctrl-C
        if: runner.os == 'Windows'
        run: printf 'PYTHONPATH=%s/tests/windows/startup\n' "$GITHUB_WORKSPACE" >> "$GITHUB_ENV"
      - run: pingstone demo
      - name: Run the portable tests
        run: |
          ulimit -n 8192 || true  # macOS starts with 256.
          python -m pytest -n 2 @tests/portable/paths.txt
