# The steps of `.ci/run` that need no third-party corpus.
name: Pull request

on: pull_request

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          # `install` clones the checkout, and Cargo cannot fetch from a shallow one.
          fetch-depth: 0
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup toolchain install 1.95 --profile default --no-self-update && rustup default 1.95
      # `.ci/run` would install this itself, but it does not use sudo.
      - run: sudo apt-get update && sudo apt-get install -y docker-registry
      - run: .ci/run tools lint library tests guests install
