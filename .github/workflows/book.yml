name: Test, rerun and publish

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: book-${{ github.ref }}

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make test

  other-systems:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    env:
      PYTHONUTF8: "1"
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install -c constraints.txt -e ".[test]"
      # The tests that are left out send POSIX signals, make links or need Chromium.
      - run: pytest --ignore tests/study --ignore tests/book --ignore tests/markup
      - run: solisom sweep gasom --grid seed=0,1 --grid quick=true --out sweep
      - run: solisom book --quick

  rerun:
    if: github.ref == 'refs/heads/main'
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Rerun the full study and compare it with the reference results
        run: make verify
      - name: Read the full book in a browser
        run: make .venv/installed-test && SOLISOM_SITE=_build/html .venv/bin/pytest -m book
      - uses: actions/upload-pages-artifact@v5
        with:
          path: _build/html

  publish:
    needs: [test, rerun]
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v5
