name: Tests

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          # The last is the default. The tests also look for the oldest that we support.
          python-version: |
            3.9
            3.14
      - name: Allow user namespaces, in which the tests run Claude Code with no network
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  macos:
    runs-on: macos-15
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        python: [/usr/bin/python3, python3.14] # The first is Apple's 3.9.
    env:
      AGENT_UNDO_TEST_PYTHON: ${{ matrix.python }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: |
            3.9
            3.14
      - run: brew install tmux
      - name: Run the tests, and list those that need Linux
        run: TMPDIR=/tmp tests/run -q -ra # The usual folder's path is too long for a socket.
