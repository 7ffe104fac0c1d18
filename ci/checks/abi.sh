#!/usr/bin/env bash
# Checks every ABI profile against its release's header and loader, and runs kernels through it.
set -euo pipefail
: "${MEMCTS_BIN:?set it to the memcts binary}"
: "${MEMCTS_ICD_INTEL:?run: eval \"\$(ci/install-runtimes.sh)\"}"

# `cargo test` ignores these trials when a release is not installed; here that is a failure.
cargo test --quiet --manifest-path "$(dirname "$0")/../../Cargo.toml" \
    --package ur-sys --test headers -- --include-ignored

# Between them, these cases pass a kernel every kind of argument: values, USM, buffers and images.
for release in "$MEMCTS_UR_2025_2" "$MEMCTS_UR_2025_3" "$MEMCTS_UR_2026_1" "$MEMCTS_UR_2026_2"; do
    OCL_ICD_VENDORS=$MEMCTS_ICD_INTEL "$MEMCTS_BIN" run --quiet --ur "$release" --target ur:opencl:0 \
        --require kernels --require images --require device-usm claim_holds::same_endpoint
done
cargo test --quiet --package level-zero-sys --test header -- --include-ignored
