#!/usr/bin/env bash
# Checks every ABI profile against its release's header and loader. `cargo test` ignores these
# trials when a release is not installed; here that is a failure.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

cargo test --quiet --package ur-sys --test headers -- --include-ignored
