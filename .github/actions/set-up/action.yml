name: set-up
description: Prepares a hosted runner to build memcts and to run its checks.

runs:
  using: composite
  steps:
    - name: Select the toolchain that Cargo.toml names
      shell: bash
      run: |
        version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)
        rustup toolchain install "$version" --profile minimal --component clippy,rustfmt
        rustup default "$version"
    - uses: mamba-org/setup-micromamba@v2
    - uses: Swatinem/rust-cache@v2
    - uses: actions/cache@v5
      with:
        path: ~/.cache/memcts
        key: runtimes-${{ runner.os }}-${{ hashFiles('ci/install-runtimes.sh', 'ci/runtime-wheels.txt') }}
