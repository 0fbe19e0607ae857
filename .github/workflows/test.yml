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
      - name: Make GCC 16 the compiler, with Debian's headers and libraries
        run: |
          micromamba create -qy -p /opt/gcc -c conda-forge gcc_impl_linux-64=16
          printf '%s\n' '#!/bin/sh' 'exec /opt/gcc/bin/x86_64-conda-linux-gnu-gcc --sysroot=/ "$@"' |
            tee /usr/local/bin/{cc,gcc}
          chmod +x /usr/local/bin/{cc,gcc}
        shell: bash -el {0}
      - run: ${{ matrix.command }}
        shell: bash -el {0}
