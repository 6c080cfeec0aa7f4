name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Install the tools of make test-deploy
        if: runner.os == 'Linux'
        run: |
          flags=(--quiet --yes --prefix "$PWD/.venv/tools" --override-channels --channel conda-forge)
          conda create "${flags[@]}" --file .ci/tools.txt
      - run: bash .ci/run
