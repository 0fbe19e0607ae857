name: Test

on: [push, pull_request]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    container: debian:12
    strategy:
      fail-fast: false
      matrix:
        command:
          # This takes in PostgreSQL 15 and 18.
          - .ci/run
          - PG_CONFIG=$(scripts/conda-postgres 16) scripts/test regress server
          - PG_CONFIG=$(scripts/conda-postgres 17) scripts/test regress server
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends bzip2 ca-certificates git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: ${{ matrix.command }}
        shell: bash -el {0}
