#!/usr/bin/env bash
# Runs cargo-mutants on a sample of the reference's front, with the conformance suites as the only
# tests. See docs/mutants.md, or --help.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

if ! command -v cargo-mutants >/dev/null; then
    cargo install --locked --version 27.1.0 --root target/tools cargo-mutants
    PATH=$PWD/target/tools/bin:$PATH
fi
if [[ -z ${MEMCTS_BIN:-} ]]; then
    cargo build --release --package memcts
    export MEMCTS_BIN=$PWD/target/release/memcts
fi
exec python3 ci/mutants/sample.py "$@"
